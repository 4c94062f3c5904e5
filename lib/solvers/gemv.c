/* Products with few rows on a GPU, which take as long as reading B does. On a CPU, the dots of the
 * cpu solver do the same job. */
#include "solvers/matrix_unit.h"
#include "solvers/product.h"

#include <math.h>

enum { ROWS = FIRST_OWN_PARAMETER, COLUMNS, LANES, GROUP, UNROLL, STAGED };
enum { WIDEST_VECTOR = 8, MOST_ROWS = 64, MOST_SUMS = 64 };

static const struct preset presets[] = {
    /* rows, columns, lanes, group, unroll, staged */
    {{1, 2, 32, 128, 4}, SPECIAL},    {{1, 4, 128, 128, 2}, SPECIAL},
    {{1, 1, 128, 128, 2}, SPECIAL},   {{2, 2, 128, 128, 4}, SPECIAL},
    {{2, 2, 32, 128, 4}, SPECIAL},    {{2, 4, 32, 128, 2}, SPECIAL},
    {{4, 2, 64, 128, 2}, GENERAL},    {{4, 4, 32, 128, 2}, SPECIAL},
    {{8, 2, 64, 128, 2}, SPECIAL},    {{16, 4, 32, 128, 1}, SPECIAL},
    {{1, 1, 32, 256, 8}, GENERAL},    {{1, 2, 16, 256, 8}, SPECIAL},
    {{1, 4, 16, 256, 4}, SPECIAL},    {{2, 4, 16, 256, 8}, SPECIAL},
    {{4, 1, 16, 256, 8}, SPECIAL},    {{1, 1, 16, 64, 4}, SPECIAL},
    {{1, 2, 16, 16, 1}, SPECIAL},     {{1, 4, 32, 128, 1}, GENERAL},
    {{1, 2, 16, 128, 1}, SPECIAL},    {{1, 2, 16, 128, 1, 1}, GENERAL},
    {{1, 2, 8, 64, 1, 1}, SPECIAL},   {{1, 2, 8, 128, 1, 1}, SPECIAL},
    {{1, 2, 32, 128, 1, 1}, SPECIAL}, {{1, 4, 32, 128, 1, 1}, SPECIAL},
    {{1, 4, 64, 128, 1, 1}, SPECIAL}, {{1, 1, 16, 128, 1, 1}, SPECIAL},
    {{1, 2, 64, 128, 1}, SPECIAL},    {{2, 2, 16, 128, 1, 1}, SPECIAL},
    {{4, 2, 16, 128, 1, 1}, SPECIAL},
};

static bool takes_vectors(const struct contraction *contraction, const struct operand *operand,
                          int width)
{
    if (operand->strided || operand->ones) /* these are gathered */
        return contraction->k % width == 0;
    return (type_bytes(operand->type) <= 4 || width <= 2) &&
           clg_whole_vectors(contraction, operand, width);
}

/* The elements of one load; 0 if there is no such load. */
static int vector_width(const struct contraction *contraction, const int *values)
{
    if (!contraction->b.k_major)
        return takes_vectors(contraction, &contraction->b, values[COLUMNS]) ? values[COLUMNS] : 0;
    int width = contraction->a.k_major ? WIDEST_VECTOR : 1;
    while (width > 1 && !(takes_vectors(contraction, &contraction->a, width) &&
                          takes_vectors(contraction, &contraction->b, width)))
        width /= 2;
    return width;
}

/* The weights that a work-item takes at a time with cl/gemv/blocks.cl; 0 if that does not serve. */
static int block_depth(const struct contraction *contraction, int width, bool is_staged)
{
    const struct operand *b = &contraction->b;
    const struct type_facts *type = &clg_types[b->type];
    if (width < WIDEST_VECTOR || !is_packed(b->type) || b->expression.text ||
        sum_type(contraction) != CLGEMM_F32)
        return 0;
    if (type->format)
        return type->bytes > type->elements && !is_staged ? 16 : (int)min64(type->elements, 64);
    bool has_blocks = b->block_scale.spread || b->zero.spread == CLGEMM_PER_BLOCK;
    bool suits = is_integer(b->type) && type->elements == 2 &&
                 clg_whole_vectors(contraction, b, 32) && !(has_blocks && contraction->block % 32);
    return suits ? 32 : 0;
}

