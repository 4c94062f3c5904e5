/* Gives each phase of a data gradient a filter of its own, laid out as a forward one is. */
#include "solvers/schedule.h"

const char *clg_add_flip(struct schedule *schedule, const struct device *device,
                         struct contraction *contraction)
{
    static const char *const sources[] = {"flip.cl", NULL};
    struct operand *filter = &contraction->b;
    const struct operand bits = {.buffer = filter->buffer, .type = filter->type};
    struct contraction flip = clg_helper_of(contraction, &bits);
    flip.n = contraction->n;
    flip.k = contraction->k;
    flip.window = contraction->window;
    flip.phases = contraction->phases;

    int64_t matrices = matrix_count(contraction, filter);
    int64_t bytes = bytes_of(filter->type, saturating_mul(flip.n * flip.k, matrices));
    filter->batch_stride[0] = matrices > 1 ? flip.n * flip.k : 0;
    clg_place_in_workspace(schedule, filter, bytes);
    flip.out = flip.c = *filter;

    struct launch *launch = &clg_add_step(schedule, STEP_PACK, &flip)->launch;
    /* Finding a tap takes many divisions, so a work-item moves a vector of its channels. In a band
     * of 16 lines, a warp both reads and writes whole sectors. */
    int64_t width = 16 / type_bytes(filter->type);
    width = flip.window.channels % width ? 1 : width;
    const char *refusal = clg_tile(launch, &flip, flip.n, flip.k / width, 0, 16);
    clg_define(launch, "WIDTH", width);
    launch->sources = sources;
    clg_tile_per_item(launch, helper_group_size(device));
    launch->microseconds = clg_memory_microseconds(device, 4.0 * (double)bytes);
    return refusal;
}
