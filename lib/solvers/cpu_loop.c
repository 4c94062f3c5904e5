#include "solvers/cpu_loop.h"

#include "cpu/arguments.h"

#include <math.h>
#include <string.h>

enum { CACHE_LINE = 64, MOST_SUM_BYTES = 2 << 20, MOST_SLICE_BYTES = 256 << 20 };
enum { MOST_JOINED_CHANNELS = 16, GATHERED_STRIPS = 4, MOST_STREAMING_STRIPS = 4 };
/* The rows of B that a sweep reads at a time. A core does not keep up with twice as many streams.
 * With small caches and few sums to store, half as many are quicker still. */
enum { SWEEP_ROWS = 16, FEW_SWEPT_ROWS = 4 };
/* The columns that a sweep prefetches ahead. A whole sweep ahead overflows a small cache. */
enum { SHORT_REACH = 256 };

/* See cl/cpu/words.cl. */
static int terms_in_a_word(const struct device *device, const struct contraction *contraction,
                           const struct cpu_design *design)
{
    if (design->micro_kernel != ANY_VECTORS)
        return 4 / type_bytes(contraction->a.type);
    if (design->loop != PANELS || contraction->b.in_panels || sum_type(contraction) != CLGEMM_I32 ||
        contraction->a.type == CLGEMM_I32)
        return 1;
    return device->has_vnni && contraction->b.type == CLGEMM_I8 && !contraction->b.zero.spread ? 4
                                                                                               : 2;
}

static void shape_register_tile(struct cpu_shape *shape, const struct device *device,
                                const struct contraction *contraction,
                                const struct cpu_design *design)
{
    int rows = design->rows;
    shape->bytes = type_bytes(sum_type(contraction));
    shape->lanes = design->vector_bytes / shape->bytes;
    shape->columns = design->vectors * shape->lanes;
    shape->terms = terms_in_a_word(device, contraction, design);
    shape->k_step = is_packed(contraction->b.type) ? 32 : shape->lanes * shape->terms;
    shape->short_rows = (int)ceil_div(rows, design->micro_kernel == AMX_TILES ? 2 : 3);
    /* Fewer than eight sums wait for each other, and are not worth their code. */
    shape->narrow_vectors = design->loop == PANELS && rows * (design->vectors / 2) >= 8
                                ? design->vectors / 2
                                : design->vectors;
    /* With the widest vectors, common numbers of channels leave just one of four empty. */
    shape->trimmed_vectors = design->vectors - (shape->narrow_vectors == 2 &&
                                                design->vectors == 4 && shape->lanes == 16);
    shape->strips = max64(ceil_div(contraction->m, rows), 1);
    shape->panels = max64(ceil_div(contraction->n, shape->columns), 1);
    /* Few channels make short spans, which several panels would each have to find again. */
    bool joins_spans = is_window(contraction, &contraction->a) && design->loop == PANELS &&
                       contraction->window.channels <= MOST_JOINED_CHANNELS && shape->panels >= 2;
    shape->stages_a = !contraction->a.k_major || is_coded(&contraction->a) ||
                      type_bytes(contraction->a.type) < shape->bytes || joins_spans;
    shape->gathers_a = shape->stages_a && is_window(contraction, &contraction->a) &&
                       contraction->a.type == sum_type(contraction) && !is_coded(&contraction->a);
    /* Finding a tap takes as long as copying it for a strip. */
    shape->group_rows = stages_squares(contraction)
                            ? rows * shape->lanes / (int)gcd(rows, shape->lanes)
                        : shape->gathers_a ? GATHERED_STRIPS * rows
                                           : rows;
}

/* The groups and phases of a convolution share cache lines and pages. If their filters are small
 * enough to pack often, they take turns on so many rows. Else 0. */
