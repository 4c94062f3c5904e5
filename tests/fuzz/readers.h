#ifndef TESTS_FUZZ_READERS_H
#define TESTS_FUZZ_READERS_H

#include <stddef.h>
#include <stdint.h>

/* Aborts if a reader misbehaves. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#endif
