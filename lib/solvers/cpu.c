/* CPU devices: work-groups of one, wide vectors, packed panels and cache blocking. */
#include "cpu/arguments.h"
#include "solvers/product.h"

#include <math.h>

enum { DOTS = FIRST_OWN_PARAMETER, VECTOR_BYTES, ROWS, VECTORS, BLOCK_K, BLOCK_KIB, SPLIT_M };
enum { CACHE_LINE = 64, MOST_SUM_BYTES = 2 << 20, MOST_JOINED_CHANNELS = 16 };
enum { MOST_STREAMING_STRIPS = 4 };
enum { SWEEP_ROWS = 16 }; /* of B at a time; a core does not keep up with twice as many streams */
/* The columns that a sweep prefetches ahead. A whole sweep ahead overflows the second-level cache,
 * except the larger one that comes with 512-bit vectors. */
enum { SHORT_REACH = 256 };

static const struct preset presets[] = {
    /* dots, vector_bytes, rows, vectors, block_k, block_kib */
    {{0, 64, 6, 4, 512, 512}, UNIVERSAL},  {{0, 32, 6, 2, 256, 128}, UNIVERSAL},
    {{0, 16, 4, 3, 256, 128}, UNIVERSAL},  {{0, 64, 12, 2, 384, 256}, SPECIAL},
    {{0, 64, 8, 3, 768, 768}, SPECIAL},    {{0, 64, 12, 1, 384, 256}, SPECIAL},
    {{0, 64, 8, 2, 2048, 512}, SPECIAL},   {{0, 64, 6, 4, 2048, 512}, UNIVERSAL},
    {{0, 32, 6, 2, 1024, 256}, UNIVERSAL}, {{0, 32, 12, 1, 256, 128}, SPECIAL},
    {{0, 32, 4, 3, 1024, 256}, SPECIAL},   {{1, 64, 4, 4, 1024, 256}, GENERAL},
    {{1, 32, 4, 3, 4096, 256}, GENERAL},   {{1, 64, 2, 4, 4096, 256}, SPECIAL},
    {{1, 32, 2, 4, 4096, 256}, SPECIAL},   {{1, 64, 1, 4, 4096, 256}, GENERAL},
    {{1, 32, 1, 4, 4096, 256}, GENERAL},   {{1, 32, 6, 2, 4096, 256}, SPECIAL},
    {{1, 64, 6, 4, 4096, 256}, SPECIAL},   {{1, 64, 8, 3, 4096, 512}, SPECIAL},
};

enum loop { PANELS, DOT_PRODUCTS, SWEEPS };

/* What follows from the parameters. */
struct shape {
    enum loop loop;
    int bytes, lanes, columns; /* of an accumulator; of a vector; of a register tile */
    int terms, k_step;         /* the values of k in a word, and in the least part of a block */
    int short_rows, group_rows;
    bool stages_a, packs_b, streams_b;
    int64_t strips, panels;   /* register tiles down and across a matrix */
    int64_t tiles_m, tiles_n; /* the parts that workers take */
    int64_t slice_k, depth, blocks;
};

/* With `dots`, nothing is packed, and B's layout decides the loop. */
static enum loop loop_of(const struct contraction *contraction, const int *values)
{
    return !values[DOTS] || contraction->b.in_panels          ? PANELS
           : contraction->b.k_major || contraction->b.ld == 1 ? DOT_PRODUCTS
                                                              : SWEEPS;
}

/* Prepared weights that the main loop can take as they are. */
static bool is_packed_already(const struct contraction *contraction)
{
    const struct operand *b = &contraction->b;
    return b->in_panels && b->type == sum_type(contraction) && !is_coded(b);
}

/* See cl/cpu/words.cl. */
static int terms_in_a_word(const struct device *device, const struct contraction *contraction,
                           const int *values)
{
    if (values[DOTS] || sum_type(contraction) != CLGEMM_I32 || contraction->a.type == CLGEMM_I32)
        return 1;
    return device->has_vnni && contraction->b.type == CLGEMM_I8 && !contraction->b.zero.spread ? 4
                                                                                               : 2;
}

