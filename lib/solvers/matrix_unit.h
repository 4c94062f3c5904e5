/* The fillings of the slot for a warp's matrix instruction, cl/units/slot.cl. */
#ifndef CLG_MATRIX_UNIT_H
#define CLG_MATRIX_UNIT_H

#include "solvers/step.h"

struct matrix_unit {
    const char *filling, *instructions, *stand_in; /* files of cl/ */
    int generation;                                /* where fillings share those */
    int warp_size, fragment_words;
    int sum_rows;            /* of a block, that a lane has sums of */
    int item_registers;      /* the most that a work-item can have */
    int spare_registers;     /* of those, what a kernel must leave to the compiler */
    int attention_registers; /* if not 0, what attention_mma may count on instead */
    uint64_t types;          /* a bit for each clgemm_type */
    int row_padding; /* bytes, that spread a warp's reads of a padded layout over the banks */
    bool has_async_copies, has_matrix_loads;
    bool flushes_f16;    /* its instruction takes subnormals for zero */
    bool adds_inexactly; /* even where every partial sum of floats is a small whole number */
    const char *build_options;
};

/* NULL if the device has none. */
const struct matrix_unit *clg_matrix_unit(const struct device *device);

static inline bool unit_takes(const struct matrix_unit *unit, clgemm_type type)
{
    return unit->types >> type & 1;
}

/* Whether it multiplies them as f32, at a quarter of the speed, to keep subnormals. */
static inline bool unit_widens(const struct matrix_unit *unit, clgemm_type type, bool may_round)
{
    return unit->flushes_f16 && type == CLGEMM_F16 && !may_round;
}

/* For a kernel with many sums. Intel's GPUs can give twice the registers to half as many threads.
 */
void clg_ask_for_registers(struct launch *launch, const struct device *device);

/* Adds the slot and the device's filling, for inputs of `type`, and their options. The kernel must
 * define A_TYPE, B_TYPE and COMPUTE_CAPABILITY. With `may_round`, f16 subnormals may count as 0. */
void clg_add_matrix_unit(struct launch *launch, const struct device *device, clgemm_type type,
                         bool may_round);

#endif
