/* Repacks operands into the workspace for kernels that move only aligned 16-byte vectors of one
 * type, and decodes them on the way.
 *
 * Folding serves convolutions with few channels. Once the input's rows are stored with their
 * padding, the pixels under one row of the filter are adjacent, so they count as one wide tap.
 * The taps of neighbouring outputs overlap in memory: nothing is stored twice.
 *
 * Scaled weights and the results of expressions do not fit 16 bits. Each is split into bf16 terms,
 * and the products of terms that matter follow one another along k. */
#include "pack/arguments.h"
#include "solvers/matrix_unit.h"
#include "solvers/product.h"

#include <string.h>

enum { VECTOR_BYTES = 16, CACHE_LINE_BYTES = 128, SPLIT_TERMS = 3, MAX_FOLDED_CHANNELS = 32 };
/* From this k on, two terms lose no more than a sum in f32 may. Three lose nothing. */
enum { LEAST_K_OF_TWO_TERMS = 256 };

/* Which term of its values an operand has in each of `count` products: two bits for each. */
struct terms {
    int count, list;
    int leading; /* the product of both leading terms, which alone gets infinities and NaNs */
};

/* `rows` times `width` lines of `length` elements become `rows` times `padded_width` lines of
 * `pitch`, with `before` lines of zeros ahead of each row. */
struct copy {
    int64_t rows, width, padded_width, before, length, pitch;
    int64_t source_ld;
    bool transposes;
    struct terms terms; /* each of those follows the last within its line */
};

struct packer {
    struct schedule *schedule;
    struct contraction *product;
    clgemm_type type; /* of the copies; 8-bit operands keep their own */
    int64_t vector;   /* their elements in 16 bytes */
};

/* Whether moving its bits, one element at a time if need be, is not enough. */
static bool needs_decoding(const struct operand *operand, clgemm_type type)
{
    struct operand adjacent = *operand;
    adjacent.strided = operand->form != REAL;
    return operand->type != type || is_coded(&adjacent);
}

static clgemm_type copy_type(const struct packer *packer, const struct operand *operand)
{
    return type_bytes(packer->type) == 1 ? operand->type : packer->type;
}

/* `operand`, one of the product's, as the A of a kernel that sees nothing else but the batch. */
static struct contraction source_of(const struct contraction *product,
                                    const struct operand *operand, const struct copy *copy)
{
    /* Matrices that share their elements may still have a zero point or scales each. */
    bool shared = clg_is_shared(product, operand) &&
                  !(product->groups && (operand->zero.spread || operand->block_scale.spread));
    struct contraction source = {
        .batch = shared ? 1 : matrix_count(product, operand),
        .m = saturating_mul(copy->rows, copy->padded_width),
        .n = copy->pitch,
        .k = copy->length,
        .batch_rank = product->batch_rank,
        .a_axes = operand == &product->b ? product->b_axes : product->a_axes,
        .block = product->block,
        .a = *operand,
        .b = {.buffer = operand->buffer, .type = operand->type},
        .triangles = {.stored = product->triangles.stored,
                      .structure = product->triangles.structure},
        .planes = product->planes,
        .slices = 1,
    };
    memcpy(source.batch_size, product->batch_size, sizeof source.batch_size);
    source.a.ld = copy->source_ld;
    source.a.k_major = !copy->transposes;
    return source;
}

static struct padding padding_of(const struct copy *copy)
{
    return (struct padding){.padded_width = clg_divisor(min64(copy->padded_width, INT32_MAX)),
                            .width = (cl_int)copy->width,
                            .before = (cl_int)copy->before};
}

static const char *add_decoding(struct schedule *schedule, struct kernel *kernel,
                                const struct contraction *moved, const struct copy *copy)
{
    static const char *const sources[] = {OPERAND_SOURCES, "pack/padding.cl", "pack/decode.cl",
                                          NULL};
    const struct terms planes = {moved->planes, 0 | 1 << 2 | 2 << 4, 0};
    const struct terms terms = copy->terms.count ? copy->terms : planes;
    const struct decode_arguments decode = {
        copy->terms.count ? copy->pitch : moved->out.plane_stride, padding_of(copy)};
    clg_define(&kernel->launch, "COPIES", terms.count);
    clg_define(&kernel->launch, "TERM_LIST", terms.list);
    clg_define(&kernel->launch, "LEADING_COPY", terms.leading);
    clg_own_arguments(kernel, "pack/arguments.h", &decode, sizeof decode);
    kernel->sources = sources;
    return clg_add_kernel(schedule, kernel, moved);
}