static struct shape shape_of(const struct device *device, const struct contraction *contraction,
                             const int *values)
{
    struct shape shape = {.loop = loop_of(contraction, values),
                          .bytes = type_bytes(sum_type(contraction)),
                          .packs_b = !values[DOTS] && !is_packed_already(contraction)};
    int rows = values[ROWS];
    shape.lanes = values[VECTOR_BYTES] / shape.bytes;
    shape.columns = values[VECTORS] * shape.lanes;
    shape.terms = terms_in_a_word(device, contraction, values);
    shape.k_step = is_packed(contraction->b.type) ? 32 : shape.lanes * shape.terms;
    shape.short_rows = (int)ceil_div(rows, 3);
    shape.group_rows =
        contraction->a.k_major ? rows : rows * shape.lanes / (int)gcd(rows, shape.lanes);
    shape.strips = max64(ceil_div(contraction->m, rows), 1);
    shape.panels = max64(ceil_div(contraction->n, shape.columns), 1);
    /* Few channels make short spans, which several panels would each have to find again. */
    bool joins_spans = is_window(contraction, &contraction->a) && shape.loop == PANELS &&
                       contraction->window.channels <= MOST_JOINED_CHANNELS && shape.panels >= 4;
    shape.stages_a = !contraction->a.k_major || is_coded(&contraction->a) ||
                     type_bytes(contraction->a.type) < shape.bytes || joins_spans;

    shape.slice_k = max64(ceil_div(contraction->k, contraction->slices), 1);
    shape.blocks = ceil_div(shape.slice_k, (int64_t)values[BLOCK_K] * shape.terms);
    shape.depth = round_up(ceil_div(shape.slice_k, shape.blocks), shape.k_step);

    int64_t cached_words = shape.loop == SWEEPS ? shape.strips * rows + 2 * (int64_t)values[VECTORS]
                                                : shape.depth / shape.terms;
    /* The next block then arrives at twice the usual pace, and needs room beside this one. */
    shape.streams_b =
        shape.loop == PANELS && !shape.packs_b && shape.strips <= MOST_STREAMING_STRIPS;
    cached_words *= 1 + shape.streams_b;
    int64_t cached_lines = values[BLOCK_KIB] * INT64_C(1024) / (cached_words * shape.bytes);
    int64_t most_panels = min64(max64(cached_lines / shape.columns, 1), shape.panels);
    int64_t most_rows = MOST_SUM_BYTES / (most_panels * shape.columns * shape.bytes);
    if (shape.loop != PANELS)
        most_rows = min64(most_rows, cached_lines);
    else if (shape.blocks == 1)
        most_rows = CLGEMM_MAX_EXTENT;
    shape.tiles_m = round_up(ceil_div(shape.strips, max64(most_rows / rows, 1)), values[SPLIT_M]);

    int64_t others = saturating_mul(shape.tiles_m, contraction->batch * contraction->slices);
    int64_t workers = device->compute_units;
    int64_t multiple = others >= 16 * workers ? 1 : workers / gcd(workers, others);
    if (contraction->groups || phase_count(contraction) > 1) /* their tiles differ in size */
        multiple = workers / gcd(workers, contraction->groups ? 1 : shape.tiles_m);
    shape.tiles_n = min64(round_up(ceil_div(shape.panels, most_panels), multiple), shape.panels);
    return shape;
}

/* Enough pieces for workers to end together, each worth about a packing of B. */
static int pieces_of_a_tile(const struct kernel *kernel, const struct shape *shape,
                            const int *values)
{
    enum { FEWEST_ROWS = 48, PIECES_FOR_A_WORKER = 32 };
    if (shape->blocks > 1 || shape->loop != PANELS)
        return 1;
    int64_t most =
        shape->strips / shape->tiles_m * values[ROWS] / max64(FEWEST_ROWS, shape->group_rows);
    int64_t wanted = PIECES_FOR_A_WORKER * kernel->launch.groups / kernel->tiling.tiles;
    return (int)max64(min64(most, wanted), 1);
}

static void lay_out_scratch(struct blocking *blocking, const struct shape *shape, const int *values)
{
    int64_t rows = ceil_div(shape->strips, shape->tiles_m) * values[ROWS];
    int64_t columns = ceil_div(shape->panels, shape->tiles_n) * shape->columns;
    /* A vector to spare, and an odd number of cache lines, so that neighbours fall into different
     * sets. */
    int64_t line_bytes = ceil_div(shape->depth / shape->terms * shape->bytes, CACHE_LINE) + 1;
    line_bytes = (line_bytes | 1) * CACHE_LINE;
    int64_t waiting_rows = shape->loop != PANELS || shape->blocks > 1 ? rows : values[ROWS];
    blocking->parts_m = (cl_int)shape->tiles_m;
    blocking->parts_n = (cl_int)shape->tiles_n;
    blocking->part_rows = (cl_int)rows;
    blocking->depth = (cl_int)shape->depth;
    blocking->pitch = (cl_int)(line_bytes / shape->bytes);
    int64_t at = line_bytes + (shape->packs_b ? columns * line_bytes : 0);
    blocking->staged_at = (cl_int)at;
    at += shape->loop != PANELS ? round_up(rows * SWEEP_ROWS * shape->bytes, CACHE_LINE)
          : shape->stages_a     ? shape->group_rows * line_bytes
                                : 0;
    blocking->sums_at = (cl_int)at;
    at += round_up(waiting_rows * columns * shape->bytes, CACHE_LINE);
    blocking->worker_bytes = (cl_int)at;
}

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

