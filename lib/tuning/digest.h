/* A large database's entries as they are after reading, kept in the binary cache. Loading that is
 * twenty times quicker than parsing the JSON again. */
#ifndef CLG_DIGEST_H
#define CLG_DIGEST_H

#include "tuning/database.h"

/* A file's new digest takes the place of its last, so tuning does not crowd kernels out. */
struct digest_name {
    uint64_t cache_key, fingerprint; /* of the path; of the text and of how it is read */
};

struct digest_name clg_digest_name(const char *path, const char *text, size_t size);

/* Fills an empty database, or returns false and leaves it empty. */
bool clg_digest_read(struct database *database, struct digest_name name);

void clg_digest_write(const struct database *database, struct digest_name name);

#endif
