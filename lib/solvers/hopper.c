/* NVIDIA's sm_90: the copy engine feeds asynchronous tensor cores in persistent work-groups. */
#include "solvers/hopper.h"

#include "common/arguments.h"
#include "solvers/sm_90a.h"

static const struct preset presets[] = {
    /* tile_m, tile_n, stages, ping_pong, lead, band */
    {{128, 256, 4, 0, 3, 16}, GENERAL}, {{256, 128, 4, 0, 3, 4}, SPECIAL},
    {{128, 192, 5, 0, 3, 4}, GENERAL},  {{128, 224, 4, 0, 3, 4}, SPECIAL},
    {{256, 192, 3, 0, 0, 4}, SPECIAL},  {{256, 160, 4, 0, 2, 4}, SPECIAL},
    {{128, 192, 5, 1, 0, 4}, SPECIAL},  {{128, 160, 5, 1, 0, 4}, SPECIAL},
    {{128, 128, 6, 1, 0, 4}, SPECIAL},  {{128, 128, 6, 0, 3, 4}, GENERAL},
    {{128, 160, 5, 0, 3, 4}, SPECIAL},  {{64, 256, 4, 1, 0, 4}, SPECIAL},
    {{256, 64, 5, 0, 3, 4}, SPECIAL},   {{128, 64, 8, 1, 0, 4}, SPECIAL},
    {{128, 64, 8, 0, 0, 4}, SPECIAL},   {{128, 96, 6, 0, 3, 4}, SPECIAL},
    {{64, 128, 8, 0, 0, 4}, GENERAL},   {{64, 128, 6, 1, 0, 2}, SPECIAL},
    {{64, 64, 12, 0, 0, 4}, UNIVERSAL}, {{64, 32, 12, 0, 0, 4}, SPECIAL},
    {{128, 32, 8, 1, 0, 4}, SPECIAL},   {{128, 128, 2, 0, 0, 4}, SPECIAL},
    {{128, 160, 2, 0, 0, 4}, SPECIAL},  {{128, 64, 3, 0, 0, 4}, SPECIAL},
    {{128, 192, 5, 0, 0, 8}, SPECIAL},  {{256, 128, 4, 0, 0, 4}, SPECIAL},
    {{128, 240, 4, 0, 3, 4}, SPECIAL},  {{64, 48, 12, 0, 0, 4}, SPECIAL},
    {{64, 16, 12, 0, 0, 4}, SPECIAL},   {{64, 192, 6, 0, 0, 4}, GENERAL},
    {{128, 144, 6, 0, 3, 4}, SPECIAL},  {{64, 64, 8, 0, 0, 4}, SPECIAL},
    {{64, 64, 8, 1, 0, 4}, SPECIAL},    {{64, 64, 4, 0, 0, 4}, SPECIAL},
};

enum {
    LOCAL_BYTES = 225 << 10, /* and 1 KiB each for the driver and for barriers and staged maps */
    MOST_SUMS = 192,
    SUMS_WITHOUT_TRADING = 96, /* an equal share of the registers holds so many */
    MOST_SLABS = 4,
    MOST_STEPS_IN_A_TURN = 16384, /* the wait for a turn is bounded */
    CACHED_BYTES = 20 << 20,      /* the L2 cache is two halves of 25 MiB that share data */
    WIDE_COLUMNS = 48,            /* for each compute unit */
};

_Static_assert(sizeof(struct box_arguments) + sizeof(struct arguments) <= CLG_MAX_ARGUMENT_BYTES,
               "the arguments do not fit");

static bool takes_byte_floats(const struct device *device, const struct contraction *contraction)
{
    (void)device;
    return contraction->k >= LEAST_K_OF_BYTE_FLOATS;
}

