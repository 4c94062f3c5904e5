#ifndef PROVIDER_SHAPE_H
#define PROVIDER_SHAPE_H

#include <stdbool.h>
#include <stdint.h>

#include "cl/arguments.h"

/* Kernels index with 32 bits, and step a little past the end. */
#define MOST_ELEMENTS CLGEMM_MAX_EXTENT

struct shape {
    int rank;
    int64_t size[MAX_RANK];
};

/* For a shape of at least one axis: SHAPE(rows, columns). */
#define SHAPE(...)                                                                                 \
    ((struct shape){sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t), {__VA_ARGS__}})
#define NO_AXES ((struct shape){0})

static inline int64_t smaller(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static inline int64_t larger(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

static inline int64_t ceil_div(int64_t a, int64_t b)
{
    return (a + b - 1) / b;
}

/* These two fail past the limits, and on a negative size. */
int64_t element_count(struct shape shape);
void append_axis(struct shape *shape, int64_t size);

bool is_empty(struct shape shape);

/* The axes from `first` up to `end`. */
struct shape axes_between(struct shape shape, int first, int end);
struct shape joined_shapes(struct shape outer, struct shape inner);
struct shape with_size(struct shape shape, int axis, int64_t size);

/* With axes of size 1 in front. */
struct shape with_rank(struct shape shape, int rank);

bool same_shape(struct shape a, struct shape b);

/* By NumPy's rule. */
struct shape broadcast_shapes(struct shape a, struct shape b);

/* A negative one counts from the end. */
int checked_axis(int64_t axis, int rank);

struct shape_text {
    char text[MAX_RANK * 22 + 4];
};
struct shape_text print_shape(struct shape shape);

#endif
