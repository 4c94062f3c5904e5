/* On a CPU, wide types lie in panels, which its main loop reads in place. All else lies along k,
 * as tensor cores and the decoders of quantised weights want it. */
#include "solvers/weights.h"

#include "solvers/product.h"
#include "solvers/winograd.h"
#include "weights/arguments.h"

enum {
    VECTOR_BYTES = 16,
    CACHE_LINE_BYTES = 128,
    PART_ALIGNMENT = 128,
    FEWEST_FLIPPED_CHANNELS = 16
};

/* A copy of matrices of `lines` by `depth` elements. Packed types count bytes. */
struct arrangement {
    int element_bytes;
    int64_t lines, depth;
    int64_t ld; /* from one line or panel of the copy to the next */
    bool in_panels;
};

/* Padding may add so much to the weights, whose copy is promised to be within a tenth of them. */
static bool is_affordable(int64_t padded, int64_t size)
{
    return padded - size <= size / 12;
}

static struct operand *weights_of(struct contraction *contraction)
{
    return contraction->a.buffer == CLGEMM_BUFFER_B ? &contraction->a : &contraction->b;
}

/* Flipping pads every phase to the largest one's taps. With few channels, overlap-add does better,
 * and it reads the filter as it is. */
static bool stays_unflipped(const struct contraction *contraction)
{
    return contraction->phases.count > 1 &&
           (clg_phase_share(contraction) < 1 || contraction->n < FEWEST_FLIPPED_CHANNELS);
}

static bool suits_panels(const struct operand *weights, const struct problem *problem,
                         int64_t lines)
{
    /* In a column-major product the weights are the contraction's A. */
    return (problem->operation != OPERATION_MATMUL || problem->matmul.layout == CLGEMM_ROW_MAJOR) &&
           type_bytes(weights->type) > 1 && !is_complex(problem->formula.b_type) &&
           !weights->block_scale.spread &&
           is_affordable(round_up(lines, PANEL_LINES(type_bytes(weights->type))), lines);
}

static struct arrangement arrangement_of(const struct contraction *contraction,
                                         const struct operand *weights, const struct device *device,
                                         const struct problem *problem)
{
    clgemm_type type = problem->formula.b_type;
    bool is_matmul = problem->operation == OPERATION_MATMUL;
    struct arrangement to = {.element_bytes = type_bytes(type),
                             .lines = is_matmul ? problem->matmul.n : contraction->n,
                             .depth = is_matmul ? problem->matmul.k : contraction->k};
    to.ld = to.depth = bytes_of(type, to.depth) / to.element_bytes;
    to.in_panels = device->is_cpu && suits_panels(weights, problem, to.lines);
    if (to.in_panels) /* some room between them, or all would fall into the same sets of a cache */
        to.ld =
            (to.depth + (to.depth % 256 ? 0 : to.depth / 128 + 1)) * PANEL_LINES(to.element_bytes);
    if (device->is_cpu || !is_matmul || is_packed(type))
        return to;
    for (int unit = VECTOR_BYTES; unit <= CACHE_LINE_BYTES; unit *= 2) {
        int64_t padded = round_up(to.depth, unit / to.element_bytes);
        to.ld = is_affordable(padded, to.depth) ? padded : to.ld;
    }
    return to;
}

static int64_t matrix_elements(const struct arrangement *to)
{
    return saturating_mul(
        to->in_panels ? ceil_div(to->lines, PANEL_LINES(to->element_bytes)) : to->lines, to->ld);
}

/* The different matrices along an axis of the batch. */
static int64_t stored_matrices(const struct contraction *contraction, const struct operand *weights,
                               int axis)
{
    if (!weights->batch_stride[axis])
        return 1;
    return contraction->batch_rank == 1 ? matrix_count(contraction, weights)
                                        : contraction->batch_size[axis];
}

/* How many of the contraction's elements so many of the arrangement's are. */
static int64_t in_contraction(const struct problem *problem, int64_t count)
{
    const struct type_facts *type = &clg_types[problem->formula.b_type];
    if (is_packed(problem->formula.b_type))
        return count / type->bytes * type->elements;
    return saturating_mul(count, type->kind == COMPLEX ? 2 : 1);
}

void clg_use_prepared_weights(struct contraction *contraction, const struct device *device,
                              const struct problem *problem)
{
    struct operand *weights = weights_of(contraction);
    weights->aligned = true;
    if (stays_unflipped(contraction))
        return;
    contraction->phases.is_flipped = contraction->phases.count > 0;
    if (contraction->phases.count > 1)
        weights->batch_stride[0] = 1;
    const struct arrangement to = arrangement_of(contraction, weights, device, problem);
    int64_t stride = in_contraction(problem, matrix_elements(&to));
    for (int axis = 0; axis < CLGEMM_MAX_BATCH_RANK; axis++) {
        int64_t count = stored_matrices(contraction, weights, axis);
        weights->batch_stride[axis] = weights->batch_stride[axis] ? stride : 0;
        stride = saturating_mul(stride, count);
    }
    weights->in_panels = to.in_panels;
    weights->k_major = !to.in_panels;
    weights->strided = weights->form != REAL;
    weights->ld = to.in_panels ? PANEL_LINES(to.element_bytes) : in_contraction(problem, to.ld);
    weights->inc = to.in_panels ? to.ld : weights->strided ? 2 : 1;
}