static double multiply_cycles(const struct device *device, const int *values,
                              const struct shape *shape, enum loop loop)
{
    int rows = values[ROWS], vectors = values[VECTORS];
    double pieces = fmax(1, (double)values[VECTOR_BYTES] / device->vector_bytes);
    bool spills =
        pieces * (rows + 1) * vectors + 1 + (shape->terms == 2) > vector_registers(device);
    return (MULTIPLY_CYCLES + loop_cycles[loop].load * (rows + vectors) / (rows * vectors)) *
           pieces * (spills ? 2.5 : 1);
}

/* The cycles of the largest tile. */
static double tile_cycles(const struct device *device, const struct contraction *contraction,
                          const int *values, const struct shape *shape)
{
    const enum loop loop = shape->loop;
    int64_t panels = ceil_div(shape->panels, shape->tiles_n);
    int64_t columns = min64(panels * shape->columns, contraction->n);
    double rows =
        (double)min64(ceil_div(shape->strips, shape->tiles_m) * values[ROWS],
                      round_up(contraction->m, loop == PANELS ? shape->short_rows : values[ROWS]));
    /* A dot product has a vector to itself, and a step takes as many values of k as it has lanes.
     */
    bool dots = loop == DOT_PRODUCTS;
    double vectors = (double)(dots ? round_up(columns, values[VECTORS]) : panels * values[VECTORS]);
    double steps = (double)ceil_div(shape->slice_k, dots ? shape->lanes : shape->terms);

    double per_step = rows * vectors * multiply_cycles(device, values, shape, loop);
    bool b_along_n = !contraction->b.k_major && !contraction->b.in_panels;
    if (shape->packs_b)
        per_step += vectors * (contraction->b.k_major ? 6 : 2);
    else if (loop == PANELS && !is_packed_already(contraction)) /* each strip converts B anew */
        per_step += vectors * ceil(rows / values[ROWS]);
    if (loop == PANELS && shape->stages_a)
        per_step += 2 * rows;
    if (!dots && b_along_n && contraction->n % shape->columns) /* its edge, by elements */
        per_step += 2.0 * shape->lanes * (loop == SWEEPS ? rows / values[ROWS] : 1);
    if (b_along_n && columns < contraction->n)
        per_step += JUMP_CYCLES * shape->terms;
    double reading = (loop_cycles[loop].a * rows + loop_cycles[loop].b * (double)columns) *
                     (double)shape->slice_k * shape->bytes / 4 / shape->terms;
    double per_block = BLOCK_CYCLES + rows * vectors * loop_cycles[loop].sum;
    double writing = fmin(rows, (double)contraction->m) * (double)columns *
                     (contraction->out.strided ? 6.5 : 1.5);
    return steps * per_step + reading + (double)shape->blocks * per_block + writing;
}

