/* The matrix units of NVIDIA's, AMD's and Intel's GPUs: one main loop, and a filling for each. */
#include "solvers/matrix_unit.h"
#include "solvers/tensor_cores.h"

#include <math.h>

enum { TILE_M = FIRST_OWN_PARAMETER, TILE_N, STEP_BYTES, WARP_M, WARP_N, STAGES, BAND };

static const struct preset presets[] = {
    /* tile_m, tile_n, step_bytes, warp_m, warp_n, stages, band */
    {{128, 64, 64, 64, 32, 3, 8}, GENERAL}, /* the probe's; it and the next four leave some of 48
                                               KiB */
    {{64, 128, 64, 32, 64, 3, 8}, SPECIAL},   {{128, 128, 64, 64, 64, 2, 8}, SPECIAL},
    {{64, 64, 64, 32, 32, 4, 8}, UNIVERSAL},  {{64, 64, 128, 32, 32, 2, 8}, SPECIAL},
    {{128, 128, 64, 64, 64, 3, 8}, SPECIAL},  {{128, 128, 128, 64, 64, 3, 8}, SPECIAL},
    {{128, 256, 128, 64, 64, 3, 8}, SPECIAL}, {{256, 128, 128, 64, 64, 3, 8}, SPECIAL},
    {{128, 256, 64, 64, 64, 4, 8}, SPECIAL},  {{128, 128, 64, 64, 32, 3, 8}, SPECIAL},
    {{128, 128, 128, 64, 32, 3, 8}, SPECIAL}, {{128, 64, 128, 32, 32, 3, 8}, SPECIAL},
    {{128, 64, 64, 64, 32, 4, 8}, SPECIAL},   {{64, 128, 64, 32, 64, 4, 8}, SPECIAL},
    {{64, 64, 128, 32, 32, 3, 8}, SPECIAL},   {{128, 32, 64, 32, 32, 4, 8}, SPECIAL},
    {{32, 64, 128, 16, 32, 4, 8}, SPECIAL},   {{32, 32, 128, 16, 16, 6, 8}, SPECIAL},
    {{16, 16, 128, 16, 16, 2, 8}, SPECIAL},   {{32, 32, 128, 16, 16, 2, 8}, SPECIAL},
    {{32, 32, 128, 16, 32, 3, 8}, SPECIAL},   {{48, 48, 128, 16, 48, 3, 8}, SPECIAL},
    {{64, 32, 128, 16, 32, 2, 8}, SPECIAL},   {{64, 80, 128, 16, 80, 3, 8}, SPECIAL},
    {{64, 80, 64, 16, 80, 2, 8}, SPECIAL},    {{96, 96, 128, 48, 32, 4, 8}, SPECIAL},
    {{96, 96, 128, 16, 48, 4, 8}, SPECIAL},   {{64, 64, 128, 16, 32, 3, 8}, SPECIAL},
    {{128, 128, 128, 32, 64, 4, 8}, SPECIAL}, {{16, 32, 128, 16, 16, 4, 8}, SPECIAL},
    {{16, 64, 128, 16, 16, 4, 8}, SPECIAL},   {{128, 16, 64, 32, 16, 3, 8}, SPECIAL},
    {{32, 16, 128, 16, 16, 8, 8}, SPECIAL},   {{32, 32, 128, 16, 16, 8, 8}, SPECIAL},
    {{256, 128, 64, 64, 64, 3, 8}, SPECIAL},  {{128, 128, 64, 32, 32, 3, 8}, SPECIAL},
    {{128, 128, 64, 32, 16, 3, 8}, SPECIAL},  {{64, 64, 64, 32, 16, 3, 8}, SPECIAL},
    {{32, 32, 128, 16, 16, 4, 8}, GENERAL},
};

struct shape {
    const struct matrix_unit *unit;
    int warps, items, registers, local_bytes;
    int steps_ahead;  /* of the products, that the copies are */
    bool reads_ahead; /* it has the fragments of two slices at once */
    int widths[2];    /* the elements of A and of B that one copy moves */
};

static int copy_width(const struct contraction *contraction, const struct operand *operand)
{
    int width = 16 / type_bytes(operand->type);
    while (width > 1 &&
           (!clg_lines_aligned(contraction, operand, width) ||
            (is_window(contraction, operand) && contraction->window.tap_pitch % width)))
        width /= 2;
    return width;
}