static const char *add_moving(struct schedule *schedule, struct launch *launch,
                              const struct tiling *tiling, const struct contraction *moved,
                              const struct copy *copy)
{
    struct copy_arguments arguments = {.from = clg_placement(&moved->a),
                                       .to_ld = moved->out.ld,
                                       .to_stride = moved->out.batch_stride[0],
                                       .tiling = *tiling,
                                       .padding = padding_of(copy),
                                       .length = (cl_int)copy->length};
    if (copy->transposes) {
        arguments.from.ld = 1;
        arguments.from.inc = moved->a.ld;
    }
    for (size_t axis = 0; axis < COUNT_OF(arguments.batch_size); axis++)
        arguments.batch_size[axis] = clg_divisor(moved->batch_size[axis]);
    clg_define_element(launch, type_bytes(moved->a.type));
    clg_define(launch, "ADJACENT", !copy->transposes && !moved->a.strided);
    clg_define(launch, "BATCH_RANK", moved->batch_rank);
    clg_add_input(launch, address_of(&moved->a), offsetof(struct copy_arguments, from.offset));
    clg_add_output(launch, address_of(&moved->out), offsetof(struct copy_arguments, to_offset));
    clg_add_arguments(launch, &arguments, sizeof arguments);
    return clg_add_launch(schedule, launch);
}

static const char *add_copy(const struct packer *packer, struct operand *operand,
                            const struct copy *copy)
{
    const struct contraction *product = packer->product;
    struct schedule *schedule = packer->schedule;
    struct contraction moved = source_of(product, operand, copy);
    clgemm_type type = copy_type(packer, operand);
    bool decodes = needs_decoding(operand, type);
    int64_t ld = copy->pitch * max64(copy->terms.count, 1);
    *operand = (struct operand){.type = type,
                                .ld = ld,
                                .inc = 1,
                                .plane_stride = saturating_mul(moved.m, ld),
                                .k_major = operand->k_major};
    int64_t matrix = saturating_mul(operand->plane_stride, product->planes);
    int64_t bytes = saturating_mul(matrix, moved.batch * type_bytes(packer->type));
    clg_set_flat_stride(product, operand, moved.batch > 1 ? matrix : 0);
    move_to_workspace(schedule, operand, bytes);
    moved.out = moved.c = *operand;

    /* In such a band of lines, a transposing warp both reads and writes whole sectors. */
    bool by_words =
        copy->transposes && type_bytes(type) == 1 && clg_whole_vectors(&moved, &moved.a, 4);
    int64_t width = min64(copy->pitch, packer->vector);
    int64_t band = by_words ? 16 : copy->transposes || moved.a.structured ? 8 : 1;
    struct kernel kernel;
    struct launch *launch = &kernel.launch;
    clg_kernel_init(&kernel, schedule);
    const char *refusal = clg_tile(&kernel.tiling, &moved, moved.m / (by_words ? 4 : 1),
                                   copy->pitch / width, 0, band);
    if (refusal)
        return refusal;
    clg_spread_items(launch, schedule->device, kernel.tiling.tiles, HELPER_GROUP);
    clg_define(launch, "WIDTH", width);
    launch->microseconds =
        clg_copy_microseconds(schedule->device, kernel.tiling.tiles, (double)bytes);
    if (decodes || product->planes > 1 || copy->terms.count)
        return add_decoding(schedule, &kernel, &moved, copy);
    clg_add_sources(launch, "pack/arguments.h", "pack/padding.cl",
                    by_words ? "pack/transpose_bytes.cl" : "pack/copy.cl");
    return add_moving(schedule, launch, &kernel.tiling, &moved, copy);
}

