/* Gives each phase of a data gradient a filter of its own, laid out as a forward one is. */
#include "flip/arguments.h"
#include "solvers/product.h"

const char *clg_reverse_filter(struct contraction *contraction)
{
    struct operand *filter = &contraction->b;
    if (is_coded(filter))
        return "a filter that must be decoded is flipped first";
    filter->reversed = true;
    filter->k_major = false;
    filter->inc = contraction->n;
    filter->ld = filter->inc * forward_taps(&contraction->phases);
    filter->batch_stride[0] =
        contraction->batch > 1 ? filter->ld * contraction->window.channels : 0;
    return NULL;
}

const char *clg_add_flip(struct schedule *schedule, struct contraction *contraction)
{
    struct operand *filter = &contraction->b;
    const struct address from = address_of(filter);
    int64_t n = contraction->n, k = contraction->k, matrices = matrix_count(contraction, filter);
    int64_t bytes = bytes_of(filter->type, saturating_mul(n * k, matrices));
    filter->batch_stride[0] = matrices > 1 ? n * k : 0;
    move_to_workspace(schedule, filter, bytes);

    /* Finding a tap takes many divisions, so a work-item moves a vector of its channels. In a band
     * of 16 lines, a warp both reads and writes whole sectors. */
    int64_t channels = contraction->window.channels, width = 16 / type_bytes(filter->type);
    width = channels % width ? 1 : width;
    struct flip_arguments flip = {.groups = clg_divisor(contraction->batch),
                                  .channels = clg_divisor(channels),
                                  .n = (cl_int)n,
                                  .k = (cl_int)k};
    clg_forward_axes(flip.axes, &contraction->phases);
    const char *refusal = clg_tile(
        &flip.tiling, &(struct contraction){.batch = matrices, .slices = 1}, n, k / width, 0, 16);

    struct launch launch;
    clg_launch_init(&launch, schedule);
    clg_add_sources(&launch, "flip/arguments.h", "common/taps.cl", "flip/flip.cl");
    clg_define_element(&launch, type_bytes(filter->type));
    clg_define(&launch, "WIDTH", width);
    clg_define(&launch, "RANK", contraction->window.rank);
    clg_add_input(&launch, from, offsetof(struct flip_arguments, from_offset));
    clg_add_output(&launch, address_of(filter), offsetof(struct flip_arguments, to_offset));
    clg_add_arguments(&launch, &flip, sizeof flip);
    clg_spread_items(&launch, schedule->device, flip.tiling.tiles, HELPER_GROUP);
    launch.microseconds =
        clg_copy_microseconds(schedule->device, flip.tiling.tiles, 2.0 * (double)bytes);
    return refusal ? refusal : clg_add_launch(schedule, &launch);
}