static int64_t interleaved_rows(const struct contraction *contraction,
                                const struct cpu_shape *shape)
{
    enum { LARGEST_FILTER = 64 << 10, CACHED_BYTES = 256 << 10, FEWEST_ROWS = 96 };
    const struct operand *a = &contraction->a, *out = &contraction->out;
    const struct window *window = &contraction->window;
    if (!is_window(contraction, a) || contraction->batch * phase_count(contraction) == 1 ||
        contraction->slices > 1 || contraction->n * contraction->k > LARGEST_FILTER / shape->bytes)
        return 0;
    int64_t pixels = min64(window->stride[0] * window->stride[1], tap_count(window));
    int64_t row_bytes = saturating_add(bytes_of(a->type, saturating_mul(a->ld, pixels)),
                                       bytes_of(out->type, out->ld * phase_count(contraction)));
    return max64(CACHED_BYTES / row_bytes, FEWEST_ROWS);
}

static void shape_tiles(struct cpu_shape *shape, const struct contraction *contraction,
                        const struct cpu_design *design)
{
    const int rows = design->rows;
    int64_t cached_words = design->loop == SWEEPS
                               ? shape->strips * rows + 2 * (int64_t)design->vectors
                               : shape->depth / shape->terms;
    /* The next block then arrives at twice the usual pace, and needs room beside this one. */
    shape->streams_b =
        design->loop == PANELS && !shape->packs_b && shape->strips <= MOST_STREAMING_STRIPS;
    cached_words *= 1 + shape->streams_b;
    int64_t cached_lines = design->block_kib * INT64_C(1024) / (cached_words * shape->bytes);
    int64_t most_panels = min64(max64(cached_lines / shape->columns, 1), shape->panels);
    int64_t most_rows = MOST_SUM_BYTES / (most_panels * shape->columns * shape->bytes);
    if (design->loop != PANELS)
        most_rows = min64(most_rows, cached_lines);
    else if (shape->blocks == 1 && contraction->slices == 1)
        most_rows = CLGEMM_MAX_EXTENT;
    shape->interleaves = interleaved_rows(contraction, shape) > 0;
    if (shape->interleaves)
        most_rows = min64(most_rows, interleaved_rows(contraction, shape));
    shape->tiles_m = round_up(ceil_div(shape->strips, max64(most_rows / rows, 1)), design->split_m);

    int64_t others = saturating_mul(shape->tiles_m, contraction->batch * contraction->slices);
    int64_t workers = shape->workers;
    int64_t multiple = others >= 16 * workers ? 1 : workers / gcd(workers, others);
    if (!shape->interleaves &&
        (contraction->groups || phase_count(contraction) > 1)) /* their tiles differ in size */
        multiple = workers / gcd(workers, contraction->groups ? 1 : shape->tiles_m);
    if (contraction->triangles.out || contraction->triangles.b) /* see balanced_column() */
        multiple *= 2;
    shape->tiles_n = min64(round_up(ceil_div(shape->panels, most_panels), multiple), shape->panels);
}

/* A worker takes some microseconds to start, so it must have as much to do. Few rows count as more,
 * since they wait for memory. */
static int64_t useful_workers(const struct device *device, const struct contraction *contraction,
                              const struct cpu_design *design, const struct cpu_shape *shape)
{
    enum { FEWEST_ROWS = 16, LEAST_VECTOR_PRODUCTS = 16 << 10, AMX_SPEEDUP = 2 };
    double products = (double)max64(contraction->m, FEWEST_ROWS) *
                      (double)(shape->panels * design->vectors) *
                      (double)ceil_div(contraction->k + shape->lanes, shape->terms) *
                      (double)(contraction->batch * phase_count(contraction));
    double share = LEAST_VECTOR_PRODUCTS * (design->micro_kernel == AMX_TILES ? AMX_SPEEDUP : 1);
    return (int64_t)fmax(1, fmin(products / share, device->compute_units));
}

/* All tiles must have the same blocks of k. */
static bool has_even_blocks(const struct contraction *contraction, const struct cpu_design *design)
{
    return design->loop == PANELS && !contraction->groups && phase_count(contraction) == 1;
}

