/* GGUF's blocks on a CPU under math=int8: A is rounded to 8-bit integers, and the weights' codes go
 * into the integer dot instructions as they are. */
#include "solvers/product.h"

#include "int8/arguments.h"

enum { ROWS = FIRST_OWN_PARAMETER, BLOCK_KIB };
enum { MOST_LINE_ROWS = 4, LINE_BYTES = 64, TILE_BYTES = 64 << 10, WORKER_BYTES = 128 << 10 };

static const struct preset presets[] = {
    /* rows, block_kib */
    {{1, 128}, GENERAL}, {{4, 128}, GENERAL},  {{2, 128}, SPECIAL},
    {{8, 512}, SPECIAL}, {{16, 512}, GENERAL}, {{32, 512}, SPECIAL},
};

/* How the kernel meets a format on a device. */
struct shape {
    int block, run;
    int lanes, columns; /* `columns` is 0 for few rows, which have no panels */
};

static struct shape shape_of(const struct device *device, clgemm_type type, int rows)
{
    const int lanes = device->has_vnni && rows >= 16 ? 16 : device->vector_bytes < 32 ? 4 : 8;
    struct shape shape = {clg_types[type].elements, (int)clg_types[type].format(0).run, lanes, 0};
    /* Half the registers hold sums. Those of AVX's instructions are 16 on any CPU. */
    const int sums = shape.lanes == 16 || device->has_neon ? 16 : 8;
    if (rows > MOST_LINE_ROWS)
        shape.columns = (int)min64(max64(sums * shape.lanes / rows, 1), 8);
    return shape;
}

static double estimate(const struct device *device, const struct contraction *contraction,
                       const struct shape *shape, int rows, int64_t tile_rows, int64_t workers)
{
    /* Cycles for 32 values. Small blocks each need arithmetic in floats. */
    const bool is_small = shape->block == 32;
    const bool has_dots = device->has_vnni || device->has_avx_vnni || device->has_neon_dots;
    double decoding = is_small ? 2.5 : 2, multiplying = is_small ? 2.8 : 1.8, rounding = 40;
    if (shape->columns) {
        const int64_t in_a_group = ceil_div(contraction->m, max64(contraction->groups, 1));
        decoding = 5.0 / (double)ceil_div(min64(tile_rows, in_a_group), rows);
        multiplying = ((has_dots ? 4 : 4.5) + 64.0 / shape->run) / shape->lanes;
    }
    const double output = 30, slowness = device->vector_bytes < 32 && !has_dots ? 3 : 1;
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
#define SOURCES(loop)                                                                              \
    {                                                                                              \
        COMMON_SOURCES, "int8/bytes.cl", "int8/block.cl", "int8/dots.cl", "int8/round.cl", loop,   \
            "cpu/shares.cl", "int8/int8.cl"                                                        \
    }
    static const char *const sources[2][CLG_MAX_SOURCES] = {SOURCES("int8/lines.cl"),
                                                            SOURCES("int8/panels.cl")};
    if (!device->is_cpu)
        return "the device is not a CPU";
    if (contraction->math != CLGEMM_MATH_INT8)
        return "it needs GGUF's blocks and math=int8";
    if (!contraction->a.k_major || contraction->b.expression.text)
        return "it needs an A that lies along k, and no b_expression";
    const struct shape shape = shape_of(device, contraction->b.type, values[ROWS]);
    const int64_t blocks = max64(contraction->k / shape.block, 1);
    /* In a panel, each run has two floats. */
    const int64_t row_bytes = blocks * (shape.block + (shape.columns ? shape.block / shape.run * 8
                                                                     : ROUNDED_EXTRA_BYTES));
    const int64_t line_bytes = max64(bytes_of(contraction->b.type, contraction->k), LINE_BYTES);
    const int64_t row_tiles =
        ceil_div(contraction->m, ceil_div((int64_t)values[BLOCK_KIB] << 10, row_bytes));
    const int64_t rows =
        min64(round_up(ceil_div(contraction->m, row_tiles), values[ROWS]), contraction->m);
    /* Small tiles let workers help each other, and large ones keep the weights in one stream. */
    const int64_t columns =
        round_up(ceil_div(TILE_BYTES, line_bytes * ceil_div(rows, 8)), max64(shape.columns, 1));
    const char *refusal = clg_tile_kernel(kernel, contraction, ceil_div(contraction->m, rows),
                                          ceil_div(contraction->n, columns), 1, 1);
    if (refusal)
        return refusal;
    const double work = (double)contraction->batch * (double)contraction->m *
                        (double)contraction->n * (double)line_bytes;
    const int64_t workers = (int64_t)fmin(
        ceil(work / WORKER_BYTES), (double)min64(kernel->tiling.tiles, device->compute_units));
    const int64_t decoded_at =
        round_up(round_up(rows, shape.columns ? values[ROWS] : 1) * row_bytes, LINE_BYTES);
    const int64_t decoded_bytes =
        max64(shape.columns * row_bytes, shape.block + ROUNDED_EXTRA_BYTES);
    const struct int8_arguments own = {decoded_at + round_up(decoded_bytes, LINE_BYTES), decoded_at,
                                       (cl_int)rows, (cl_int)columns};
    kernel->sources = sources[shape.columns > 0];
    kernel->launch.groups = workers;
    kernel->launch.group_size = 1;
    kernel->scratch_bytes = workers * own.worker_bytes + LINE_BYTES;
    kernel->persistent_bytes = workers * LINE_BYTES; /* counters, which it leaves as zeros */
    clg_own_arguments(kernel, "int8/arguments.h", &own, sizeof own);
    clg_define_vectors(kernel, contraction, 1, false);
    clg_define(&kernel->launch, "VECTOR_LANES", 8);
    clg_define(&kernel->launch, "BLOCK", shape.block);
    clg_define(&kernel->launch, "RUN", shape.run);
    clg_define(&kernel->launch, "LANES", shape.lanes);
    clg_define(&kernel->launch, "COLUMNS", shape.columns);
    clg_define(&kernel->launch, "HAS_VNNI", device->has_vnni);
    clg_define(&kernel->launch, "HAS_AVX_VNNI", device->has_avx_vnni);
    clg_define(&kernel->launch, "HAS_NEON_DOTS", device->has_neon_dots);
    kernel->launch.microseconds =
        estimate(device, contraction, &shape, values[ROWS], rows, workers);
    return NULL;
}

const struct solver clg_int8_solver = {
    .name = "int8",
    .revision = 1,
    .parameters =
        {
            [ROWS] = {"rows", COMPILED, VALUES(1, 2, 4, 8, 16, 32)},
            [BLOCK_KIB] = {"block_kib", RUN_TIME, VALUES(16, 32, 64, 128, 256, 512)},
        },
    .presets = presets,
    .preset_count = COUNT_OF(presets),
    .solve = clg_solve_product,
    .main_loop = &(const struct main_loop){.configure = configure},
};
