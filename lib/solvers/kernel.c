#include "solvers/kernel.h"

#include "solvers/estimate.h"

#include <string.h>

void clg_kernel_init(struct kernel *kernel, const struct schedule *schedule)
{
    memset(kernel, 0, offsetof(struct kernel, launch));
    clg_launch_init(&kernel->launch, schedule);
}

void clg_own_arguments(struct kernel *kernel, const char *header, const void *arguments,
                       size_t bytes)
{
    clg_add_sources(&kernel->launch, header);
    clg_add_arguments(&kernel->launch, arguments, bytes);
}

/* See unfold_tile() in cl/common/triangles.cl. Away from the edge, the sums repeat after as many
 * rows as a tile has columns. */
static int64_t folded_width(struct triangles of, struct tile_size size, int64_t tiles_m,
                            int64_t tiles_n)
{
    int64_t width = 0;
    for (int64_t row = 0; row < min64(ceil_div(tiles_m, 2), 2 * (int64_t)size.columns + 1); row++) {
        int64_t partner = tiles_m - 1 - row;
        int64_t tiles = END_TILE(of, size, row, tiles_n) - FIRST_TILE(of, size, row);
        if (partner != row)
            tiles += min64(END_TILE(of, size, partner, tiles_n), tiles_n) -
                     FIRST_TILE(of, size, partner);
        width = max64(width, tiles);
    }
    return width;
}

const char *clg_tile_kernel(struct kernel *kernel, const struct contraction *contraction,
                            int64_t tiles_m, int64_t tiles_n, int64_t steps, int64_t band)
{
    const struct triangles *triangles = &contraction->triangles;
    if (kernel->tile.rows && triangles->out) {
        tiles_n = folded_width(*triangles, kernel->tile, tiles_m, tiles_n);
        tiles_m = ceil_div(tiles_m, 2);
    }
    if (kernel->tile.rows && triangles->b) /* so that the longest tiles can all go first */
        band = tiles_m;
    const char *refusal = clg_tile(&kernel->tiling, contraction, tiles_m, tiles_n, steps, band);
    kernel->launch.groups = kernel->tiling.tiles;
    return refusal;
}

void clg_define_vectors(struct kernel *kernel, const struct contraction *contraction, int width,
                        bool aligns)
{
    kernel->vector_width = width;
    kernel->whole_vectors = aligns && width > 1 &&
                            width * type_bytes(contraction->out.type) <= 16 &&
                            clg_whole_vectors(contraction, &contraction->out, width) &&
                            clg_whole_vectors(contraction, &contraction->c, width);
    clg_define(&kernel->launch, "VECTOR_WIDTH", width);
    clg_define(&kernel->launch, "WHOLE_VECTORS", kernel->whole_vectors);
}

/* Fitted to an H200. An output's triangle has fewer tiles already, but its masks make the epilogue
 * three times as long. An input's leaves out half of the steps, but a launch lasts as long as its
 * longest tile, and slices start and end whether they have steps or not. */
static double with_triangles(const struct kernel *kernel, const struct device *device,
                             const struct contraction *contraction)
{
    const struct launch *launch = &kernel->launch;
    const double outputs = (double)kernel->tile.rows * kernel->tile.columns;
    if (contraction->triangles.out)
        return launch->microseconds + 0.04 * outputs / (double)launch->group_size;
    const bool splits = contraction->slices > 1 || contraction->joined_slices > 1;
    return launch->microseconds * (0.5 + (splits ? 0.1 : 0) +
                                   0.5 / (double)ceil_div(launch->groups, device->compute_units));
}

const char *clg_add_kernel(struct schedule *schedule, struct kernel *kernel,
                           const struct contraction *contraction)
{
    struct launch *launch = &kernel->launch;
    const struct address scratch = clg_take_workspace(schedule, kernel->scratch_bytes);
    schedule->persistent_bytes = max64(schedule->persistent_bytes, kernel->persistent_bytes);
    if (kernel->tile.rows && has_triangles(contraction))
        launch->microseconds = with_triangles(kernel, schedule->device, contraction);
    if (contraction->joined_slices > 1)
        clg_finish_join(kernel, schedule->device, contraction);
    schedule->idle_microseconds += clg_idle_microseconds(kernel, schedule->device, contraction);
    if (launch->is_described) {
        clg_add_sources(launch, "common/arguments.h", "isa/x86.cl", "isa/nvidia.cl",
                        "common/small_floats.cl", "common/packed.cl", "common/kernel.cl",
                        "common/taps.cl", "common/triangles.cl", "common/tiles.cl");
        if (has_own_scales(contraction->a.type) || has_own_scales(contraction->b.type))
            clg_add_sources(launch, "common/gguf.h", "common/gguf.cl");
        clg_add_source_list(launch, kernel->sources);
        clg_add_kernel_options(kernel, schedule->device, contraction);
        clg_add_kernel_arguments(kernel, contraction, scratch);
    }
    return clg_add_launch(schedule, launch);
}

struct contraction clg_finishing(const struct contraction *whole, const struct operand *sums)
{
    struct contraction finishing = *whole;
    finishing.window = (struct window){0};
    finishing.phases = (struct phases){0};
    finishing.a = finishing.b = *sums;
    return finishing;
}
