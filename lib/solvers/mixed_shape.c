/* How a tile of the mixed family scales its weights, and what it takes of a compute unit. */
#include "solvers/mixed.h"

enum { WARPGROUP = 128, REGISTERS = 65536, MOST_ITEMS = 1024, PANEL_ALIGNMENT = 1024 };
enum { STAGED_MAPS_BYTES = 4 * 128, FEWEST_REGISTERS = 64 /* for the loaders and the join */ };
enum { SUMS_IN_A_PASS = 4096, MOST_WITH_ONE_SET = 200 };

static bool are_lines_aligned(const struct contraction *contraction)
{
    const struct type_facts *type = &clg_types[contraction->b.type];
    return bytes_of(contraction->b.type, STEP) % 16 == 0 &&
           clg_lines_aligned(contraction, &contraction->b,
                             type->elements * 16 / (int)gcd(type->bytes, 16));
}

static int largest_of(struct gguf_integer integer)
{
    const int values = 1 << (integer.low.bits + integer.high.bits);
    return integer.centre || integer.is_signed ? values / 2 : values - 1;
}

/* Whether each code times the integer scale of its run is a value of `type`. */
static bool holds_scaled_codes(clgemm_type type, const struct gguf_weight *format)
{
    return format->scale.low.bits && !format->table &&
           largest_of(format->code) * largest_of(format->scale) <=
               (type == CLGEMM_F16 ? 2048 : 256);
}

static void choose_scaling(struct mixed_shape *shape, const struct contraction *contraction,
                           const int *values)
{
    const struct operand *b = &contraction->b;
    const int longest = values[TILE_M] == 1 ? 32 : values[WARPGROUPS] ? STEP : 64;
    clgemm_type scale_type = b->block_scale.type;
    shape->run = (int)gcd(is_coded_by_block(b) ? contraction->block : STEP, longest);
    bool scales_codes = false;
    if (has_own_scales(b->type)) {
        const struct gguf_weight format = clg_types[b->type].format(0);
        bool is_plain = !format.scale.low.bits && !format.d_is_exponent;
        shape->run = (int)format.run;
        shape->has_min = format.min_sign;
        scales_codes = values[WARPGROUPS] && holds_scaled_codes(contraction->a.type, &format);
        scale_type = is_plain ? CLGEMM_F16 : CLGEMM_F32;
    }
    /* With few rows, their sums are fewer than the weights. */
    bool rounds = contraction->may_round && (values[WARPGROUPS] || values[TILE_M] > 16);
    if (!has_own_scales(b->type) && !b->block_scale.spread)
        shape->scaling = NO_SCALES;
    else if (!rounds)
        shape->scaling = scales_codes ? SCALED_CODES : SCALED_SUMS;
    else if (scale_type == contraction->a.type)
        shape->scaling = SCALED_PAIRS;
    else
        shape->scaling =
            contraction->a.type == CLGEMM_BF16 && !shape->has_min ? SCALED_TWICE : SCALED_FLOATS;
    shape->run_sums_bytes = shape->has_min && scales_sums(shape) && values[TILE_M] > 1
                                ? 2 * 4 * values[TILE_M] * STEP / shape->run
                                : 0;
}

static void measure_lines(struct mixed_shape *shape, const struct contraction *contraction)
{
    shape->step_bytes = (int)bytes_of(contraction->b.type, STEP);
    shape->lines_aligned = are_lines_aligned(contraction);
    shape->line_vectors = (int)ceil_div(shape->step_bytes + (shape->lines_aligned ? 0 : 15), 16);
    shape->line_pitch = 16 * (shape->line_vectors | 1); /* eight lines lie in different banks */
}

static void lay_out_memory(struct mixed_shape *shape, const int *values)
{
    const int parts = STEP / values[TILE_K], teams = values[TEAMS];
    const int totals = teams * shape->pass_rows * (values[TILE_N] + 4) * 4;
    const int barriers = teams * shape->stages * (shape->run_sums_bytes ? 3 : 2);
    /* A slot is free once the last stage of its step is. */
    shape->slots = (int)ceil_div(shape->stages + parts - 1, parts);
    const int rings =
        teams * (shape->stages * values[TILE_M] * values[TILE_K] * 2 +
                 shape->slots * (values[TILE_N] * shape->line_pitch + shape->run_sums_bytes));
    /* The totals take the rings' place, unless another tile is on its way. */
    shape->totals_at = shape->is_persistent ? rings : 0;
    shape->staged_maps_at = (int)round_up(max64(rings, shape->totals_at + totals), 128);
    shape->barriers_at = shape->staged_maps_at + values[TMA] * STAGED_MAPS_BYTES;
    shape->alignment = values[WARPGROUPS] || values[TMA] ? PANEL_ALIGNMENT : 128;
    shape->local_bytes = shape->barriers_at + 8 * barriers + shape->alignment;
}

