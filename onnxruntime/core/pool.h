/* Host memory that is freed all at once. */
#ifndef PROVIDER_POOL_H
#define PROVIDER_POOL_H

#include "core/failure.h"

struct pool {
    struct allocation *latest;
    char *spare; /* what small requests have left of a block */
    size_t spare_bytes;
};

/* Zeroed. Without a pool, it is the caller's to free. */
void *allocate(struct pool *pool, size_t bytes);
#define NEW(pool, type, count) ((type *)allocate(pool, sizeof(type) * (size_t)(count)))

char *format_text(struct pool *pool, const char *format, ...) PRINTF_LIKE(2);

void empty_pool(struct pool *pool);

#define COUNT_OF(array) ((int)(sizeof(array) / sizeof *(array)))

#endif