static bool has_whole_pieces(const struct contraction *contraction, const struct operand *operand,
                             int width)
{
    return width == 1 || clg_whole_vectors(contraction, operand, width);
}

/* See STAGE_BYTES and STRIP_BYTES in cl/mma. Sub-groups of 16 pad a row for each k, and others one
 * for each two. */
static int local_bytes_of(const struct shape *shape, const struct contraction *contraction,
                          const int *values)
{
    const struct matrix_unit *unit = shape->unit;
    const int padded_rows = (!contraction->a.k_major + !contraction->b.k_major) *
                            values[STEP_BYTES] / (unit->warp_size == 16 ? 2 : 4);
    const int64_t stage =
        (values[TILE_M] + values[TILE_N]) * values[STEP_BYTES] + padded_rows * unit->row_padding;
    const int64_t buffers = unit->has_async_copies ? values[STAGES] : min64(values[STAGES] - 1, 2);
    const int64_t strip =
        (int64_t)(16 / unit->sum_rows) * (values[WARP_N] + 8) * type_bytes(sum_type(contraction));
    return (int)max64(buffers * stage, shape->warps * strip);
}

static int registers_of(const struct shape *shape, const struct contraction *contraction,
                        const int *values)
{
    const struct matrix_unit *unit = shape->unit;
    const struct window *window = &contraction->window;
    const int words = type_bytes(sum_type(contraction)) / 4;
    const int sums = values[WARP_M] * values[WARP_N] / unit->warp_size;
    /* For gfx11, the compiler reads all of a step's slices ahead. */
    const int slices = unit->generation == 11 ? values[STEP_BYTES] / 32 : 1 + shape->reads_ahead;
    const int fragments = (values[WARP_M] + values[WARP_N]) / 16 * unit->fragment_words * slices;
    const int vectors = (values[TILE_M] + values[TILE_N]) * values[STEP_BYTES] / 16 / shape->items;
    const int window_vectors =
        values[window->on_b ? TILE_N : TILE_M] * values[STEP_BYTES] / 16 / shape->items;
    int registers = (sums + fragments) * words + vectors + 20;
    if (!unit->has_async_copies) /* the vectors themselves, and where a window's lie */
        registers += 4 * vectors + (window->rank ? (2 + window->rank) * window_vectors : 0);
    if (!unit->has_async_copies && min64(shape->widths[0], shape->widths[1]) == 1)
        registers += 8;               /* a vector's elements, before they are put together */
    if (has_byte_floats(contraction)) /* products wait to be added apart */
        registers += sums / 2;
    if (window->on_b) /* each piece has a tap of its own */
        registers +=
            (2 + window->rank) * (16 / type_bytes(contraction->b.type) / shape->widths[1] - 1);
    if (window->on_b && unit->has_async_copies &&
        shape->widths[1] * type_bytes(contraction->b.type) < 4)
        registers += 8 * window_vectors; /* their elements are all in flight at once */
    if (window->on_b && values[TILE_N] & (values[TILE_N] - 1)) /* and so each vector */
        registers += 4 * vectors;
    return registers;
}

static struct shape shape_of(const struct matrix_unit *unit, const struct contraction *contraction,
                             const int *values)
{
    const int warps = values[TILE_M] / values[WARP_M] * (values[TILE_N] / values[WARP_N]);
    struct shape shape = {
        .unit = unit,
        .warps = warps,
        .items = warps * unit->warp_size,
        .steps_ahead = unit->has_async_copies ? values[STAGES] - 1 : 1,
        .reads_ahead = unit->fragment_words <= 4,
        .widths = {copy_width(contraction, &contraction->a),
                   copy_width(contraction, &contraction->b)},
    };
    shape.local_bytes = local_bytes_of(&shape, contraction, values);
    shape.registers = registers_of(&shape, contraction, values);
    return shape;
}

