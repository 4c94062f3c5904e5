/* Sizes and strides in the forms that kernels take them in. */
#ifndef CLG_TILING_H
#define CLG_TILING_H

#include "problem/contraction.h"
#include "solvers/step.h"

struct divisor clg_divisor(int64_t value);

/* Numbers the tiles of all the contraction's matrices, or returns why it cannot. */
const char *clg_tile(struct tiling *tiling, const struct contraction *contraction, int64_t tiles_m,
                     int64_t tiles_n, int64_t steps, int64_t band);

/* In elements. A launch's binding adds the offset. */
struct placement clg_placement(const struct operand *operand);

void clg_forward_axes(struct forward_axis axes[CLGEMM_MAX_RANK], const struct phases *phases);

static inline struct address address_of(const struct operand *operand)
{
    return (struct address){operand->buffer, operand->offset};
}

/* Moves `operand` to the next free bytes of the workspace. */
static inline void move_to_workspace(struct schedule *schedule, struct operand *operand,
                                     int64_t bytes)
{
    operand->buffer = CLGEMM_BUFFER_WORKSPACE;
    operand->offset = clg_take_workspace(schedule, bytes).offset;
    operand->aligned = true;
}

/* Whether the last of so many equal slices has a step. */
static inline bool fills_slices(int64_t steps, int64_t slices)
{
    return slices <= 1 || (slices - 1) * ceil_div(steps, slices) < steps;
}

#endif