static const char *configure(struct kernel *kernel, const struct device *device,
                             const struct contraction *contraction, const int *values)
{
    static const char *const sources[][CLG_MAX_SOURCES] = {
        {COMMON_SOURCES, "cpu/memory.cl", "cpu/words.cl", "cpu/block.cl", "cpu/pack.cl",
         "cpu/prefetch.cl", "cpu/panels.cl", "cpu/shares.cl", "cpu/cpu.cl"},
        {COMMON_SOURCES, "cpu/memory.cl", "cpu/block.cl", "cpu/dots.cl", "cpu/thin.cl",
         "cpu/shares.cl", "cpu/cpu.cl"},
        {COMMON_SOURCES, "cpu/memory.cl", "cpu/block.cl", "cpu/sweeps.cl", "cpu/thin.cl",
         "cpu/shares.cl", "cpu/cpu.cl"},
    };
    const struct operand *a = &contraction->a, *b = &contraction->b;
    if (!device->is_cpu)
        return "the device is not a CPU";
    if (values[DOTS] && contraction->window.on_b)
        return "dots have no filter gradient over a window";
    if (loop_of(contraction, values) == DOT_PRODUCTS && !a->k_major && a->ld != 1)
        return "dots need A contiguous along k if B is";
    if (values[DOTS] && is_packed_already(contraction))
        return "these weights are read in place without dots";
    struct shape shape = shape_of(device, contraction, values);
    if (shape.tiles_m > shape.strips)
        return "there are too few rows for split_m";
    const char *refusal = clg_tile_kernel(kernel, contraction, shape.tiles_m, shape.tiles_n,
                                          ceil_div(contraction->k, shape.k_step), 1);
    if (refusal)
        return refusal;
    kernel->sources = sources[shape.loop];
    kernel->launch.group_size = 1;
    kernel->launch.groups = min64(kernel->launch.groups, device->compute_units);
    struct blocking blocking = {.pieces = pieces_of_a_tile(kernel, &shape, values),
                                .is_pointwise = clg_is_pointwise(contraction),
                                .streams_b = shape.streams_b};
    lay_out_scratch(&blocking, &shape, values);
    clg_own_arguments(kernel, "cpu/arguments.h", &blocking, sizeof blocking);
    kernel->scratch_bytes = kernel->launch.groups * blocking.worker_bytes + CACHE_LINE;
    kernel->persistent_bytes = kernel->launch.groups * CACHE_LINE; /* counters, left as zeros */
    clg_define_vectors(kernel, contraction, shape.lanes, false);
    clg_define(&kernel->launch, "VECTOR_LANES", shape.lanes);
    clg_define(&kernel->launch, "TERMS", shape.terms);
    clg_define(&kernel->launch, "K_STEP", shape.k_step);
    clg_define(&kernel->launch, "B_STEP_BYTES", bytes_of(b->type, shape.k_step));
    clg_define(&kernel->launch, "SHORT_ROWS", shape.short_rows);
    clg_define(&kernel->launch, "GROUP_ROWS", shape.group_rows);
    clg_define(&kernel->launch, "SWEEP_ROWS", SWEEP_ROWS);
    clg_define(&kernel->launch, "SWEEP_REACH",
               device->vector_bytes == 64 ? CLGEMM_MAX_EXTENT : SHORT_REACH);
    clg_define(&kernel->launch, "STAGES_A", shape.stages_a);
    clg_define(&kernel->launch, "PACKS_B", shape.packs_b);
    /* Workers never end quite together, least of all with large pieces. */
    double rounds = (double)ceil_div(kernel->tiling.tiles, device->compute_units) +
                    (kernel->launch.groups > 1 ? 0.15 / blocking.pieces : 0);
    kernel->launch.microseconds = clg_kernel_microseconds(
        device, contraction, rounds * tile_cycles(device, contraction, values, &shape));
    return NULL;
}

static bool is_native(const struct device *device, const struct contraction *contraction,
                      const int *values)
{
    return values[VECTOR_BYTES] == max64(device->vector_bytes, 16) &&
           (values[ROWS] > 1 || contraction->m == 1);
}

/* A window costs a strip only a few divisions. With one, the 1x1 layers of a network run the
 * program of its other layers, which saves seconds of compiling. */
static bool wants_window(const struct contraction *contraction, const int *values)
{
    return loop_of(contraction, values) == PANELS && contraction->k > MOST_JOINED_CHANNELS;
}

const struct solver clg_cpu_solver =
    {
        .name = "cpu",
        .revision = 1,
        .parameters =
            {
                SPLIT_K_PARAMETER,
                [TURN] = {"turn", SWEPT, VALUES(0, 1), .is_optional = true},
                [DOTS] = {"dots", COMPILED, VALUES(0, 1)},
                [VECTOR_BYTES] = {"vector_bytes", COMPILED, VALUES(16, 32, 64)},
                [ROWS] = {"rows", COMPILED, VALUES(1, 2, 3, 4, 5, 6, 7, 8, 9, 12)},
                [VECTORS] = {"vectors", COMPILED, VALUES(1, 2, 3, 4, 5, 6, 8)},
                [BLOCK_K] = {"block_k", RUN_TIME,
                             VALUES(32, 64, 128, 192, 256, 384, 512, 768, 1024, 2048, 4096)},
                [BLOCK_KIB] = {"block_kib", RUN_TIME,
                               VALUES(16, 32, 64, 128, 256, 384, 512, 768, 1024)},
                [SPLIT_M] = {"split_m", SWEPT, VALUES(1, 2, 3, 4, 6, 8, 12, 16, 32, 64)},
            },
        .presets = presets,
        .preset_count = COUNT_OF(presets),
        .is_native = is_native,
        .solve = clg_solve_product,
        .main_loop =
            &(const struct main_loop){.configure = configure, .wants_window = wants_window},
};
