/* What the hopper solver shares with its estimate. */
#ifndef CLG_HOPPER_H
#define CLG_HOPPER_H

#include "solvers/boxes.h"
#include "solvers/tensor_cores.h"

enum { TILE_M = FIRST_OWN_PARAMETER, TILE_N, STAGES, PING_PONG, LEAD, BAND };
enum { SLICE_BYTES = 32, WIDEST_SLAB = 64 };

struct shape {
    int consumers, sums;  /* warpgroups that multiply; registers of a work-item */
    int loaders;          /* warps that start the copies of one operand */
    int a_bytes, b_bytes; /* of one plane of a stage */
    int slices;           /* the 32-byte parts of a step */
    int64_t steps_per_tap;
    struct pixel_box box; /* a tile's rows, or a step of a filter gradient */
    int spare_bytes, slab_columns, slabs;
    bool has_short_step;    /* the last of each tap */
    bool has_narrow_blocks; /* by clg_block_columns() */
    bool keeps_b, promotes, take_turns, stores_boxes, stores_vectors;
};

/* Beside a copy engine that stores, a dozen instructions for each sum are still worth unrolling. */
static inline bool unrolls_smooth_activation(const struct contraction *contraction)
{
    clgemm_activation activation = contraction->epilogue.activation;
    return activation > CLGEMM_CLAMP && activation != CLGEMM_TANH &&
           type_bytes(contraction->out.type) == 2 && !contraction->out.strided &&
           clg_whole_vectors(contraction, &contraction->out, 8);
}

static inline bool has_long_epilogue(const struct contraction *contraction)
{
    return (contraction->epilogue.activation > CLGEMM_CLAMP &&
            !unrolls_smooth_activation(contraction)) ||
           contraction->epilogue.expression.text || type_bytes(contraction->out.type) == 1;
}

extern const struct cost_table clg_hopper_costs;

double clg_hopper_microseconds(const struct kernel *kernel, const struct device *device,
                               const struct contraction *contraction, const int *values,
                               const struct shape *shape);

#endif