/* In cycles, as factors, or as bytes in a cycle. */
/* clang-format off */
#define EACH_COST(apply) \
    apply(start, 1200) apply(multiplying, 1.3) apply(multiplying_f64, 0.98) \
    apply(local_rate, 320) apply(copy_rate, 100) apply(split_lines, 1.6) apply(window_copy, 2.9) \
    apply(short_copy, 0.82) apply(gathered_copy, 0.65) apply(transposed_copy, 1.08) \
    apply(issue_contest, 0.1) apply(warp_step, 1.24) apply(tile, 34) apply(warp_tile, 45) \
    apply(phase_tile, 120) apply(output_rate, 20) apply(single_output_rate, 5.5) \
    apply(queue_rate, 98) apply(latency, 950) apply(gather_latency, 670) \
    apply(own_products, 0.67) apply(own_copies, 21) apply(step, 24) apply(tile_latency, 2800) \
    apply(own_outputs, 5.9) apply(registers, 1.17) apply(raggedness, 1) apply(contest, 0.48) \
    apply(cache_contest, 0.28) apply(spilling, 1.07) apply(gather_spilling, 1.5) \
    apply(uneven_warps, 0.84)
/* clang-format on */
DEFINE_COSTS(mma, EACH_COST);

/* The copies of an operand's part of one step, counted as aligned vectors of a plain matrix. */
static double copies_of(const struct costs *cost, const struct contraction *contraction,
                        const struct operand *operand, int lines, int width)
{
    int pieces = 16 / type_bytes(operand->type) / width;
    double each = 1 + (pieces - 1.0) * (pieces == 8 ? cost->gathered_copy : cost->short_copy);
    each *= straddles(contraction, operand, CACHE_LINE_BYTES) ? cost->split_lines : 1;
    each *= is_window(contraction, operand) || operand->reversed ? cost->window_copy : 1;
    return lines * each * (operand->k_major ? 1 : cost->transposed_copy) / 16;
}

/* Lines far past the edge repeat the first, for which all of a matrix's work-groups then queue. */
static double queued_bytes(const struct kernel *kernel, const struct contraction *contraction,
                           const int *values)
{
    int64_t repeats = max64(values[TILE_M] - 2 * contraction->m, 0) * contraction->a.k_major +
                      max64(values[TILE_N] - 2 * contraction->n, 0) * contraction->b.k_major;
    const struct tiling *tiling = &kernel->tiling;
    return (double)repeats * values[STEP_BYTES] * tiling->slice_steps *
           tiling->tiles_per_matrix.value;
}

/* Cycles of a compute unit's tensor cores for one step. Only data-centre cards have fast f64. */
static double multiplying_of(const struct costs *cost, const struct device *device,
                             const struct contraction *contraction, const int *values)
{
    int capability = device->compute_capability;
    double work = (double)values[TILE_M] * values[TILE_N] * values[STEP_BYTES];
    if (contraction->a.type == CLGEMM_F64)
        return cost->multiplying_f64 * work /
               (capability == 90   ? 1024
                : capability == 80 ? 512
                                   : 16);
    const struct gpu_core *core = clg_gpu_core(device);
    if (core && core->products && type_bytes(contraction->a.type) == 1)
        work *= 2.0 * core->products / core->byte_products;
    if (unit_widens(clg_matrix_unit(device), contraction->a.type, contraction->may_round))
        work *= 4;
    return cost->multiplying * work / 2600;
}

