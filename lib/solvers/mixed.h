/* What the mixed solver, its shape and its estimate share. */
#ifndef CLG_MIXED_H
#define CLG_MIXED_H

#include "mixed/shape.h"
#include "solvers/tensor_cores.h"

enum {
    TILE_M = FIRST_OWN_PARAMETER,
    TILE_N,
    TILE_K,
    WARP_N,
    TEAMS,
    STAGES,
    WARPGROUPS,
    BAND,
    LOADERS,
    TMA
};

/* What follows from the parameters and the weights. */
struct mixed_shape {
    enum scaling scaling;
    bool has_min, has_two_sets, lines_aligned, is_persistent;
    bool has_one_row_of_tiles; /* and those are whole */
    int run;                   /* the weights that share their coefficients */
    int step_bytes, line_vectors, line_pitch, stages, slots;
    int run_sums_bytes; /* in a slot; 0 unless the mins multiply them */
    int pass_rows, totals_at;
    int items, registers, register_limit;
    int traded_registers, loader_registers; /* 0 unless the loaders give theirs away */
    int staged_maps_at, barriers_at, alignment, local_bytes;
    int64_t resident;
};

static inline bool scales_sums(const struct mixed_shape *shape)
{
    return shape->scaling == SCALED_SUMS || shape->scaling == SCALED_CODES;
}

/* Returns why the tile does not fit a compute unit, or NULL. */
const char *clg_mixed_shape(struct mixed_shape *shape, const struct device *device,
                            const struct contraction *contraction, const int *values);

/* Gives a work-group room to load a tile while it finishes the last, if there is room. */
void clg_mixed_persist(struct mixed_shape *shape, const struct device *device, const int *values);

extern const struct cost_table clg_mixed_costs;

double clg_mixed_microseconds(const struct kernel *kernel, const struct device *device,
                              const struct contraction *contraction, const int *values,
                              const struct mixed_shape *shape);

#endif
