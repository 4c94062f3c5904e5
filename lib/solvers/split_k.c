/* Slices of k as further products, whose sums a second launch adds in a fixed order. */
#include "solvers/product.h"

enum { MAX_PARTIAL_BYTES = 256 << 20, REDUCING_ITEMS = 64 };

static int partial_width(const struct contraction *contraction)
{
    return 16 / type_bytes(sum_type(contraction));
}

const char *clg_split_k(struct schedule *schedule, struct contraction *contraction, int slices)
{
    if (contraction->groups || phase_count(contraction) > 1)
        return "split_k needs products of one size";
    struct operand *out = &contraction->out;
    int64_t ld = round_up(contraction->n, partial_width(contraction));
    contraction->slices = slices;
    contraction->epilogue = (struct epilogue){0};
    *out = (struct operand){.type = sum_type(contraction), .ld = ld, .inc = 1};
    clg_set_flat_stride(contraction, out, contraction->m * ld);
    int64_t bytes =
        saturating_mul(contraction->m * ld, contraction->batch * slices * type_bytes(out->type));
    move_to_workspace(schedule, out, bytes);
    contraction->c = *out;
    return bytes > MAX_PARTIAL_BYTES ? "the output is too large for split_k" : NULL;
}

const char *clg_add_reduction(struct schedule *schedule, const struct contraction *whole,
                              const struct contraction *split)
{
    static const char *const sources[] = {EPILOGUE_SOURCES, "reduce/reduce.cl", NULL};
    const struct device *device = schedule->device;
    struct contraction sum = clg_finishing(whole, &split->out);
    sum.k = split->slices;
    sum.a.inc = split->out.batch_stride[0];
    sum.a.batch_stride[0] *= split->slices;

    struct kernel kernel;
    clg_kernel_init(&kernel, schedule);
    int vector_width = partial_width(&sum);
    const char *refusal =
        clg_tile(&kernel.tiling, &sum, sum.m, ceil_div(sum.n, vector_width), 0, 1);
    kernel.sources = sources;
    clg_spread_items(&kernel.launch, device, kernel.tiling.tiles, REDUCING_ITEMS);
    clg_define_vectors(&kernel, &sum, vector_width, true);
    clg_define(&kernel.launch, "MOST_IN_FLIGHT", device->is_cpu ? 4 : 16);
    double outputs = (double)sum.batch * (double)sum.m * (double)sum.n;
    kernel.launch.microseconds = clg_reduction_microseconds(
        device, (double)sum.k, (double)sum.batch * (double)sum.a.inc * type_bytes(sum.a.type),
        outputs * type_bytes(sum.out.type) * (kernel.whole_vectors ? 1 : 2));
    return refusal ? refusal : clg_add_kernel(schedule, &kernel, &sum);
}
