/* What the mixed solver and its estimate share. */
#ifndef CLG_MIXED_H
#define CLG_MIXED_H

#include "mixed/shape.h"
#include "solvers/tensor_cores.h"

enum { TILE_M = FIRST_OWN_PARAMETER, TILE_N, TILE_K, WARP_N, TEAMS, STAGES, WARPGROUPS, BAND, TMA };

/* What follows from the parameters and the weights. */
struct mixed_shape {
    enum scaling scaling;
    bool has_min, has_two_sets, lines_aligned;
    int run; /* the weights that share their coefficients */
    int step_bytes, line_vectors, line_pitch, stages, slots;
    int multipliers, registers, register_limit;
    int traded_registers, loader_registers; /* 0 unless the loaders give theirs away */
    int staged_maps_at, barriers_at, alignment, local_bytes;
    int64_t resident;
};

extern const struct cost_table clg_mixed_costs;

double clg_mixed_microseconds(const struct kernel *kernel, const struct device *device,
                              const struct contraction *contraction, const int *values,
                              const struct mixed_shape *shape);

#endif