static void choose_stores(struct shape *shape, const struct contraction *contraction, int tile_n)
{
    const int column_bytes = shape->consumers * 4 * 16 * 2;             /* in a slab of each warp */
    const int room = shape->has_narrow_blocks ? 0 : shape->spare_bytes; /* slabs have no gaps */
    shape->stores_vectors = room >= WIDEST_SLAB * column_bytes &&
                            (has_long_epilogue(contraction) || phase_count(contraction) > 1);
    shape->slab_columns =
        shape->stores_vectors ? WIDEST_SLAB : (int)min64(WIDEST_SLAB, tile_n & -tile_n);
    shape->slabs = shape->stores_vectors;
    if (!shape->stores_vectors && type_bytes(contraction->out.type) == 2 && room > 0 &&
        !contraction->out.strided)
        shape->slabs = (int)min64(room / (column_bytes * shape->slab_columns),
                                  MOST_SLABS * WIDEST_SLAB / shape->slab_columns);
    shape->stores_boxes = shape->slabs && !shape->stores_vectors && phase_count(contraction) == 1 &&
                          clg_whole_vectors(contraction, &contraction->out, 8);
}

static struct shape shape_of(const struct contraction *contraction, const int *values)
{
    struct shape shape;
    int tile_m = values[TILE_M], tile_n = values[TILE_N];
    shape.consumers = values[PING_PONG] || tile_m > 64 ? 2 : 1;
    shape.loaders = tile_m + tile_n <= 128 ? 2 : 1;
    int blocks = tile_m / 64 / (values[PING_PONG] ? 1 : shape.consumers);
    shape.promotes =
        contraction->planes > 1 || contraction->whole_numbers || has_byte_floats(contraction);
    shape.take_turns =
        shape.promotes && shape.consumers == 2 && !values[PING_PONG] && !values[LEAD];
    shape.sums = (blocks + shape.promotes) * tile_n / 2;
    shape.a_bytes = tile_m * BOX_ROW_BYTES;
    shape.b_bytes =
        (int)round_up(tile_n, contraction->b.k_major ? 1 : block_lines(tile_n)) * BOX_ROW_BYTES;
    const struct window *window = &contraction->window;
    shape.box = clg_choose_box(contraction, window->on_b ? STEP_PIXELS : tile_m);
    shape.has_narrow_blocks = clg_block_columns(contraction) < 64;
    int64_t depth = window->on_b ? STEP_PIXELS : window->rank ? window->channels : contraction->k;
    int64_t tap_bytes = depth * type_bytes(contraction->a.type);
    /* Rows that end in zeros load slowly, so a few half steps beat a last one that is half full. */
    bool has_half_steps = tap_bytes % BOX_ROW_BYTES == 64 && tap_bytes < 3 * (int64_t)BOX_ROW_BYTES;
    shape.slices = tap_bytes <= 32 ? 1 : tap_bytes <= 64 || has_half_steps ? 2 : 4;
    shape.steps_per_tap = ceil_div(tap_bytes, (int64_t)SLICE_BYTES * shape.slices);
    shape.has_short_step = tap_bytes % (shape.steps_per_tap > 1 ? SLICE_BYTES * shape.slices : 16);
    shape.spare_bytes =
        LOCAL_BYTES - values[STAGES] * contraction->planes * (shape.a_bytes + shape.b_bytes);
    choose_stores(&shape, contraction, tile_n);
    return shape;
}

static void define_shape(struct kernel *kernel, const struct shape *shape)
{
    clg_define(&kernel->launch, "CONSUMERS", shape->consumers);
    clg_define(&kernel->launch, "TRADES_REGISTERS",
               shape->consumers == 2 && shape->sums > SUMS_WITHOUT_TRADING);
    clg_define(&kernel->launch, "PROMOTES", shape->promotes);
    clg_define(&kernel->launch, "TAKE_TURNS", shape->take_turns);
    clg_define(&kernel->launch, "A_BYTES", shape->a_bytes);
    clg_define(&kernel->launch, "B_BYTES", shape->b_bytes);
    clg_define(&kernel->launch, "SLICES", shape->slices);
    clg_define(&kernel->launch, "SLAB_COLUMNS", shape->slab_columns);
    clg_define(&kernel->launch, "SLABS", shape->slabs);
    clg_define(&kernel->launch, "STORES_BOXES", shape->stores_boxes);
    clg_define(&kernel->launch, "NARROW_BLOCKS", shape->has_narrow_blocks);
    clg_define(&kernel->launch, "LOADERS", shape->loaders);
    clg_define(&kernel->launch, "MAP_ENTRIES", MAP_ENTRIES);
}