static void count_registers(struct mixed_shape *shape, const int *values)
{
    const int strips = values[WARP_N] / 16, sums = strips * (int)max64(values[TILE_M], 8) / 2;
    const int coefficients =
        2 * strips * (int)max64(STEP / shape->run / 4, 1) * (1 + shape->has_min);
    const bool has_products = values[WARPGROUPS] && scales_sums(shape);
    const int multipliers = 32 * values[TEAMS] * values[TILE_N] / values[WARP_N];
    shape->items = multipliers + values[LOADERS];
    shape->registers = sums * (1 + has_products) + coefficients + 12 * strips +
                       (values[WARPGROUPS] ? 10 : 24) + (shape->run_sums_bytes ? 12 : 0);
    /* Each quarter of a compute unit has its own registers. */
    const int warpgroups = (int)ceil_div(multipliers, WARPGROUP);
    const int each = REGISTERS / (int)round_up(shape->items, WARPGROUP) / 8 * 8;
    shape->register_limit = (int)min64(each, 255);
    const int most = warpgroups == 1 ? 255 : warpgroups == 2 ? 232 : warpgroups == 3 ? 160 : 112;
    /* Longer terms of many rows leave another warpgroup the time to scale its own. */
    shape->has_two_sets = has_products && shape->scaling == SCALED_SUMS &&
                          (shape->run <= 32 || (values[TILE_M] <= 64 && warpgroups <= 2)) &&
                          shape->registers + sums + 10 <= most;
    shape->registers += shape->has_two_sets * sums;
    /* The assembler wants the operands of one wgmma to fit even before the trade. */
    if (values[WARPGROUPS] && values[TILE_M] / 2 + 30 > each) {
        shape->register_limit = 0;
    } else if (values[WARPGROUPS] && warpgroups > 1 && shape->registers + 30 > each) {
        const bool is_tight = values[TMA] && shape->registers + 20 > most;
        shape->loader_registers = warpgroups > 2 ? 32 : is_tight ? 24 : 40;
        shape->register_limit = shape->traded_registers =
            (each * (warpgroups + 1) - shape->loader_registers) / warpgroups / 8 * 8;
    }
    /* Beyond this, the assembler spills. With two sets, it has one to spare between terms. */
    if (has_products && !shape->has_two_sets)
        shape->register_limit = (int)min64(shape->register_limit, MOST_WITH_ONE_SET);
}

const char *clg_mixed_shape(struct mixed_shape *shape, const struct device *device,
                            const struct contraction *contraction, const int *values)
{
    *shape = (struct mixed_shape){.stages = values[STAGES], .pass_rows = values[TILE_M]};
    choose_scaling(shape, contraction, values);
    measure_lines(shape, contraction);
    lay_out_memory(shape, values);
    /* Wide weights get fewer stages, so that one preset serves all formats. */
    while (shape->local_bytes > local_limit(device) && shape->stages > 2) {
        shape->stages--;
        lay_out_memory(shape, values);
    }
    if (shape->local_bytes > local_limit(device))
        return "the device has too little local memory";
    count_registers(shape, values);
    if (shape->items > MOST_ITEMS || shape->registers > shape->register_limit)
        return "the tile needs too many registers";
    const double registers = SPARE_REGISTERS * fmax(shape->registers, FEWEST_REGISTERS);
    shape->resident = shape->traded_registers ? 1
                                              : clg_resident_groups(device, shape->items, registers,
                                                                    shape->local_bytes);
    return NULL;
}

void clg_mixed_persist(struct mixed_shape *shape, const struct device *device, const int *values)
{
    const int fewest = (int)max64(SUMS_IN_A_PASS / (values[TEAMS] * values[TILE_N]), 8);
    struct mixed_shape persistent = *shape;
    persistent.is_persistent = true;
    for (int passes = 1; values[TILE_M] % passes == 0; passes *= 2) {
        persistent.pass_rows = values[TILE_M] / passes;
        if (passes > 1 && (persistent.pass_rows % 8 || persistent.pass_rows * 2 <= fewest))
            return;
        lay_out_memory(&persistent, values);
        if (persistent.local_bytes <= local_limit(device)) {
            *shape = persistent;
            return;
        }
    }
}