/* Not where staging is a mere copy, nor a window, which would grow by its taps. */
static bool can_share_a(const struct contraction *contraction, const struct cpu_shape *shape,
                        const struct cpu_design *design)
{
    return has_even_blocks(contraction, design) && shape->stages_a &&
           !is_window(contraction, &contraction->a) &&
           (design->micro_kernel == ANY_VECTORS || !contraction->a.k_major);
}

static bool can_share_b(const struct contraction *contraction, const struct cpu_design *design)
{
    return has_even_blocks(contraction, design) && design->packs_b;
}

static struct cpu_shape shape_of(const struct device *device, const struct contraction *contraction,
                                 const struct cpu_design *design)
{
    struct cpu_shape shape = {.packs_b = design->packs_b};
    shape_register_tile(&shape, device, contraction, design);
    shape.slice_k = max64(ceil_div(contraction->k, contraction->slices), 1);
    shape.blocks = ceil_div(shape.slice_k, (int64_t)design->block_k * shape.terms);
    shape.workers = useful_workers(device, contraction, design, &shape);
    /* A tile of one block has finer pieces, which many workers need more than a second block. */
    if (shape.blocks == 2 && shape.workers > FEW_WORKERS && contraction->slices == 1 &&
        design->loop == PANELS)
        shape.blocks = 1;
    shape.depth = round_up(ceil_div(shape.slice_k, shape.blocks), shape.k_step);
    shape_tiles(&shape, contraction, design);
    shape.shares_a =
        design->shares && shape.tiles_n > 1 && can_share_a(contraction, &shape, design);
    shape.shares_b = design->shares && shape.tiles_m > 1 && can_share_b(contraction, design);
    return shape;
}

/* Enough pieces for workers to end together, each worth far more than it takes to start one. */
static int pieces_of_a_tile(const struct kernel *kernel, const struct cpu_shape *shape,
                            const struct cpu_design *design)
{
    enum { FEWEST_ROWS = 24, REPACKING_ROWS = 240 };
    enum { PIECES_FOR_A_WORKER = 64, LEAST_VECTOR_PRODUCTS = 12 << 10 };
    if (design->loop != PANELS || kernel->tiling.slices.value > 1 ||
        (shape->blocks > 1 && design->micro_kernel == AMX_TILES))
        return 1;
    /* Whoever takes another's piece packs its B, and with several blocks so does every run. Among
     * many workers that is worth it sooner, since some always start late or share their core. */
    const bool packs = shape->packs_b;
    int64_t rows = packs && !shape->shares_b && shape->blocks > 1  ? REPACKING_ROWS
                   : packs && kernel->launch.groups <= FEW_WORKERS ? 2 * FEWEST_ROWS
                                                                   : FEWEST_ROWS;
    int64_t row_products =
        ceil_div(shape->panels, shape->tiles_n) * design->vectors * (shape->depth / shape->terms);
    rows = max64(rows, LEAST_VECTOR_PRODUCTS / row_products);
    int64_t most =
        shape->strips / shape->tiles_m * design->rows / round_up(rows, shape->group_rows);
    int64_t wanted = (PIECES_FOR_A_WORKER >> packs) * kernel->launch.groups / kernel->tiling.tiles;
    return (int)max64(min64(most, wanted), 1);
}

static int64_t window_bytes(const struct contraction *contraction)
{
    const struct window *window = &contraction->window;
    int64_t pixels = window->images * window->input[0] * window->input[1] * window->input[2];
    return bytes_of((window->on_b ? contraction->b : contraction->a).type,
                    span(pixels, window->input_pitch[0], window->channels));
}

/* In one block of a strip. */
static int64_t most_spans(const struct contraction *contraction, const struct cpu_shape *shape)
{
    const struct window *window = &contraction->window;
    return is_window(contraction, &contraction->a) && !shape->stages_a
               ? shape->depth / max64(window->channels, 1) + 2
               : 1;
}