/* Of the 16 bytes that hold the codes of adjacent weights. */
static int word_alignment(const struct operand *weights)
{
    const struct type_facts *type = &clg_types[weights->type];
    if (!type->format)
        return 16;
    int64_t of_block = gcd(type->bytes, weights->aligned ? 16 : 2);
    return (int)gcd(type->format(0).code.low.byte + 16, of_block);
}

/* By a work-item, of the next step. */
static double held_words(const struct contraction *contraction, const int *values, int depth)
{
    const int64_t step = (int64_t)values[UNROLL] * values[LANES] * depth;
    const double of_a = (double)bytes_of(contraction->a.type, step) * values[ROWS] / values[GROUP];
    const double of_b =
        (double)bytes_of(contraction->b.type, step) * values[COLUMNS] / values[LANES];
    return (of_a + of_b) / 4;
}

/* The most bytes of weights that cl/gemv/staged.cl can copy at a time. */
static int copy_bytes(const struct contraction *contraction, int64_t step)
{
    const struct type_facts *type = &clg_types[contraction->b.type];
    for (int bytes = 16; bytes >= 4; bytes /= 2) {
        const int weights = type->elements * bytes / (int)gcd(type->bytes, bytes);
        if (step % weights == 0 && clg_whole_vectors(contraction, &contraction->b, weights))
            return bytes;
    }
    return 0;
}

static const char *staging_refusal(const struct contraction *contraction, const int *values,
                                   int depth, int64_t step)
{
    enum { MOST_HELD_WORDS = 96, MOST_LINE_BYTES = 1 << 22 };
    const struct operand *a = &contraction->a, *b = &contraction->b;
    if (!depth || is_coded(a) || type_bytes(a->type) < 2)
        return "only quantised weights times plain floats are staged";
    if (max64(bytes_of(a->type, a->ld), bytes_of(b->type, b->ld)) > MOST_LINE_BYTES)
        return "the lines are too far apart for a staged tile's offsets of 32 bits";
    if (!copy_bytes(contraction, step))
        return "staged lines of weights must be aligned words";
    return held_words(contraction, values, depth) > MOST_HELD_WORDS
               ? "the work-items cannot hold a step"
               : NULL;
}

/* Of its struct stage. */
static int64_t stage_bytes(const struct contraction *contraction, const int *values, int depth,
                           int64_t step)
{
    const int64_t weights =
        bytes_of(contraction->b.type, step) * values[GROUP] / values[LANES] * values[COLUMNS];
    return weights + 32 + step / depth * values[ROWS] * (depth + (depth == 64 ? 12 : 4)) * 4;
}

static bool has_subnormal_codes(const struct device *device, const struct contraction *contraction,
                                const int *values)
{
    const struct type_facts *type = &clg_types[contraction->b.type];
    return values[STAGED] && device->has_subnormals && contraction->a.type == CLGEMM_F16 &&
           type->format && type->format(0).min_sign;
}

/* Of a work-item, roughly. */
static double registers_of(const struct contraction *contraction, const int *values, int width)
{
    double rows = values[ROWS], columns = values[COLUMNS],
           depth = block_depth(contraction, width, values[STAGED]);
    if (values[STAGED])
        return 24 + rows * (columns + 2) + columns * (11 + depth / 8) +
               held_words(contraction, values, (int)depth);
    if (depth > 0)
        return 36 + 2 * rows * columns + columns * (4 + depth / 5) + rows * depth / 4;
    return fmax(32, 26 + rows * columns +
                        0.9 * (rows + columns) * (contraction->b.k_major ? width : 1));
}

/* In instructions of a work-item, in cycles, or as what a compute unit does in a cycle. */
/* clang-format off */
#define EACH_COST(apply) \
    apply(start, 900) apply(load, 8.2) apply(decoding, 6) apply(tile, 39) apply(output, 26) \
    apply(broadcast_row, 0.7) apply(wasted_line, 120) apply(issue_rate, 140) apply(byte_rate, 89) \
    apply(ending_rate, 64) apply(latency, 790) apply(step, 64) apply(own_byte, 7) \
    apply(lane, 9.1) apply(tile_latency, 380) apply(raggedness, 1) apply(contest, 0.32) \
    apply(registers, 1.04) apply(block_decoding, 2.1) apply(block, 20) apply(staged_word, 1.5)
/* clang-format on */
DEFINE_COSTS(gemv, EACH_COST);

