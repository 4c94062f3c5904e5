#include "core/pool.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

struct allocation {
    struct allocation *earlier;
    max_align_t bytes[];
};

void *allocate(struct pool *pool, size_t bytes)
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

char *format_text(struct pool *pool, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    size_t bytes = (size_t)vsnprintf(NULL, 0, format, arguments) + 1;
    va_end(arguments);
    char *text = allocate(pool, bytes);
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
}
