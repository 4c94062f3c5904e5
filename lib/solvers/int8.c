/* GGUF's blocks on a CPU under math=int8: A is rounded to 8-bit integers, and the weights' codes go
 * into the integer dot instructions as they are. */
#include "solvers/product.h"

#include "int8/arguments.h"

enum { ROWS = FIRST_OWN_PARAMETER, BLOCK_KIB };
enum { LINE_BYTES = 64, TILE_BYTES = 64 << 10, WORKER_BYTES = 128 << 10 };

static const struct preset presets[] = {
    /* rows, block_kib */
    {{1, 128}, GENERAL},
    {{4, 128}, GENERAL},
    {{2, 128}, SPECIAL},
};

static double estimate(const struct device *device, const struct contraction *contraction, int rows,
                       int64_t workers)
{
    /* Cycles for 32 values. Small blocks each need arithmetic in floats. */
    const bool is_small = clg_types[contraction->b.type].elements == 32;
    const double decoding = is_small ? 2.5 : 2, multiplying = is_small ? 2.8 : 1.8, rounding = 40;
    const double output = 30, slowness = device->vector_bytes < 32 ? 3 : 1;
    const double m = (double)contraction->m, n = (double)contraction->n;
    const double pieces = (double)contraction->k / 32;
    const double passes = fmax(ceil(m / rows), fmin(m, (double)contraction->groups));
    const double cycles =
        (double)contraction->batch * n / (double)workers *
            (passes * pieces * (decoding + rows * multiplying) * slowness + m * output) +
        m * pieces * rounding * fmax(1, (double)contraction->batch / (double)workers);
    return clg_kernel_microseconds(device, contraction, cycles);
}

static const char *configure(struct kernel *kernel, const struct device *device,
                             const struct contraction *contraction, const int *values)
{
    static const char *const sources[] = {COMMON_SOURCES,
                                          "int8/bytes.cl",
                                          "int8/round.cl",
                                          "int8/block.cl",
                                          "cpu/shares.cl",
                                          "int8/int8.cl",
                                          NULL};
    if (!device->is_cpu)
        return "the device is not a CPU";
    if (contraction->math != CLGEMM_MATH_INT8)
        return "it needs GGUF's blocks and math=int8";
    if (!contraction->a.k_major || contraction->b.expression.text)
        return "it needs an A that lies along k, and no b_expression";
    const int block = clg_types[contraction->b.type].elements;
    const int64_t row_bytes = max64(contraction->k / block, 1) * (block + ROUNDED_EXTRA_BYTES);
    const int64_t line_bytes = max64(bytes_of(contraction->b.type, contraction->k), LINE_BYTES);
    const int64_t rows =
        min64(round_up(ceil_div((int64_t)values[BLOCK_KIB] << 10, row_bytes), values[ROWS]),
              contraction->m);
    /* Small tiles let workers help each other, and large ones keep the weights in one stream. */
    const int64_t columns = ceil_div(TILE_BYTES, line_bytes * ceil_div(rows, 8));
    const char *refusal = clg_tile_kernel(kernel, contraction, ceil_div(contraction->m, rows),
                                          ceil_div(contraction->n, columns), 1, 1);
    if (refusal)
        return refusal;
    const double work = (double)contraction->batch * (double)contraction->m *
                        (double)contraction->n * (double)line_bytes;
    const int64_t workers = (int64_t)fmin(
        ceil(work / WORKER_BYTES), (double)min64(kernel->tiling.tiles, device->compute_units));
    const struct int8_arguments own = {round_up(rows * row_bytes, LINE_BYTES), (cl_int)rows,
                                       (cl_int)columns};
    kernel->sources = sources;
    kernel->launch.groups = workers;
    kernel->launch.group_size = 1;
    kernel->scratch_bytes = workers * own.worker_bytes + LINE_BYTES;
    kernel->persistent_bytes = workers * LINE_BYTES; /* counters, which it leaves as zeros */
    clg_own_arguments(kernel, "int8/arguments.h", &own, sizeof own);
    clg_define_vectors(kernel, contraction, 1, false);
    clg_define(&kernel->launch, "VECTOR_LANES", 8);
    clg_define(&kernel->launch, "BLOCK", block);
    kernel->launch.microseconds = estimate(device, contraction, values[ROWS], workers);
    return NULL;
}

const struct solver clg_int8_solver = {
    .name = "int8",
    .revision = 1,
    .parameters =
        {
            [ROWS] = {"rows", COMPILED, VALUES(1, 2, 4)},
            [BLOCK_KIB] = {"block_kib", RUN_TIME, VALUES(16, 32, 64, 128, 256, 512)},
        },
    .presets = presets,
    .preset_count = COUNT_OF(presets),
    .solve = clg_solve_product,
    .main_loop = &(const struct main_loop){.configure = configure},
};
