/* What the stencil solver shares with its estimate. */
#ifndef CLG_STENCIL_H
#define CLG_STENCIL_H

#include "solvers/product.h"

enum { WIDTH = FIRST_OWN_PARAMETER, ROWS, PIXELS, BLOCK, GROUP, PATCH };

struct shape {
    bool is_backward;
    int64_t tiles[2], sides[2], patch[2]; /* of an image; of a tile, and under it, in pixels */
    int64_t load_vectors, local_bytes;
    double registers; /* of a work-item, roughly */
};

/* The pixels of the patch along one axis, under so many of a tile. */
static inline int64_t reach_of(const struct window *window, bool is_backward, int axis,
                               int64_t pixels)
{
    int64_t span = (window->filter[axis] - 1) * window->dilation[axis],
            stride = window->stride[axis];
    return is_backward ? (pixels - 1) / stride + span / stride + 1
                       : (pixels - 1) * stride + span + 1;
}

extern const struct cost_table clg_stencil_costs;

double clg_stencil_microseconds(const struct kernel *kernel, const struct device *device,
                                const struct contraction *contraction, const int *values,
                                const struct shape *shape);

#endif