static struct blocking blocking_of(const struct contraction *contraction,
                                   const struct cpu_shape *shape, const struct cpu_design *design)
{
    int64_t rows = ceil_div(shape->strips, shape->tiles_m) * design->rows;
    int64_t columns = ceil_div(shape->panels, shape->tiles_n) * shape->columns;
    /* A vector to spare, and an odd number of cache lines, so that neighbours fall into different
     * sets. */
    int64_t line_bytes = ceil_div(shape->depth / shape->terms * shape->bytes, CACHE_LINE) + 1;
    line_bytes = (line_bytes | 1) * CACHE_LINE;
    int64_t staged_bytes = design->loop != PANELS ? rows * SWEPT_PIXELS * shape->bytes
                           : shape->stages_a      ? shape->group_rows * line_bytes
                                                  : 0;
    int64_t span_bytes = /* and what the last one's vector spills */
        (most_spans(contraction, shape) + 1) * (design->rows + 1) * (int64_t)sizeof(cl_long);
    if (contraction->window.on_b)
        staged_bytes = max64(
            staged_bytes, GATHERED_PIXELS * (bytes_of(contraction->b.type, columns) + CACHE_LINE));
    int64_t slice_bytes = round_up(rows * columns * shape->bytes, CACHE_LINE);
    int64_t sum_bytes = contraction->slices > 1 ? 0
                        : design->loop != PANELS || shape->blocks > 1
                            ? slice_bytes
                            : round_up(design->rows * columns * shape->bytes, CACHE_LINE);
    int64_t staged_at = line_bytes + (shape->packs_b ? columns * line_bytes : 0);
    int64_t spans_at = staged_at + round_up(staged_bytes, CACHE_LINE);
    int64_t sums_at = spans_at + round_up(span_bytes, CACHE_LINE);
    int64_t strip_parts = ceil_div(shape->depth, max64(design->strip_k, 1) * shape->terms);
    return (struct blocking){
        .window_bytes = window_bytes(contraction),
        .slice_bytes = contraction->slices > 1 ? (cl_int)slice_bytes : 0,
        .strip_depth = (cl_int)round_up(ceil_div(shape->depth, strip_parts), shape->k_step),
        .parts_m = (cl_int)shape->tiles_m,
        .parts_n = (cl_int)shape->tiles_n,
        .part_rows = (cl_int)rows,
        .pieces = (unsigned char)shape->pieces,
        /* Another worker would have to pack their B, which one piece is not worth. */
        .spared = shape->pieces > 1 && shape->blocks == 1 && shape->packs_b && !shape->shares_b &&
                  shape->tiles > shape->tiles_m,
        .depth = (cl_int)shape->depth,
        .pitch = (cl_int)(line_bytes / shape->bytes),
        .staged_at = (cl_int)staged_at,
        .spans_at = (cl_int)spans_at,
        .sums_at = (cl_int)sums_at,
        .worker_bytes = (cl_int)(sums_at + sum_bytes),
        .is_pointwise = clg_is_pointwise(contraction),
        .interleaved =
            shape->interleaves ? (cl_int)(contraction->batch * phase_count(contraction)) : 1,
        .streams_b = shape->streams_b,
    };
}

/* See cl/cpu/shared_packing.cl. Returns the bytes that are shared, or -1 for too many jobs. */
static int64_t plan_sharing(struct blocking *blocking, const struct contraction *contraction,
                            const struct cpu_shape *shape)
{
    enum { JOBS_FOR_A_WORKER = 4, MOST_JOB_LINES = 192 };
    const int64_t blocks = saturating_mul(shape->blocks, contraction->batch);
    const int64_t wanted = ceil_div(JOBS_FOR_A_WORKER * shape->workers, blocks);
    const int64_t rows =
        round_up(min64(ceil_div(contraction->m, wanted), MOST_JOB_LINES), shape->group_rows);
    const int64_t columns =
        round_up(min64(ceil_div(contraction->n, wanted), MOST_JOB_LINES), shape->columns);
    const int64_t a_jobs = shape->shares_a ? ceil_div(contraction->m, rows) : 0;
    const int64_t b_jobs = shape->shares_b ? ceil_div(contraction->n, columns) : 0;
    if (saturating_mul(blocks, a_jobs + b_jobs) > CLGEMM_MAX_EXTENT / 2)
        return -1;
    blocking->job_rows = a_jobs ? (cl_ushort)rows : 0;
    blocking->job_columns = b_jobs ? (cl_ushort)columns : 0;
    /* The last strip may reach past the last row. */
    return (blocks * (a_jobs * rows + b_jobs * columns) + shape->group_rows) * blocking->pitch *
           shape->bytes;
}

