/* Prepared weights: B with its scales and zero points, copied once into one buffer. The layout
 * follows from B and the kind of device alone, so one copy serves every m and every solver. */
#ifndef CLG_WEIGHTS_H
#define CLG_WEIGHTS_H

#include "solvers/solver.h"

/* By clgemm_buffer; only the constant operands have one. */
struct weights_layout {
    int64_t offsets[CLG_BUFFERS], bytes;
};

static inline bool is_constant(clgemm_buffer buffer)
{
    return buffer == CLGEMM_BUFFER_B || buffer == CLGEMM_BUFFER_SCALE_B ||
           buffer == CLGEMM_BUFFER_ZERO_B;
}

/* Makes the problem's contraction read B as it lies once it is prepared. */
void clg_use_prepared_weights(struct contraction *contraction, const struct device *device,
                              const struct problem *problem);

/* Turns a problem with constant_b into the one without whose B lies as `prepared` reads it, but for
 * padding. False if there is none. */
bool clg_as_plain_b(struct problem *problem, const struct contraction *prepared);

/* The first free, aligned byte after the prepared B. */
int64_t clg_after_weights(const struct device *device, const struct problem *problem);

/* The steps that read only constant operands, and so run once. Their output is the buffer that
 * `layout` describes. */
const char *clg_solve_weights(struct schedule *schedule, struct weights_layout *layout,
                              const struct problem *problem);

#endif