/* Of all that goes into a tensor map besides its address. */
static uint64_t fingerprint_of(const struct box_arguments *box,
                               const struct contraction *contraction, int tile_n)
{
    const int64_t formats[] = {contraction->a.type, contraction->out.type, block_lines(tile_n)};
    return hash_bytes(hash_bytes(HASH_START, formats, sizeof formats), box, sizeof *box);
}

/* A short k fits the ring, so a work-group that keeps to one column of tiles loads B only once.
 * Besides the traffic, that saves all of them from queueing for the few lines of a small B. */
static bool can_keep_b(const struct device *device, const struct contraction *contraction,
                       int64_t tiles_m, int64_t tiles_n, int64_t steps, int stages)
{
    if (steps > stages || contraction->window.on_b || contraction->groups ||
        phase_count(contraction) > 1 || contraction->slices > 1 || contraction->joined_slices > 1 ||
        !clg_is_shared(contraction, &contraction->b) || tiles_n > device->compute_units)
        return false;
    const int64_t rows = saturating_mul(tiles_m, contraction->batch);
    const int64_t rounds = ceil_div(rows, device->compute_units / tiles_n);
    return rounds > 1 && rounds == ceil_div(saturating_mul(rows, tiles_n), device->compute_units);
}

static const char *obstacle(const struct device *device, const struct contraction *contraction)
{
    if (device->compute_capability != 90)
        return "it needs an NVIDIA GPU of compute capability 9.0";
    if (contraction->a.type == CLGEMM_F64)
        return "it has no f64";
    return tensor_core_obstacle(contraction);
}

static const char *configure(struct kernel *kernel, const struct device *device,
                             const struct contraction *contraction, const int *values)
{
#define SOURCES(steps, stores)                                                                     \
    {                                                                                              \
        COMMON_SOURCES, "common/join.cl", "isa/ptx.cl", "isa/sm_90a.cl", "isa/wgmma.cl",           \
            "isa/tensor_map.cl", "hopper/load.cl", steps, "hopper/store.cl", stores,               \
            "hopper/hopper.cl"                                                                     \
    }
    static const char *const sources[2][2][CLG_MAX_SOURCES] = {
        {SOURCES("hopper/chained.cl", "hopper/pairs.cl"),
         SOURCES("hopper/chained.cl", "hopper/vectors.cl")},
        {SOURCES("hopper/promoted.cl", "hopper/pairs.cl"),
         SOURCES("hopper/promoted.cl", "hopper/vectors.cl")},
    };
    const struct window *window = &contraction->window;
    if (window->on_b && values[TILE_N] % 64)
        return "a filter gradient needs a tile_n that is a multiple of 64";
    const char *refusal = tensor_core_refusal(contraction, false);
    if (refusal)
        return refusal;
    if (has_byte_floats(contraction) && !takes_byte_floats(device, contraction))
        return "8-bit floats need pack_a and pack_b unless k is long";
    struct shape shape = shape_of(contraction, values);
    if (shape.sums > MOST_SUMS)
        return "the tile needs too many registers";
    if (values[LEAD] &&
        (values[PING_PONG] || shape.consumers < 2 || values[LEAD] >= values[STAGES]))
        return "a lead needs two consumers that share a tile, and more stages than that";
    if (shape.spare_bytes < 0)
        return "the device has too little local memory";

    struct box_arguments own = {0}, *box = &own;
    double lines = (double)contraction->batch * (double)contraction->n;
    box->output_passes =
        lines * (double)contraction->m * type_bytes(contraction->out.type) > CACHED_BYTES;
    box->b_passes = !window->rank && contraction->m <= values[TILE_M] &&
                    (contraction->batch == 1 || contraction->b.batch_stride[0]) &&
                    lines * (double)contraction->k * type_bytes(contraction->b.type) > CACHED_BYTES;
    box->steps_per_tap = clg_divisor(shape.steps_per_tap);
    const int64_t tiles_m =
        window->on_b ? ceil_div(contraction->m, values[TILE_M]) : shape.box.count;
    const int64_t tiles_n = ceil_div(contraction->n, tile_columns(contraction, values[TILE_N]));
    const int64_t steps = window->on_b
                              ? shape.box.count
                              : (window->rank ? tap_count(window) : 1) * shape.steps_per_tap;
    box->keeps_b = shape.keeps_b =
        can_keep_b(device, contraction, tiles_m, tiles_n, steps, values[STAGES]);
    refusal = clg_tile_kernel(kernel, contraction, tiles_m, tiles_n, steps,
                              shape.keeps_b ? 1 : values[BAND]);
    if (!refusal)
        refusal = clg_join_slices(kernel, device, contraction,
                                  (struct join_tile){values[TILE_M], values[TILE_N], 1});
    if (!refusal)
        refusal = clg_shape_tensors(box, contraction, &shape.box, values[TILE_M], values[TILE_N],
                                    SLICE_BYTES * shape.slices,
                                    shape.stores_boxes ? shape.slab_columns : 0);
    if (refusal)
        return refusal;
    if (values[PING_PONG] &&
        (kernel->join.whole_tiles ? kernel->tiling.steps : kernel->tiling.slice_steps) >
            MOST_STEPS_IN_A_TURN)
        return clg_needs_slices;

    kernel->sources = sources[shape.promotes][shape.stores_vectors];
    kernel->launch.variant.rewrite = clg_uncover_sm_90a;
    kernel->persistent_bytes = JOIN_COUNTERS * JOIN_COUNTER_BYTES + MAP_CACHE_BYTES;
    if (kernel->launch.is_described)
        box->fingerprint = fingerprint_of(box, contraction, values[TILE_N]);
    clg_own_arguments(kernel, "hopper/arguments.h", box, sizeof *box);
    /* The fewest groups that need no more rounds, so that all end together. Only the device knows
     * how many tiles the groups of rows make. */
    int64_t rounds = ceil_div(kernel->launch.groups, device->compute_units);
    kernel->launch.groups =
        contraction->groups || (kernel->join.whole_tiles && contraction->joined_slices > 1)
            ? min64(kernel->launch.groups, device->compute_units)
            : round_up(ceil_div(kernel->launch.groups, rounds), shape.keeps_b ? tiles_n : 1);
    kernel->launch.group_size = 128 * (int64_t)(1 + shape.consumers);
    clg_define_vectors(kernel, contraction,
                       shape.stores_vectors ? (int)max64(widest_vector(contraction), 2) : 2, true);
    define_products(kernel, contraction);
    define_shape(kernel, &shape);
    kernel->launch.microseconds =
        clg_hopper_microseconds(kernel, device, contraction, values, &shape);
    return NULL;
}