#define LOOP_SOURCES(...)                                                                          \
    {                                                                                              \
        COMMON_SOURCES, "cpu/memory.cl", "cpu/block.cl", "cpu/shares.cl", __VA_ARGS__,             \
            "cpu/slices.cl", "cpu/cpu.cl"                                                          \
    }
#define PANEL_SOURCES(words, ...)                                                                  \
    "cpu/words.cl", "cpu/window.cl", "cpu/prepared.cl", words, "cpu/transpose.cl",                 \
        "cpu/squares.cl", "cpu/pack.cl", "cpu/prefetch.cl", "cpu/shared_packing.cl",               \
        "cpu/waiting.cl", __VA_ARGS__, "cpu/panels.cl"

static const char *const *sources_of(const struct cpu_design *design)
{
    static const char *const thin[][CLG_MAX_SOURCES] = {
        [DOT_PRODUCTS] = LOOP_SOURCES("cpu/dots.cl", "cpu/thin.cl"),
        [SWEEPS] = LOOP_SOURCES("cpu/sweeps.cl", "cpu/thin.cl"),
    };
    static const char *const panels[][CLG_MAX_SOURCES] = {
        [ANY_VECTORS] =
            LOOP_SOURCES(PANEL_SOURCES("cpu/decoded.cl", "cpu/spans.cl", "cpu/vector_tile.cl")),
        [BF16_VECTORS] = LOOP_SOURCES(
            "isa/x86_matrix.cl", PANEL_SOURCES("cpu/raw.cl", "cpu/spans.cl", "cpu/vector_tile.cl")),
        [AMX_TILES] =
            LOOP_SOURCES("isa/x86_matrix.cl", PANEL_SOURCES("cpu/raw.cl", "cpu/amx_tile.cl")),
    };
    static const char *const bf16_dots[CLG_MAX_SOURCES] =
        LOOP_SOURCES("isa/x86_matrix.cl", "cpu/dots.cl", "cpu/thin.cl");
    if (design->loop == DOT_PRODUCTS && design->micro_kernel == BF16_VECTORS)
        return bf16_dots;
    return design->loop == PANELS ? panels[design->micro_kernel] : thin[design->loop];
}

/* AMD's cores with 512-bit vectors have the caches and prefetchers of its earlier ones. */
static bool is_like_xeon(const struct device *device)
{
    return device->vector_bytes == 64 && !strstr(device->vendor, "AMD");
}

