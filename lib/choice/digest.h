/* A large database's entries as they are after reading, kept in the binary cache. Loading that is
 * twenty times quicker than parsing the JSON again. */
#ifndef CLG_DIGEST_H
#define CLG_DIGEST_H

#include "choice/database.h"

uint64_t clg_digest_key(const char *text, size_t size, const struct device *device);

/* Fills an empty database, or returns false and leaves it empty. */
bool clg_digest_read(struct database *database, uint64_t key);

void clg_digest_write(const struct database *database, uint64_t key);

#endif