/* With few rows, only the columns fill the device. Many have no use for the smallest tile, and few
 * none for the largest. */
static bool is_native(const struct device *device, const struct contraction *contraction,
                      const int *values)
{
    bool is_wide = contraction->n >= (int64_t)WIDE_COLUMNS * device->compute_units;
    return is_wide ? values[TILE_N] > 64 : values[TILE_N] < 256;
}

const struct solver clg_hopper_solver =
    {
        .name = "hopper",
        .revision = 1,
        .parameters =
            {
                SPLIT_K_PARAMETER,
                PACK_PARAMETERS,
                FUSED_PARAMETER,
                [TILE_M] = {"tile_m", COMPILED, VALUES(64, 128, 256)},
                [TILE_N] = {"tile_n", COMPILED,
                            VALUES(16, 32, 48, 64, 80, 96, 112, 128, 144, 160, 176, 192, 208, 224,
                                   240, 256)},
                [STAGES] = {"stages", COMPILED, VALUES(2, 3, 4, 5, 6, 8, 12)},
                [PING_PONG] = {"ping_pong", COMPILED, VALUES(0, 1)},
                [LEAD] = {"lead", COMPILED, VALUES(0, 1, 2, 3, 4)},
                [BAND] = {"band", RUN_TIME, VALUES(1, 2, 4, 8, 16, 32)},
            },
        .presets = presets,
        .preset_count = COUNT_OF(presets),
        .probe = TENSOR_CORE_PROBE,
        .obstacle = obstacle,
        .is_native = is_native,
        .costs = &clg_hopper_costs,
        .solve = clg_solve_product,
        .main_loop = &(const struct main_loop){.configure = configure,
                                               .takes_byte_floats = takes_byte_floats},
};