static double estimate(const struct kernel *kernel, const struct device *device,
                       const struct contraction *contraction, const int *values, int width)
{
    const struct costs *cost = clg_costs(device, &clg_gemv_costs);
    bool k_major = contraction->b.k_major;
    double rows = values[ROWS], columns = values[COLUMNS], terms = k_major ? width : 1;
    const int depth = block_depth(contraction, width, values[STAGED]);
    terms = depth ? depth * (values[STAGED] ? values[UNROLL] : 1) : terms;
    double a_cost = type_bytes(contraction->a.type) < 4,
           b_cost = type_bytes(contraction->b.type) < 4;
    b_cost += is_coded(&contraction->b) ? cost->decoding : 0;
    b_cost = depth ? cost->block_decoding + cost->block / (double)depth : b_cost;
    b_cost -= has_subnormal_codes(device, contraction, values);
    a_cost = values[STAGED] ? 0.25 : a_cost;
    double per_step = terms * (rows * columns + rows * a_cost + columns * b_cost) +
                      cost->load * (rows + (k_major ? columns : 1));
    if (values[STAGED]) /* an unknown GPU's local memory may be no more than a cache */
        per_step = (per_step + cost->staged_word * held_words(contraction, values, depth)) *
                   (device->compute_capability || clg_gpu_core(device) ? 1 : 2);
    double steps = kernel->tiling.slice_steps,
           items = (double)clg_occupied_lanes(device, values[GROUP]);
    double ends = cost->tile + cost->output * rows * columns;
    double groups = (double)ceil_div(kernel->launch.groups, device->compute_units);
    if (device->is_cpu) { /* a join leaves some tiles whole, with all the steps */
        const struct load load = clg_busiest(kernel, contraction, device->compute_units, 1);
        return clg_kernel_microseconds(device, contraction,
                                       items * (load.steps * per_step + load.tiles * ends));
    }
    double bytes =
        rows * type_bytes(contraction->a.type) * (k_major ? terms : cost->broadcast_row) +
        (double)bytes_of(contraction->b.type, (int64_t)(columns * terms));
    bytes = values[STAGED] ? 4 * held_words(contraction, values, depth) : bytes;
    /* Along n, the fewer work-items share a row of B, the more of each cache line they waste. */
    bytes += k_major ? 0 : (double)cost->wasted_line * values[LANES] / values[GROUP];
    double working = groups * items *
                     (steps * fmax(per_step / cost->issue_rate, bytes / cost->byte_rate) +
                      ends / cost->ending_rate);
    double registers = cost->registers * registers_of(contraction, values, width);
    int64_t resident =
        clg_resident_groups(device, values[GROUP], registers, kernel->launch.local_bytes);
    /* The steps that unrolling leaves over each wait for their own loads. */
    const int unroll = depth ? 1 : values[UNROLL];
    double waits = floor(steps / unroll) + fmod(steps, unroll);
    double alone = cost->latency * waits +
                   steps * (cost->step + per_step + (values[STAGED] ? 0 : cost->own_byte * bytes)) +
                   cost->lane * (double)values[LANES] + cost->tile_latency;
    double rounds =
        clg_busiest(kernel, contraction, device->compute_units * resident, cost->raggedness).tiles;
    return clg_gpu_microseconds(device, contraction, cost->start,
                                overlapped(working, rounds * alone, cost->contest));
}

