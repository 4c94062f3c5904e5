/* Where a tensor's elements lie. Reshaping, transposing, slicing and broadcasting only make new
 * views, and channels-last is just the strides of a convolution's result. */
#ifndef PROVIDER_VIEW_H
#define PROVIDER_VIEW_H

#include "core/shape.h"
#include "core/types.h"

/* One of the model's, which outlasts every program. */
struct constant {
    void *data;
    void *owner; /* of the data, which is borrowed until there is a way to release that */
    void (*release)(void *owner);
    cl_mem memory;
    /* Inputs of nodes that may yet read the data. Prepared weights do not, so it is freed at 0. */
    int readers;
};

struct buffer {
    size_t bytes;
    const void *data; /* if it is known while tracing; all others lie in the arena */
    struct constant *constant;
    cl_mem memory; /* a known one's, once a step reads it */

    struct buffer *next_in_arena;
    int first_step, last_step;
    struct buffer *replaced; /* whose room it takes over */
    size_t arena_offset;
};

struct view {
    struct buffer *buffer;
    enum type type;
    int64_t offset;
    struct shape shape;
    int64_t stride[MAX_RANK]; /* 0 for an axis of size 1 */
};

/* A permutation of axes, the slowest first. */
struct order {
    int axis[MAX_RANK];
};

struct order row_major(void);

/* Row-major, but for one axis that comes last. */
struct order with_innermost(int axis, int rank);

/* That of the view's strides. */
struct order order_of(const struct view *view);

/* With no gaps, in a buffer that the caller adds. */
struct view packed_view(enum type type, struct shape shape, struct order order);

bool is_row_major(const struct view *view);
bool is_uniform(const struct view *view);
struct view permuted_view(const struct view *view, struct order order);
struct view broadcast_view(const struct view *view, struct shape shape);

/* That of the views, with 1 for each axis along which none of them changes. */
struct shape varying_shape(const struct view *views, int count);

/* Any of a transposition, a slice and a broadcast. */
struct selection {
    int axis[MAX_RANK];      /* for each axis of the result, that of the source */
    int64_t step[MAX_RANK];  /* along that axis; 0 broadcasts */
    int64_t start[MAX_RANK]; /* for each axis of the source */
};

/* These leave the view as it is, and return false, if only a copy would do. */
bool try_reshape(struct view *view, struct shape shape);

/* The view holds the elements of `source` in row-major order, but may have other axes, and the same
 * goes for the result. So heads can be folded into the batch and back without a copy. */
bool try_select(struct view *view, struct shape source, const struct selection *selection,
                struct shape result);

/* Gives views of one shape the fewest axes that they can share, and at least one. */
void merge_axes(struct view *views, int count);

/* Of the element that is `index` in row-major order. */
int64_t element_offset(const struct view *view, int64_t index);

/* On the host. The views have one shape and type, and their buffers are ignored. */
void copy_elements(void *to_data, const struct view *to, const void *from_data,
                   const struct view *from);

#endif