bool clg_as_plain_b(struct problem *problem, const struct contraction *prepared)
{
    if (prepared->b.in_panels)
        return false;
    if (problem->operation == OPERATION_CONV) {
        problem->conv.constant_b = 0;
        return true;
    }
    clgemm_matmul matmul = problem->matmul;
    matmul.constant_b = 0;
    matmul.trans_b = matmul.layout == CLGEMM_ROW_MAJOR ? CLGEMM_TRANS : CLGEMM_NO_TRANS;
    matmul.ldb = matmul.inc_b = CLGEMM_PACKED;
    for (int axis = 0; axis < CLGEMM_MAX_BATCH_RANK; axis++)
        matmul.stride_b[axis] = matmul.stride_b[axis] ? CLGEMM_PACKED : 0;
    return clg_problem_from_matmul(problem, &matmul) == CLGEMM_SUCCESS;
}

/* `copy` has the source's strides and batch. */
static const char *add_arranging(struct schedule *schedule, struct weights_layout *layout,
                                 clgemm_buffer role, struct address from,
                                 struct arrange_arguments copy, const struct arrangement *to)
{
    int64_t matrices = 1;
    for (int axis = 0; axis < CLGEMM_MAX_BATCH_RANK; axis++)
        matrices *= copy.batch_size[axis];
    copy.lines = to->lines;
    copy.depth = to->depth;
    copy.to_ld = to->ld;
    copy.in_panels = to->in_panels;
    copy.across = to->in_panels ? ceil_div(to->lines, PANEL_LINES(to->element_bytes)) : to->lines;
    copy.along = ceil_div(to->ld, PANEL_LINES(to->element_bytes));
    copy.pieces = saturating_mul(saturating_mul(copy.across, copy.along), matrices);
    layout->offsets[role] = round_up(layout->bytes, PART_ALIGNMENT);
    int64_t bytes = saturating_mul(matrix_elements(to), matrices * to->element_bytes);
    layout->bytes = layout->offsets[role] + min64(bytes, INT64_MAX / 4);
    if (!copy.pieces)
        return NULL;

    struct launch launch;
    clg_launch_init(&launch, schedule);
    clg_add_sources(&launch, "weights/arguments.h", "weights/arrange.cl");
    clg_define_element(&launch, to->element_bytes);
    clg_add_input(&launch, from, offsetof(struct arrange_arguments, from.offset));
    clg_add_output(&launch, (struct address){CLGEMM_BUFFER_OUT, layout->offsets[role]},
                   offsetof(struct arrange_arguments, to_offset));
    clg_add_arguments(&launch, &copy, sizeof copy);
    clg_spread_items(&launch, schedule->device, copy.pieces, HELPER_GROUP);
    return clg_add_launch(schedule, &launch);
}

static const char *add_plain_copy(struct schedule *schedule, struct weights_layout *layout,
                                  const struct problem *problem, clgemm_buffer role)
{
    int64_t bytes = clg_problem_bytes(problem, role);
    return add_arranging(schedule, layout, role, (struct address){role, 0},
                         (struct arrange_arguments){.from.inc = 1, .batch_size = {1, 1, 1, 1}},
                         &(struct arrangement){1, 1, bytes, bytes, false});
}

static const char *add_b(struct schedule *schedule, struct weights_layout *layout,
                         const struct problem *problem)
{
    struct contraction contraction;
    clg_lower(&contraction, problem);
    const struct operand *weights = weights_of(&contraction);
    if (stays_unflipped(&contraction))
        return add_plain_copy(schedule, layout, problem, CLGEMM_BUFFER_B);
    const char *refusal =
        contraction.phases.count && contraction.k ? clg_add_flip(schedule, &contraction) : NULL;
    if (refusal)
        return refusal;

    /* The contraction counts the parts of complex numbers, and the elements within packed bytes. */
    const struct arrangement to = arrangement_of(&contraction, weights, schedule->device, problem);
#define ELEMENTS(count) (bytes_of(weights->type, count) / to.element_bytes)
    int64_t apart = ELEMENTS(weights->ld), adjacent = weights->strided ? ELEMENTS(weights->inc) : 1;
    struct arrange_arguments copy = {.from = {.ld = weights->k_major ? apart : adjacent,
                                              .inc = weights->k_major ? adjacent : apart}};
    for (int axis = 0; axis < CLGEMM_MAX_BATCH_RANK; axis++) {
        copy.from.batch_stride[axis] = ELEMENTS(weights->batch_stride[axis]);
        copy.batch_size[axis] = stored_matrices(&contraction, weights, axis);
    }
    return add_arranging(schedule, layout, CLGEMM_BUFFER_B, address_of(weights), copy, &to);
}

int64_t clg_after_weights(const struct device *device, const struct problem *problem)
{
    struct weights_layout layout = {0};
    add_b(&(struct schedule){.device = device}, &layout, problem);
    return round_up(layout.bytes, PART_ALIGNMENT);
}

const char *clg_solve_weights(struct schedule *schedule, struct weights_layout *layout,
                              const struct problem *problem)
{
    *layout = (struct weights_layout){0};
    const char *refusal = add_b(schedule, layout, problem);
    if (!refusal && clg_suits_winograd(problem))
        refusal = clg_prepare_winograd(schedule, layout, problem);
    if (!refusal)
        refusal = add_plain_copy(schedule, layout, problem, CLGEMM_BUFFER_SCALE_B);
    if (!refusal)
        refusal = add_plain_copy(schedule, layout, problem, CLGEMM_BUFFER_ZERO_B);
    if (!refusal && layout->bytes > schedule->device->max_buffer_bytes)
        return "the weights are larger than the device's largest buffer";
    return refusal;
}