static void define_loop(struct launch *launch, const struct device *device,
                        const struct contraction *contraction, const struct cpu_shape *shape,
                        const struct cpu_design *design)
{
    bool is_raw = design->micro_kernel != ANY_VECTORS;
    clg_define(launch, "VECTOR_LANES", shape->lanes);
    clg_define(launch, "TERMS", shape->terms);
    clg_define(launch, "K_STEP", shape->k_step);
    clg_define(launch, "B_STEP_BYTES", bytes_of(contraction->b.type, shape->k_step));
    clg_define(launch, "SHORT_ROWS", shape->short_rows);
    clg_define(launch, "NARROW_VECTORS", shape->narrow_vectors);
    clg_define(launch, "TRIMMED_VECTORS", shape->trimmed_vectors);
    clg_define(launch, "GROUP_ROWS", shape->group_rows);
    clg_define(launch, "SWEEP_ROWS",
               contraction->window.on_b
                   ? SWEPT_PIXELS
                   : SWEEP_ROWS >> (!is_like_xeon(device) && design->rows <= FEW_SWEPT_ROWS));
    clg_define(launch, "SWEEP_REACH", is_like_xeon(device) ? CLGEMM_MAX_EXTENT : SHORT_REACH);
    clg_define(launch, "STAGES_A", shape->stages_a);
    clg_define(launch, "GATHERS_A", shape->gathers_a);
    clg_define(launch, "PACKS_B", shape->packs_b);
    clg_define(launch, "SHARES_A", can_share_a(contraction, shape, design));
    clg_define(launch, "SHARES_B", can_share_b(contraction, design));
    clg_define(launch, "RAW_WORDS", is_raw);
    clg_define(launch, "BF16_WORDS", is_raw && contraction->a.type == CLGEMM_BF16);
    clg_define(launch, "B_IS_SIGNED", shape->terms == 4 && contraction->b.type == CLGEMM_I8);
    clg_define(launch, "IS_AMX", design->micro_kernel == AMX_TILES);
    clg_define(launch, "STAND_INS", is_raw && device->has_stand_ins);
}

const char *clg_configure_cpu_loop(struct kernel *kernel, const struct device *device,
                                   const struct contraction *contraction,
                                   const struct cpu_design *design)
{
    if (contraction->slices > 1 && (contraction->groups || phase_count(contraction) > 1))
        return "split_k needs products of one size";
    if (design->shares && (contraction->slices > 1 || !has_even_blocks(contraction, design)))
        return "share needs panels, products of one size, and no split_k";
    struct cpu_shape shape = shape_of(device, contraction, design);
    if (shape.tiles_m > shape.strips)
        return "there are too few rows for split_m";
    if (design->shares && !shape.shares_a && !shape.shares_b)
        return "no packing is repeated that could be shared";
    /* With a tile each, neighbours get the same columns, so they help each other without packing.
     */
    int64_t band = shape.tiles_m * shape.tiles_n <= shape.workers ? shape.tiles_m : 1;
    if (has_triangles(contraction)) /* whole columns of tiles make equal shares */
        band = shape.tiles_m;
    const char *refusal =
        clg_tile_kernel(kernel, contraction, shape.tiles_m, shape.tiles_n,
                        ceil_div(contraction->k, shape.k_step), contraction->groups ? 1 : band);
    if (refusal)
        return refusal;
    struct launch *launch = &kernel->launch;
    int64_t tiles = shape.tiles = kernel->tiling.tiles;
    kernel->sources = sources_of(design);
    launch->group_size = 1;
    launch->groups = min64(tiles, shape.workers);
    shape.pieces = pieces_of_a_tile(kernel, &shape, design);
    struct blocking blocking = blocking_of(contraction, &shape, design);
    if (tiles * blocking.slice_bytes > MOST_SLICE_BYTES)
        return "the output is too large for split_k";
    const int64_t common_bytes = design->shares ? plan_sharing(&blocking, contraction, &shape)
                                                : tiles * blocking.slice_bytes;
    if (common_bytes < 0)
        return "the operands are too large to share";
    blocking.common_at = launch->groups * blocking.worker_bytes;
    clg_own_arguments(kernel, "cpu/arguments.h", &blocking, sizeof blocking);
    kernel->scratch_bytes = blocking.common_at + common_bytes + CACHE_LINE;
    /* Counters, which it leaves as zeros. */
    kernel->persistent_bytes =
        launch->groups * CACHE_LINE + (contraction->slices > 1 ? tiles * (int)sizeof(cl_int) : 0);
    clg_define_vectors(kernel, contraction, shape.lanes, false);
    define_loop(launch, device, contraction, &shape, design);
    launch->microseconds = clg_cpu_microseconds(device, contraction, design, &shape);
    return NULL;
}

bool clg_cpu_wants_window(const struct contraction *contraction)
{
    return contraction->k > MOST_JOINED_CHANNELS;
}