static const char *pack_matrix(const struct packer *packer, struct operand *operand, int64_t lines,
                               struct terms terms)
{
    int bytes = type_bytes(packer->type);
    /* Tensor cores can transpose only 16-bit elements as they load them. */
    bool transposes =
        !operand->k_major && (bytes != 2 || terms.count || needs_decoding(operand, packer->type) ||
                              has_groups_across(packer->product, operand));
    operand->k_major |= transposes;
    int64_t length = operand->k_major ? packer->product->k : lines;
    int64_t unit = length * bytes > CACHE_LINE_BYTES ? CACHE_LINE_BYTES / bytes : packer->vector;
    struct copy copy = {
        .rows = operand->k_major ? lines : packer->product->k,
        .width = 1,
        .padded_width = 1,
        .length = length,
        .pitch = round_up(length, unit),
        .source_ld = operand->ld,
        .transposes = transposes,
        .terms = terms,
    };
    return add_copy(packer, operand, &copy);
}

static bool outgrows_16_bits(const struct operand *operand)
{
    return operand->expression.text || operand->block_scale.spread || has_own_scales(operand->type);
}

static int terms_of(const struct operand *operand, int most)
{
    return outgrows_16_bits(operand) ? most : operand->type == CLGEMM_F16 ? 2 : 1;
}

/* The smallest products come first, since tensor cores truncate what they add to a large sum. */
static const char *pack_terms(struct packer *packer)
{
    struct contraction *product = packer->product;
    if (product->window.rank)
        return "an expression of a convolution's input needs math=rounded";
    int most = product->k >= LEAST_K_OF_TWO_TERMS ? 2 : SPLIT_TERMS;
    struct terms a = {0}, b = {0};
    for (int order = most - 1; order >= 0; order--)
        for (int i = 0; i <= order; i++)
            if (i < terms_of(&product->a, most) && order - i < terms_of(&product->b, most)) {
                a.list |= i << 2 * a.count++;
                b.list |= (order - i) << 2 * b.count++;
            }
    a.leading = b.leading = a.count - 1;
    packer->type = CLGEMM_BF16;
    packer->vector = VECTOR_BYTES / type_bytes(packer->type);
    const char *refusal = pack_matrix(packer, &product->a, product->m, a);
    if (!refusal)
        refusal = pack_matrix(packer, &product->b, product->n, b);
    product->k = product->a.ld;
    return product->k > CLGEMM_MAX_EXTENT ? "k is too long for the products of terms" : refusal;
}

/* `pitch` is the channels of a packed pixel. */
static const char *pack_input(const struct packer *packer, int64_t pitch, bool fold)
{
    struct window *window = &packer->product->window;
    struct operand *input = &packer->product->a;
    int64_t reach = (window->output[0] - 1) * window->stride[0] + window->filter[0];
    struct copy copy = {
        .rows = window->images * window->input[2] * window->input[1],
        .width = window->input[0],
        .padded_width = fold ? round_up(reach, packer->vector) : window->input[0],
        .before = fold ? window->padding[0] : 0,
        .length = window->channels,
        .pitch = pitch,
        .source_ld = input->ld,
    };
    const char *refusal = add_copy(packer, input, &copy);
    window->input_pitch[0] = input->ld = fold ? pitch * window->stride[0] : pitch;
    window->input_pitch[1] = pitch * copy.padded_width;
    window->input_pitch[2] = saturating_mul(window->input_pitch[1], window->input[1]);
    window->image_pitch = saturating_mul(window->input_pitch[2], window->input[2]);
    return refusal;
}

static const char *pack_filter(const struct packer *packer, int64_t pitch, bool fold)
{
    struct contraction *product = packer->product;
    struct window *window = &product->window;
    int64_t width = fold ? window->filter[0] : 1, taps = tap_count(window) / width;
    window->tap_pitch = round_up(width * pitch, packer->vector);
    struct copy copy = {
        .rows = product->n * taps,
        .width = width,
        .padded_width = window->tap_pitch / pitch,
        .length = window->channels,
        .pitch = pitch,
        .source_ld = window->channels,
    };
    const char *refusal = add_copy(packer, &product->b, &copy);
    product->k = product->b.ld = taps * window->tap_pitch;
    return product->k > CLGEMM_MAX_EXTENT ? "the padded filter is too large" : refusal;
}

static const char *pack_convolution(const struct packer *packer, const int *values)
{
    struct window *window = &packer->product->window;
    bool fold = values[FOLD];
    int64_t pitch = round_up(window->channels, packer->vector);
    /* Only the distance from one output's first pixel to the next one's must be whole vectors. */
    while (fold && pitch <= packer->vector && pitch / 2 >= window->channels &&
           pitch / 2 * window->stride[0] % packer->vector == 0)
        pitch /= 2;
    const char *refusal = values[PACK_A] ? pack_input(packer, pitch, fold) : NULL;
    if (!refusal && values[PACK_B])
        refusal = pack_filter(packer, pitch, fold);
    if (fold) {
        window->channels = window->filter[0] * pitch;
        window->input[0] = window->output[0];
        window->filter[0] = window->stride[0] = 1;
        window->padding[0] = 0;
    }
    return refusal;
}