static double estimate(const struct kernel *kernel, const struct device *device,
                       const struct contraction *contraction, const int *values,
                       const struct shape *shape)
{
    const struct costs *cost = clg_costs(device, &clg_mma_costs);
    double outputs = (double)values[TILE_M] * values[TILE_N], bytes = values[STEP_BYTES];
    double warps = shape->warps, copied = (values[TILE_M] + values[TILE_N]) * bytes;
    double copies =
        bytes * (copies_of(cost, contraction, &contraction->a, values[TILE_M], shape->widths[0]) +
                 copies_of(cost, contraction, &contraction->b, values[TILE_N], shape->widths[1]));
    double read = outputs * bytes * (1.0 / values[WARP_M] + 1.0 / values[WARP_N]);
    double multiplying = multiplying_of(cost, device, contraction, values);
    const struct gpu_core *core = clg_gpu_core(device);
    const double schedulers = core ? core->schedulers : 4;
    read *=
        shape->unit->warp_size * shape->unit->fragment_words / 128.0; /* lanes may repeat others */
    double moving = (read + copied) / (core ? (float)core->local_rate : cost->local_rate) +
                    copies * 16 / cost->copy_rate + warps * cost->warp_step * 4 / schedulers;
    bool gathers = type_bytes(contraction->a.type) * min64(shape->widths[0], shape->widths[1]) < 4;
    double step =
        overlapped(multiplying, moving, cost->issue_contest) * (shape->registers <= 215 ? 1
                                                                : gathers ? cost->gather_spilling
                                                                          : cost->spilling);
    double written = outputs * type_bytes(contraction->out.type);
    double ends =
        cost->tile +
        warps * (cost->warp_tile + (phase_count(contraction) > 1 ? cost->phase_tile : 0)) +
        written / (kernel->whole_vectors ? cost->output_rate : cost->single_output_rate);
    const struct load busiest = clg_busiest(kernel, contraction, device->compute_units, 1);
    int64_t resident = clg_resident_groups(
        device, shape->items, cost->registers * (double)shape->registers, shape->local_bytes);
    double together = warps * fmin(busiest.tiles, (double)resident);
    step += cost->uneven_warps * multiplying *
            (schedulers * ceil(together / schedulers) / together - 1);
    double working = busiest.steps * step + busiest.tiles * ends +
                     queued_bytes(kernel, contraction, values) / cost->queue_rate;

    /* A warp has one scheduler's share of the matrix unit. */
    double alone = cost->step + cost->own_products * multiplying * schedulers / warps +
                   cost->own_copies * copies / shape->items;
    alone = fmax(alone, (double)cost->latency / shape->steps_ahead) +
            (gathers ? cost->gather_latency : 0);
    const struct load deepest =
        clg_busiest(kernel, contraction, device->compute_units * resident, cost->raggedness);
    double waiting =
        deepest.steps * alone +
        deepest.tiles * (cost->tile_latency + cost->own_outputs * written / shape->items);
    double lines =
        (double)(min64(values[TILE_M], contraction->m) + min64(values[TILE_N], contraction->n));
    return clg_gpu_microseconds(
        device, contraction, cost->start,
        overlapped(overlapped(working, waiting, cost->contest),
                   clg_cache_cycles(kernel, device, contraction, lines * bytes),
                   cost->cache_contest));
}

/* If so many tiles read so small a B from the L2 cache, they queue for its few lines. */
static bool is_hot(const struct device *device, const struct contraction *contraction, int tile_m)
{
    enum { MOST_BYTES = 16 << 10, FEWEST_ROUNDS = 4 };
    return contraction->m > (int64_t)FEWEST_ROUNDS * device->compute_units * tile_m &&
           saturating_mul(contraction->n, contraction->k) <=
               MOST_BYTES / type_bytes(contraction->b.type);
}

static bool takes_byte_floats(const struct device *device, const struct contraction *contraction)
{
    const struct matrix_unit *unit = clg_matrix_unit(device);
    return unit && unit_takes(unit, contraction->a.type) &&
           contraction->k >= LEAST_K_OF_BYTE_FLOATS;
}

static const char *obstacle(const struct device *device, const struct contraction *contraction)
{
    if (!clg_matrix_unit(device))
        return "it needs a matrix unit: NVIDIA's from sm_75 on, AMD's WMMA or MFMA, or Intel's XMX";
    return tensor_core_obstacle(contraction);
}

