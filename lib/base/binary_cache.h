/* Compiled programs on disk. The cache only ever saves time: every failure is just a miss. */
#ifndef CLG_BINARY_CACHE_H
#define CLG_BINARY_CACHE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The caller frees `*bytes`. False if the entry is missing or damaged. */
bool clg_cache_read(uint64_t key, char **bytes, size_t *size);

/* Also removes the entries that were used longest ago, once the cache is over its limit. */
void clg_cache_write(uint64_t key, const char *bytes, size_t size);

#endif
