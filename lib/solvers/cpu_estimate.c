/* What the main loop for CPUs costs. */
#include "solvers/cpu_loop.h"

#include <math.h>

/* Cycles, fitted to the times of random shapes on two Xeons, with vectors of 32 and 64 bytes.
 * JUMP_CYCLES and the load of SWEEPS are from a Zen 3. */
#define MULTIPLY_CYCLES 0.7
#define BLOCK_CYCLES 1000
#define JUMP_CYCLES 30 /* from a tile's part of one row of B to the next, where B lies along n */
static const struct {
    double load; /* of a vector, into the register tile */
    double a, b; /* for an f32 of that operand, each time that a tile reads it */
    double sum;  /* for a vector of sums, after each block */
} loop_cycles[] = {[PANELS] = {0.5, 0.4, 1, 2},
                   [DOT_PRODUCTS] = {1.2, 0.5, 0.35, 16},
                   [SWEEPS] = {0.75, 7, 0.35, 0}};

static double multiply_cycles(const struct device *device, const struct cpu_design *design,
                              const struct cpu_shape *shape, enum loop loop)
{
    if (design->micro_kernel == AMX_TILES)
        return 0.12;
    int rows = design->rows, vectors = design->vectors;
    double pieces = fmax(1, (double)design->vector_bytes / device->vector_bytes);
    bool spills = pieces * (rows + 1) * vectors + 1 + (shape->terms == 2 && !design->micro_kernel) >
                  vector_registers(device);
    return (MULTIPLY_CYCLES + loop_cycles[loop].load * (rows + vectors) / (rows * vectors)) *
           pieces * (spills ? 2.5 : 1) * (design->micro_kernel && device->has_amx ? 3 : 1);
}

/* The cycles of the largest tile. */
static double tile_cycles(const struct device *device, const struct contraction *contraction,
                          const struct cpu_design *design, const struct cpu_shape *shape)
{
    const enum loop loop = design->loop;
    int64_t panels = ceil_div(shape->panels, shape->tiles_n);
    int64_t columns = min64(panels * shape->columns, contraction->n);
    double rows =
        (double)min64(ceil_div(shape->strips, shape->tiles_m) * design->rows,
                      round_up(contraction->m, loop == PANELS ? shape->short_rows : design->rows));
    /* A dot product has a vector to itself, and a step takes as many values of k as it has lanes.
     */
    bool dots = loop == DOT_PRODUCTS;
    double vectors = (double)(dots ? round_up(columns, design->vectors) : panels * design->vectors);
    double steps = (double)ceil_div(shape->slice_k, dots ? shape->lanes : shape->terms);

    double per_step = rows * vectors * multiply_cycles(device, design, shape, loop);
    bool b_along_n = !contraction->b.k_major && !contraction->b.in_panels;
    if (shape->packs_b)
        per_step += vectors * (contraction->b.k_major ? 6 : 2);
    else if (loop == PANELS && !is_packed_already(contraction)) /* each strip converts B anew */
        per_step += vectors * ceil(rows / design->rows);
    if (loop == PANELS && shape->stages_a)
        per_step += (design->micro_kernel ? 0.2 : 2) * rows;
    if (!dots && b_along_n && contraction->n % shape->columns) /* its edge, by elements */
        per_step += 2.0 * shape->lanes * (loop == SWEEPS ? rows / design->rows : 1);
    if (b_along_n && columns < contraction->n)
        per_step += JUMP_CYCLES * shape->terms;
    double reading = (loop_cycles[loop].a * rows + loop_cycles[loop].b * (double)columns) *
                     (double)shape->slice_k * shape->bytes / 4 / shape->terms;
    double per_block = BLOCK_CYCLES + rows * vectors * loop_cycles[loop].sum;
    double writing = fmin(rows, (double)contraction->m) * (double)columns *
                     (contraction->out.strided ? 6.5 : 1.5);
    return steps * per_step + reading + (double)shape->blocks * per_block + writing;
}

double clg_cpu_microseconds(const struct device *device, const struct contraction *contraction,
                            const struct cpu_design *design, const struct cpu_shape *shape)
{
    int64_t tiles = shape->tiles;
    /* Workers never end quite together, least of all with large pieces. */
    double rounds = (double)ceil_div(tiles, device->compute_units) +
                    (min64(tiles, device->compute_units) > 1 ? 0.15 / shape->pieces : 0);
    if (has_triangles(contraction) && design->loop == PANELS)
        rounds /= 2;
    return clg_kernel_microseconds(device, contraction,
                                   rounds * tile_cycles(device, contraction, design, shape));
}
