#include "solvers/tiling.h"

/* Granlund and Montgomery's method, with the multiplier's 33rd bit implied. */
struct divisor clg_divisor(int64_t value)
{
    uint64_t divisor = (uint64_t)max64(value, 1);
    cl_uint shift = 0;
    while ((UINT64_C(1) << shift) < divisor)
        shift++;
    uint64_t multiplier = (((UINT64_C(1) << shift) - divisor) << 32) / divisor + 1;
    return (struct divisor){(cl_uint)divisor, (cl_uint)multiplier, shift};
}

const char *clg_tile(struct tiling *tiling, const struct contraction *contraction, int64_t tiles_m,
                     int64_t tiles_n, int64_t steps, int64_t band)
{
    int64_t slices = contraction->slices, slice_steps = ceil_div(steps, slices);
    int64_t group_band = band;
    if (contraction->groups) { /* so the tiles that turn out empty are the last */
        tiles_m += contraction->groups - 1;
        band = 1;
    }
    int64_t tiles = saturating_mul(saturating_mul(tiles_m, tiles_n),
                                   contraction->batch * slices * phase_count(contraction));
    if (tiles > CLGEMM_MAX_EXTENT)
        return "the output has more than two billion tiles";
    if (!fills_slices(steps, slices))
        return "k is too short for split_k";
    band = max64(min64(band, tiles_m), 1);
    *tiling = (struct tiling){
        .tiles = (cl_int)tiles,
        .steps = (cl_int)steps,
        .slice_steps = (cl_int)slice_steps,
        .full_bands = (cl_int)(tiles_m / band),
        .slices = clg_divisor(slices),
        .tiles_per_matrix = clg_divisor(tiles_m * tiles_n),
        .tiles_per_band = clg_divisor(band * tiles_n),
        .band = clg_divisor(band),
        .last_band = clg_divisor(tiles_m % band),
        .group_band = (cl_int)max64(min64(group_band, tiles_m), 1),
    };
    return NULL;
}

struct placement clg_placement(const struct operand *operand)
{
    struct placement placement = {.ld = operand->ld, .inc = operand->inc};
    for (int axis = 0; axis < CLGEMM_MAX_BATCH_RANK; axis++)
        placement.batch_stride[axis] = operand->batch_stride[axis];
    return placement;
}

void clg_forward_axes(struct forward_axis axes[CLGEMM_MAX_RANK], const struct phases *phases)
{
    for (int axis = 0; axis < CLGEMM_MAX_RANK; axis++) {
        int64_t stride = phases->stride[axis], dilation = phases->dilation[axis];
        axes[axis] = (struct forward_axis){
            .size = (cl_int)phases->size[axis],
            .filter = (cl_int)phases->filter[axis],
            .stride = (cl_int)stride,
            .dilation = (cl_int)dilation,
            .padding = (cl_int)phases->padding[axis],
            .tap_step = (cl_int)(stride / gcd(stride, dilation)),
        };
    }
}