static const char *refuse_copy(const struct packer *packer, const struct operand *operand)
{
    clgemm_type type = copy_type(packer, operand);
    if (type_bytes(type) == 1 && needs_decoding(operand, type))
        return "8-bit inputs that must be decoded need both pack_a and pack_b";
    if (operand->type != type && type != CLGEMM_F32 && type_bytes(operand->type) > 1)
        return "repacking would round an input";
    if (packer->product->window.rank && operand->zero.spread == CLGEMM_PER_COLUMN)
        return "a filter with a zero point for each channel cannot be repacked";
    return NULL;
}

/* bf16 and f16 hold every 8-bit float, and every byte less its zero point. */
static bool must_widen(const struct device *device, const struct contraction *product,
                       const struct main_loop *loop)
{
    const struct operand *a = &product->a, *b = &product->b;
    if (type_bytes(wider_type(product)) != 1)
        return false;
    if (needs_decoding(a, a->type) || needs_decoding(b, b->type) ||
        is_integer(a->type) != is_integer(b->type))
        return true;
    const struct matrix_unit *unit = clg_matrix_unit(device);
    if (is_integer(a->type))
        return unit && !(unit_takes(unit, a->type) && unit_takes(unit, b->type));
    return !(loop->takes_byte_floats && loop->takes_byte_floats(device, product));
}

const char *clg_add_packing(struct schedule *schedule, struct contraction *contraction,
                            const struct choice *choice)
{
    const int *values = choice->values;
    const struct window *window = &contraction->window;
    bool both = values[PACK_A] && values[PACK_B];
    if (values[FOLD] &&
        !(both && window->rank && window->filter[0] > 1 && window->dilation[0] == 1 &&
          phase_count(contraction) == 1 && window->channels <= MAX_FOLDED_CHANNELS))
        return "fold needs pack_a, pack_b and an undilated convolution with few channels";
    if (!values[PACK_A] && !values[PACK_B])
        return NULL;
    if (!contraction->k)
        return "there is nothing to repack";
    if (window->on_b || contraction->a.ones)
        return "the operands of this gradient cannot be repacked";
    if (contraction->b.in_panels)
        return "weights in panels are packed already";
    struct packer packer = {schedule, contraction, wider_type(contraction), 0};
    if (both && must_widen(schedule->device, contraction, choice->solver->main_loop)) {
        const struct matrix_unit *unit = clg_matrix_unit(schedule->device);
        contraction->whole_numbers = is_integer(packer.type);
        /* A scale or an expression may leave the range of f16. */
        bool needs_range = outgrows_16_bits(&contraction->a) || outgrows_16_bits(&contraction->b);
        packer.type =
            !unit || unit_takes(unit, CLGEMM_BF16) || needs_range ? CLGEMM_BF16 : CLGEMM_F16;
    }
    const char *refusal = values[PACK_A] ? refuse_copy(&packer, &contraction->a) : NULL;
    if (!refusal && values[PACK_B])
        refusal = refuse_copy(&packer, &contraction->b);
    if (refusal)
        return refusal;
    if (type_bytes(packer.type) == 2 && !contraction->may_round &&
        ((values[PACK_A] && outgrows_16_bits(&contraction->a)) ||
         (values[PACK_B] && outgrows_16_bits(&contraction->b))))
        return pack_terms(&packer);
    if (both && contraction->math == CLGEMM_MATH_SPLIT) {
        packer.type = CLGEMM_BF16;
        contraction->planes = SPLIT_TERMS;
    }
    packer.vector = VECTOR_BYTES / type_bytes(packer.type);
    if (window->rank)
        return pack_convolution(&packer, values);
    refusal = values[PACK_A]
                  ? pack_matrix(&packer, &contraction->a, contraction->m, (struct terms){0})
                  : NULL;
    if (!refusal && values[PACK_B])
        refusal = pack_matrix(&packer, &contraction->b, contraction->n, (struct terms){0});
    return refusal;
}