static const char *configure(struct kernel *kernel, const struct device *device,
                             const struct contraction *contraction, const int *values)
{
    static const char *const sources[][CLG_MAX_SOURCES] = {
        {COMMON_SOURCES, "common/join.cl", "mma/copy.cl", "mma/staged.cl", "mma/mma.cl"},
        {COMMON_SOURCES, "common/join.cl", "mma/copy.cl", "mma/async.cl", "mma/mma.cl"},
    };
    const struct matrix_unit *unit = clg_matrix_unit(device);
    int bytes = type_bytes(contraction->a.type);
    if (contraction->planes > 1)
        return "it has no math=split";
    const char *refusal = tensor_core_refusal(contraction, true);
    if (refusal)
        return refusal;
    if (has_byte_floats(contraction) && !takes_byte_floats(device, contraction))
        return "8-bit floats need pack_a and pack_b";
    if (!unit_takes(unit, contraction->a.type) || !unit_takes(unit, contraction->b.type))
        return "the matrix unit has no instruction for this type";
    if (contraction->whole_numbers && unit->adds_inexactly)
        return "the matrix unit would not keep widened integers exact";
    if (bytes == 8 && values[STEP_BYTES] != 128)
        return "f64 needs step_bytes=128";
    if (values[TILE_M] % values[WARP_M] || values[TILE_N] % values[WARP_N])
        return "the warps do not fill the tile";
    struct shape shape = shape_of(unit, contraction, values);
    if (max64(contraction->a.k_major ? 0 : values[TILE_M],
              contraction->b.k_major ? 0 : values[TILE_N]) *
            bytes >
        16 * (int64_t)shape.items)
        return "a row of a step has more vectors than the tile has work-items";
    if (shape.local_bytes >
        (device->compute_capability >= 80 ? local_limit(device) : device->local_bytes))
        return "the device has too little local memory";
    const struct gpu_core *core = clg_gpu_core(device);
    if (shape.registers + unit->spare_registers > unit->item_registers ||
        shape.registers * shape.items > (core ? core->registers : 65536))
        return "the tile needs too many registers";
    kernel->tile = (struct tile_size){values[TILE_M], values[TILE_N], values[STEP_BYTES] / bytes};
    refusal = clg_tile_kernel(kernel, contraction, ceil_div(contraction->m, values[TILE_M]),
                              ceil_div(contraction->n, values[TILE_N]),
                              ceil_div(contraction->k, values[STEP_BYTES] / bytes), values[BAND]);
    if (!refusal)
        refusal = clg_join_slices(
            kernel, device, contraction,
            (struct join_tile){values[TILE_M], values[TILE_N],
                               clg_resident_groups(device, shape.items,
                                                   SPARE_REGISTERS * shape.registers,
                                                   shape.local_bytes)});
    if (refusal)
        return refusal;
    kernel->sources = sources[unit->has_async_copies];
    kernel->launch.group_size = shape.items;
    kernel->launch.local_bytes = shape.local_bytes;
    clg_define_vectors(kernel, contraction, widest_vector(contraction), true);
    clg_add_matrix_unit(&kernel->launch, device, contraction->a.type, contraction->may_round);
    clg_define(&kernel->launch, "WHOLE_NUMBERS", contraction->whole_numbers);
    clg_define(&kernel->launch, "ROW_PADDING", unit->row_padding);
    clg_define(&kernel->launch, "READS_AHEAD", shape.reads_ahead);
    clg_define(&kernel->launch, "WHOLE_COPIES",
               has_whole_pieces(contraction, &contraction->a, shape.widths[0]) &&
                   has_whole_pieces(contraction, &contraction->b, shape.widths[1]));
    clg_define(&kernel->launch, "B_IS_HOT",
               unit->has_async_copies && is_hot(device, contraction, values[TILE_M]));
    clg_define(&kernel->launch, "A_COPY_WIDTH", shape.widths[0]);
    clg_define(&kernel->launch, "B_COPY_WIDTH", shape.widths[1]);
    kernel->launch.microseconds = estimate(kernel, device, contraction, values, &shape);
    return NULL;
}

/* Where there is hopper, this solver is for what that one lacks. */
static bool is_native(const struct device *device, const struct contraction *contraction,
                      const int *values)
{
    (void)values;
    return device->compute_capability != 90 || contraction->a.type == CLGEMM_F64;
}

const struct solver clg_mma_solver =
    {
        .name = "mma",
        .revision = 1,
        .parameters =
            {
                SPLIT_K_PARAMETER,
                PACK_PARAMETERS,
                FUSED_PARAMETER,
                [TILE_M] = {"tile_m", COMPILED, VALUES(16, 32, 48, 64, 96, 128, 160, 256)},
                [TILE_N] = {"tile_n", COMPILED, VALUES(16, 32, 48, 64, 80, 96, 128, 160, 256)},
                [STEP_BYTES] = {"step_bytes", COMPILED, VALUES(64, 128)},
                [WARP_M] = {"warp_m", COMPILED, VALUES(16, 32, 48, 64)},
                [WARP_N] = {"warp_n", COMPILED, VALUES(16, 32, 48, 64, 80)},
                [STAGES] = {"stages", COMPILED, VALUES(2, 3, 4, 5, 6, 8)},
                [BAND] = {"band", RUN_TIME, VALUES(1, 4, 8, 16, 32)},
            },
        .presets = presets,
        .preset_count = COUNT_OF(presets),
        .probe = "matmul m=136 n=72 k=528 trans_b=1", /* long enough for 8-bit floats */
        .probes_matrix_unit = true,
        .obstacle = obstacle,
        .is_native = is_native,
        .costs = &clg_mma_costs,
        .solve = clg_solve_product,
        .main_loop = &(const struct main_loop){.configure = configure,
                                               .takes_byte_floats = takes_byte_floats},
};
