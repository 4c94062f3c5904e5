#include "solvers/stencil.h"

/* In instructions of a work-item, in cycles, or as what a compute unit does in a cycle. */
/* clang-format off */
#define EACH_COST(apply) \
    apply(start, 750) apply(load, 51) apply(tile, 70) apply(product, 1.8) apply(output, 10) \
    apply(filter_element, 6.1) apply(issue_rate, 210) apply(read_rate, 46) apply(written, 5.4) \
    apply(issue_contest, 0.28) apply(narrow_block, 1.4) apply(latency, 1020) apply(own_work, 2.1) \
    apply(registers, 1.17) apply(raggedness, 0.83) \
    apply(contest, 0.56)
/* clang-format on */
DEFINE_COSTS(stencil, EACH_COST);

/* The vectors that a work-item reads from local memory for its pixels. */
static double reads_of(const struct window *window, const int *values, bool is_backward)
{
    double reach = (double)reach_of(window, is_backward, 0, values[PIXELS]);
    return (double)reach_of(window, is_backward, 1, values[ROWS]) * reach +
           (double)tap_count(window);
}

double clg_stencil_microseconds(const struct kernel *kernel, const struct device *device,
                                const struct contraction *contraction, const int *values,
                                const struct shape *shape)
{
    const struct costs *cost = clg_costs(device, &clg_stencil_costs);
    const struct window *window = &contraction->window;
    double vectors = (double)values[BLOCK] / values[WIDTH], taps = (double)tap_count(window);
    double pixels = (double)values[PIXELS] * values[ROWS];
    double blocks = (double)(shape->sides[0] * shape->sides[1]) / pixels;
    double products =
        taps * pixels / (shape->is_backward ? (double)(window->stride[0] * window->stride[1]) : 1);
    const struct load busiest = clg_busiest(kernel, contraction, device->compute_units, 1);
    if (device->is_cpu) {
        double pieces = fmax(1, (double)values[WIDTH] * type_bytes(sum_type(contraction)) /
                                    device->vector_bytes);
        double loaded = (double)(shape->patch[0] * shape->patch[1]);
        double step =
            loaded * (16 + 3 * vectors * pieces) +
            vectors * blocks * (pieces * (products + 2 * pixels) + 10 * (double)window->filter[1]);
        return clg_kernel_microseconds(device, contraction,
                                       busiest.tiles * (step + 4 * taps * values[BLOCK]) *
                                           (values[GROUP] > 1 ? 4 : 1));
    }
    double items = (double)round_up(values[GROUP], 32), idle = items / values[GROUP];
    double loaded = vectors * values[PATCH], reads = reads_of(window, values, shape->is_backward);
    double loading = loaded / (double)shape->load_vectors * cost->load +
                     values[GROUP] * (double)cost->tile +
                     taps * values[BLOCK] * cost->filter_element;
    double block = products * values[WIDTH] * cost->product + reads + pixels * cost->output;
    double sharing =
        (vectors * blocks * reads + loaded * cost->written) * values[WIDTH] / cost->read_rate;
    double step = idle * overlapped((loading + vectors * blocks * block) / cost->issue_rate,
                                    sharing, cost->issue_contest);
    step *= values[BLOCK] * type_bytes(contraction->a.type) < 64 ? cost->narrow_block : 1;

    double own = loading / values[GROUP] + ceil(vectors * blocks / values[GROUP]) * block;
    int64_t resident = clg_resident_groups(device, values[GROUP],
                                           cost->registers * shape->registers, shape->local_bytes);
    const struct load deepest =
        clg_busiest(kernel, contraction, device->compute_units * resident, cost->raggedness);
    double waiting = deepest.tiles * (cost->latency + cost->own_work * own);
    return clg_gpu_microseconds(device, contraction, cost->start,
                                overlapped(busiest.tiles * step, waiting, cost->contest));
}