static const char *configure(struct kernel *kernel, const struct device *device,
                             const struct contraction *contraction, const int *values)
{
    static const char *const sources[][CLG_MAX_SOURCES] = {
        {COMMON_SOURCES, "common/join.cl", "gemv/elements.cl", "gemv/gemv.cl"},
        {COMMON_SOURCES, "common/join.cl", "gemv/blocks.cl", "gemv/gemv.cl"},
        {COMMON_SOURCES, "common/join.cl", "gemv/blocks.cl", "gemv/staged.cl", "gemv/gemv.cl"}};
    if (contraction->window.rank)
        return "it has no convolution over a window";
    if (contraction->m > MOST_ROWS * max64(contraction->groups, 1))
        return "there are too many rows";
    if (values[LANES] > values[GROUP] || values[ROWS] * values[COLUMNS] > MOST_SUMS)
        return "the work-items cannot hold the tile";
    int width = vector_width(contraction, values);
    if (!width)
        return "a work-item's columns are not an aligned vector of B";
    int64_t columns = (int64_t)values[GROUP] / values[LANES] * values[COLUMNS];
    const int depth = block_depth(contraction, width, values[STAGED]);
    int64_t step = (int64_t)values[LANES] * (values[STAGED] ? values[UNROLL] : 1) *
                   (depth                    ? depth
                    : contraction->b.k_major ? width
                                             : 1);
    const char *refusal = values[STAGED] ? staging_refusal(contraction, values, depth, step) : NULL;
    if (refusal)
        return refusal;
    kernel->launch.local_bytes =
        (values[STAGED] ? stage_bytes(contraction, values, depth, step) : 0) +
        values[ROWS] * columns * (values[LANES] + 1) * type_bytes(sum_type(contraction));
    if (kernel->launch.local_bytes > device->local_bytes)
        return "the device has too little local memory";
    if (contraction->joined_slices && columns % 4)
        return "a join needs a tile of four columns or more";
    refusal = clg_tile_kernel(kernel, contraction, ceil_div(contraction->m, values[ROWS]),
                              ceil_div(contraction->n, columns), ceil_div(contraction->k, step),
                              MOST_ROWS);
    int64_t resident = clg_resident_groups(
        device, values[GROUP], SPARE_REGISTERS * registers_of(contraction, values, width),
        kernel->launch.local_bytes);
    if (!refusal)
        refusal = clg_join_slices(kernel, device, contraction,
                                  (struct join_tile){values[ROWS], columns, resident});
    if (refusal)
        return refusal;
    kernel->sources = sources[(depth > 0) + values[STAGED]];
    if (depth) {
        clg_ask_for_registers(&kernel->launch, device);
        clg_define(&kernel->launch, "BLOCK_WEIGHTS", clg_types[contraction->b.type].elements);
        clg_define(&kernel->launch, "BLOCK_BYTES", clg_types[contraction->b.type].bytes);
        clg_define(&kernel->launch, "A_BYTES", type_bytes(contraction->a.type));
        clg_define(&kernel->launch, "COPY_WORDS",
                   values[STAGED] ? copy_bytes(contraction, step) / 4 : 0);
        clg_define(&kernel->launch, "SUBNORMAL_CODES",
                   has_subnormal_codes(device, contraction, values));
        clg_define(&kernel->launch, "ITEM_DEPTH", depth);
        clg_define(&kernel->launch, "WORD_ALIGNMENT", word_alignment(&contraction->b));
        clg_define(&kernel->launch, "B_IS_SIGNED", clg_types[contraction->b.type].kind == SIGNED);
    }
    kernel->launch.group_size = values[GROUP];
    clg_define_vectors(kernel, contraction, (int)min64(values[COLUMNS], 2), false);
    clg_define(&kernel->launch, "VECTOR_LANES", width);
    kernel->launch.microseconds = estimate(kernel, device, contraction, values, width);
    return NULL;
}

/* Along k, spare rows cost little, unless the weights are so narrow that arithmetic is the limit.
 */
static bool is_native(const struct device *device, const struct contraction *contraction,
                      const int *values)
{
    if (device->compute_capability >= 80 && type_bytes(contraction->a.type) == 2)
        return false; /* tensor cores do as well */
    bool wants_one_row =
        !contraction->b.k_major || (contraction->m == 1 && type_bytes(contraction->b.type) < 4);
    /* Quantised weights need more columns to share the loads of A. */
    if (values[ROWS] == 1 && (values[COLUMNS] > 1) != is_packed(contraction->b.type))
        return false;
    return (values[ROWS] == 1) == wants_one_row;
}

const struct solver clg_gemv_solver = {
    .name = "gemv",
    .revision = 1,
    .parameters =
        {
            SPLIT_K_PARAMETER,
            FUSED_PARAMETER,
            [ROWS] = {"rows", COMPILED, VALUES(1, 2, 4, 8, 16)},
            [COLUMNS] = {"columns", COMPILED, VALUES(1, 2, 4, 8)},
            [LANES] = {"lanes", COMPILED, VALUES(4, 8, 16, 32, 64, 128)},
            [GROUP] = {"group", COMPILED, VALUES(16, 32, 64, 128, 256)},
            [UNROLL] = {"unroll", COMPILED, VALUES(1, 2, 4, 8)},
            [STAGED] = {"staged", COMPILED, VALUES(0, 1), .is_optional = true},
        },
    .presets = presets,
    .preset_count = COUNT_OF(presets),
    .is_native = is_native,
    .costs = &clg_gemv_costs,
    .solve = clg_solve_product,
    .main_loop = &(const struct main_loop){.configure = configure},
};
