#include "core/pool.h"

#include <stdalign.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct allocation {
    struct allocation *earlier;
    max_align_t bytes[];
};

/* A decoder is traced for every token, in some 100,000 small pieces. */
enum { BLOCK_BYTES = 32 << 10, SMALL_BYTES = 2 << 10 };

static void *allocate_alone(struct pool *pool, size_t bytes)
{
    struct allocation *made = calloc(1, sizeof *made + bytes);
    if (!made)
        fail("the host has no memory for %zu more bytes", bytes);
    if (!pool)
        return made;
    made->earlier = pool->latest;
    pool->latest = made;
    return made->bytes;
}

void *allocate(struct pool *pool, size_t bytes)
{
    if (!pool || bytes >= SMALL_BYTES)
        return allocate_alone(pool, bytes);
    bytes = (bytes / alignof(max_align_t) + 1) * alignof(max_align_t);
    if (pool->spare_bytes < bytes) {
        pool->spare = allocate_alone(pool, BLOCK_BYTES);
        pool->spare_bytes = BLOCK_BYTES;
    }
    pool->spare_bytes -= bytes;
    return pool->spare + pool->spare_bytes;
}

char *format_text(struct pool *pool, const char *format, ...)
{
    char first[SMALL_BYTES];
    va_list arguments;
    va_start(arguments, format);
    size_t bytes = (size_t)vsnprintf(first, sizeof first, format, arguments) + 1;
    va_end(arguments);
    char *text = allocate(pool, bytes);
    if (bytes <= sizeof first)
        return memcpy(text, first, bytes);
    va_start(arguments, format);
    vsnprintf(text, bytes, format, arguments);
    va_end(arguments);
    return text;
}

void empty_pool(struct pool *pool)
{
    while (pool->latest) {
        struct allocation *earlier = pool->latest->earlier;
        free(pool->latest);
        pool->latest = earlier;
    }
    pool->spare_bytes = 0;
}
