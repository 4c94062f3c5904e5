#include "tooling/trial.h"

#include "problem/blas.h"
#include "runtime/context.h"
#include "runtime/plan.h"
#include "tooling/element.h"
#include "tooling/reference.h"
#include "tooling/slots.h"
#include "tooling/timing.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    /* Inputs repeat after a prime number of elements. No tile or line lines up with that, and the
     * host needs no copy of a large tensor. */
    PERIOD = 100003,
    PACKED_PERIOD = 256 * 389,
    MOST_SETS = 64,
    GUARD_BYTES = 4096,
    POISON = 0xFF, /* a NaN in every floating type */
    SAMPLED_TERMS = 8000000,
    FEWEST_SAMPLES = 128,
    FEWEST_QUERIES = 16,
    MOST_SAMPLES = 65536,
};

/* With elements that shrink as the order grows, it makes a triangle so near to the identity that
 * neither a solution nor a peer's many calls in place overflow. */
#define DIAGONAL 1.03125

struct sample {
    int64_t index;
    struct range range;
};

static clgemm_type type_of(const struct trial *trial, clgemm_buffer role)
{
    return real_type(clg_buffer_type(&trial->problem.formula, role));
}

static int64_t period_of(clgemm_type type)
{
    return is_packed(type) ? PACKED_PERIOD : PERIOD;
}

static size_t buffer_bytes(const struct trial *trial, clgemm_buffer role)
{
    return trial->pitch[role] * (size_t)trial->sets + GUARD_BYTES;
}

/* Uneven runs that cover all the rows: each group has half as many again as the one before, in
 * cycles of eight. */
static void deal_rows(int32_t *counts, const clgemm_matmul *matmul)
{
    double total = 0, dealt = 0;
    for (int64_t group = 0; group < matmul->groups; group++)
        total += pow(1.5, (double)(group % 8));
    for (int64_t group = 0, rows = 0; group < matmul->groups; rows += counts[group++]) {
        dealt += pow(1.5, (double)(group % 8));
        counts[group] = (int32_t)(llround((double)matmul->m * dealt / total) - rows);
    }
}

/* From all the keys down to half of them. */
static void deal_keys(int32_t *counts, const clgemm_attention *attention)
{
    for (int64_t i = 0; i < attention->batch; i++)
        counts[i] = (int32_t)(attention->keys - attention->keys / 2 * i / attention->batch);
}

/* Draws one period of `values`, and repeats it through the buffer by doubling. */
static clgemm_status fill(struct trial *trial, clgemm_buffer role, double *values)
{
    clgemm_type type = type_of(trial, role);
    cl_mem buffer = trial->buffers[role];
    int64_t size = (int64_t)buffer_bytes(trial, role);
    int64_t filled = min64(size, bytes_of(type, period_of(type)));
    if (role == CLGEMM_BUFFER_COUNTS)
        filled = (int64_t)trial->pitch[role];
    int64_t count = filled / clg_types[type].bytes * clg_types[type].elements;
    void *stored = calloc(1, (size_t)filled);
    if (!stored)
        return clg_out_of_memory();
    uint64_t state = role;
    const bool is_attention = trial->problem.operation == OPERATION_ATTENTION;
    if (role == CLGEMM_BUFFER_COUNTS && is_attention)
        deal_keys(stored, &trial->problem.attention);
    else if (role == CLGEMM_BUFFER_COUNTS)
        deal_rows(stored, &trial->problem.matmul);
    else
        elements_draw(stored, type, 0, count, false, &state);
    for (int64_t i = 0; is_attention && type == CLGEMM_U8 && i < count; i++)
        ((uint8_t *)stored)[i] %= 4; /* so that the mask hides some keys */
    for (int64_t i = 0; role == CLGEMM_BUFFER_A && has_triangular_a(&trial->problem) && i < count;
         i++)
        element_set(stored, type, i,
                    element_get(stored, type, i) /
                        (2 * sqrt((double)order_of(&trial->problem.blas))));
    for (int64_t i = 0; i < count; i++)
        values[i] = element_get(stored, type, i);
    clgemm_status status = CLG_CALL(clEnqueueWriteBuffer, trial->queue, buffer, CL_TRUE, 0,
                                    (size_t)filled, stored, 0, NULL, NULL);
    free(stored);
    for (; filled < size && !status; filled *= 2)
        status = CLG_CALL(clEnqueueCopyBuffer, trial->queue, buffer, buffer, 0, (size_t)filled,
                          (size_t)min64(filled, size - filled), 0, NULL, NULL);
    return status;
}

static clgemm_status write_diagonal(const struct trial *trial, int set)
{
    const clgemm_blas *blas = &trial->problem.blas;
    const clgemm_type type = trial->problem.formula.type;
    const size_t size = (size_t)type_bytes(type), order = (size_t)order_of(blas);
    char *diagonal = calloc(order, size);
    if (!diagonal)
        return clg_out_of_memory();
    for (size_t i = 0; i < order; i++)
        element_set(diagonal + i * size, real_type(type), 0, DIAGONAL);
    /* NVIDIA's driver wants room for a whole pitch after each row, so the last goes on its own. */
    cl_mem a = trial->buffers[CLGEMM_BUFFER_A];
    const size_t start[3] = {trial->pitch[CLGEMM_BUFFER_A] * (size_t)set}, origin[3] = {0};
    const size_t region[3] = {size, order - 1, 1}, pitch = ((size_t)blas->lda + 1) * size;
    clgemm_status status = CLG_CALL(clEnqueueWriteBuffer, trial->queue, a, CL_TRUE,
                                    start[0] + region[1] * pitch, size, diagonal, 0, NULL, NULL);
    if (!status && order > 1)
        status = CLG_CALL(clEnqueueWriteBufferRect, trial->queue, a, CL_TRUE, start, origin, region,
                          pitch, 0, size, 0, diagonal, 0, NULL, NULL);
    free(diagonal);
    return status;
}

/* Half of the samples lie on the output's edges, where kernels go wrong most. */
static int64_t sample_index(struct output_shape shape, int64_t number, uint64_t *state)
{
    int64_t line = (int64_t)(next_random(state) % (uint64_t)shape.lines);
    int64_t place = (int64_t)(next_random(state) % (uint64_t)shape.length);
    if (number % 8 < 2)
        line = number % 2 ? shape.lines - 1 : 0;
    else if (number % 8 < 4)
        place = number % 2 ? shape.length - 1 : 0;
    return line * shape.length + place;
}

/* The outputs of a query cost little more than one of them does. */
static void sample_queries(struct trial *trial, const struct reference *reference)
{
    const struct output_shape shape = reference_shape(&trial->problem);
    const int64_t lines = trial->sample_count / shape.length;
    uint64_t state = 0;
    trial->sample_count = 0;
    for (int64_t i = 0; i < lines; i++) {
        struct range ranges[CLGEMM_MAX_DEPTH];
        int64_t line =
            lines == shape.lines ? i : sample_index(shape, i < 2 ? i : 7, &state) / shape.length;
        reference_attention(ranges, reference, line);
        for (int64_t place = 0; place < shape.length; place++)
            trial->samples[trial->sample_count++] =
                (struct sample){line * shape.length + place, ranges[place]};
    }
}

static clgemm_status take_samples(struct trial *trial)
{
    struct contraction contraction;
    clg_lower(&contraction, &trial->problem);
    struct output_shape shape = reference_shape(&trial->problem);
    int64_t outputs = shape.lines * shape.length;
    int64_t fewest = contraction.is_attention ? FEWEST_QUERIES * shape.length : FEWEST_SAMPLES;
    int64_t wanted = max64(fewest, SAMPLED_TERMS / (contraction.k + 1));
    trial->sample_count = min64(outputs, min64(wanted, MOST_SAMPLES));
    free(trial->samples);
    trial->samples = calloc((size_t)trial->sample_count + 1, sizeof *trial->samples);
    if (!trial->samples)
        return clg_out_of_memory();
    struct reference reference = {.problem = &trial->problem,
                                  .operands = trial->operands,
                                  .found = trial->readback + GUARD_BYTES,
                                  .diagonal = DIAGONAL};
    for (clgemm_buffer role = 0; role < (clgemm_buffer)CLG_BUFFERS; role++)
        reference.tensors[role] =
            (struct tensor){trial->values + (size_t)role * PERIOD, period_of(type_of(trial, role))};
    if (contraction.is_attention) {
        sample_queries(trial, &reference);
        return CLGEMM_SUCCESS;
    }
    uint64_t state = 0;
    for (int64_t i = 0, drawn = trial->sample_count; i < drawn; i++) {
        int64_t index = drawn == outputs ? i : sample_index(shape, i, &state);
        const struct product product = reference_product(&reference, index);
        if (product.exists)
            trial->samples[i - (drawn - trial->sample_count)] =
                (struct sample){index, reference_output(&reference, product, index)};
        else
            trial->sample_count--;
    }
    return CLGEMM_SUCCESS;
}

static clgemm_status size_buffers(struct trial *trial, const struct device *device)
{
    int64_t total = 0;
    for (clgemm_buffer role = 0; role < (clgemm_buffer)CLG_BUFFERS; role++) {
        bool unused = role == CLGEMM_BUFFER_C && clg_c_is_like_output(&trial->problem);
        int64_t bytes = unused ? 0 : clg_problem_bytes(&trial->problem, role);
        if (bytes + 3 * (int64_t)GUARD_BYTES > device->max_buffer_bytes)
            return clg_fail(CLGEMM_UNSUPPORTED,
                            "it needs a buffer of %" PRId64 " bytes, and the device's largest has "
                            "%" PRId64 "; use a smaller problem",
                            bytes, device->max_buffer_bytes);
        trial->bytes[role] = (size_t)bytes;
        trial->pitch[role] = (size_t)round_up(bytes, GUARD_BYTES) + GUARD_BYTES;
        if (has_own_scales(type_of(trial, role))) /* each set starts with a whole, aligned block */
            trial->pitch[role] = (size_t)round_up(
                (int64_t)trial->pitch[role], 128 * (int64_t)clg_types[type_of(trial, role)].bytes);
        total += bytes;
    }
    /* Twice the last cache of a large device of each kind. */
    int64_t rotated = min64(device->is_cpu ? 64 << 20 : 128 << 20, device->max_buffer_bytes / 4);
    trial->sets = (int)min64(ceil_div(rotated, total + 1), MOST_SETS);
    return CLGEMM_SUCCESS;
}

static clgemm_status create_buffers(struct trial *trial, cl_context context)
{
    for (clgemm_buffer role = 0; role < (clgemm_buffer)CLG_BUFFERS; role++) {
        if (!trial->bytes[role] && role != CLGEMM_BUFFER_OUT)
            continue;
        cl_int error;
        trial->buffers[role] =
            clCreateBuffer(context, CL_MEM_READ_WRITE, buffer_bytes(trial, role), NULL, &error);
        CLG_TRY(clg_check(error, "clCreateBuffer"));
        /* The output too, so that no timed launch is the first to touch its pages. */
        CLG_TRY(fill(trial, role, trial->values + (size_t)role * PERIOD));
    }
    for (int set = 0;
         has_triangular_a(&trial->problem) && trial->bytes[CLGEMM_BUFFER_A] && set < trial->sets;
         set++)
        CLG_TRY(write_diagonal(trial, set));
    return CLGEMM_SUCCESS;
}

static void describe_set(struct trial *trial, int set)
{
    const struct formula *formula = &trial->problem.formula;
    clgemm_operands *operands = &trial->operands[set];
    clgemm_operands_init(operands, sizeof *operands);
    operands->beta =
        trial->buffers[CLGEMM_BUFFER_C] && trial->problem.operation != OPERATION_ATTENTION;
    operands->low = 0;
    operands->high = 6;
    /* So that few outputs saturate. */
    operands->out_scale = is_integer(formula->type) ? 0x1p12 : 0.25;
    for (clgemm_buffer role = 0; role < (clgemm_buffer)CLG_BUFFERS; role++) {
        size_t start =
            (role == CLGEMM_BUFFER_OUT ? GUARD_BYTES : 0) + trial->pitch[role] * (size_t)set;
        set_operand(operands, role, trial->buffers[role],
                    start / (size_t)type_bytes(clg_buffer_type(formula, role)));
    }
}

static bool has_expressions(const struct formula *formula)
{
    return *formula->expressions[OF_RESULT] || *formula->expressions[OF_A] ||
           *formula->expressions[OF_B];
}

bool is_verifiable(const struct problem *problem)
{
    return !has_expressions(&problem->formula);
}

bool is_plain_product(const struct problem *problem)
{
    const struct formula *formula = &problem->formula;
    const clgemm_matmul *matmul = &problem->matmul;
    return formula->b_type == formula->type && formula->out_type == formula->type &&
           clg_c_is_like_output(problem) && !formula->bias && !formula->activation &&
           !formula->scale_a && !formula->scale_b && !has_expressions(formula) &&
           (problem->operation != OPERATION_MATMUL ||
            (matmul->batch[1] == 1 && !matmul->groups && matmul->inc_a == CLGEMM_PACKED &&
             matmul->inc_b == CLGEMM_PACKED && matmul->inc_c == CLGEMM_PACKED));
}

clgemm_status trial_init(struct trial *trial, clgemm_context *context, cl_command_queue queue,
                         const struct problem *problem)
{
    *trial = (struct trial){.problem = *problem, .context = context, .queue = queue};
    CLG_TRY(size_buffers(trial, &context->device));
    trial->values = calloc(CLG_BUFFERS, PERIOD * sizeof *trial->values);
    trial->readback = malloc(trial->pitch[CLGEMM_BUFFER_OUT] + GUARD_BYTES);
    trial->operands = calloc((size_t)trial->sets, sizeof *trial->operands);
    clgemm_status status = trial->values && trial->readback && trial->operands
                               ? create_buffers(trial, context->cl)
                               : clg_out_of_memory();
    for (int set = 0; set < trial->sets && !status; set++)
        describe_set(trial, set);
    return status ? status : CLG_CALL(clFinish, queue);
}

void trial_free(struct trial *trial)
{
    for (int role = 0; role < CLG_BUFFERS; role++)
        if (trial->buffers[role])
            clReleaseMemObject(trial->buffers[role]);
    for (int set = 0; trial->operands && set < trial->sets; set++)
        clgemm_weights_destroy((clgemm_weights *)trial->operands[set].weights);
    free(trial->operands);
    free(trial->values);
    free(trial->samples);
    free(trial->readback);
    *trial = (struct trial){0};
}

/* The first plan prepares them, and they serve the others. */
static clgemm_status prepare_weights(struct trial *trial, clgemm_plan *plan)
{
    if (!clg_has_constant_b(&trial->problem) || is_empty(&plan->task.contraction))
        return CLGEMM_SUCCESS;
    for (int set = 0; set < trial->sets; set++) {
        clgemm_operands *operands = &trial->operands[set];
        clgemm_weights *weights;
        if (operands->weights)
            continue;
        CLG_TRY(clgemm_weights_prepare(&weights, plan, trial->queue, operands, 0, NULL));
        operands->weights = weights;
    }
    return CLGEMM_SUCCESS;
}

/* The elements that no longer hold the poison. */
static int64_t count_written(const unsigned char *bytes, int64_t count, clgemm_type type)
{
    int64_t written = 0;
    if (type_bytes(type) == 1)
        for (int64_t i = 0; i < count; i++)
            written += bytes[i] != UINT8_MAX;
    else if (type_bytes(type) == 2)
        for (int64_t i = 0; i < count; i++)
            written += ((const uint16_t *)bytes)[i] != UINT16_MAX;
    else if (type_bytes(type) == 4)
        for (int64_t i = 0; i < count; i++)
            written += ((const uint32_t *)bytes)[i] != UINT32_MAX;
    else
        for (int64_t i = 0; i < count; i++)
            written += ((const uint64_t *)bytes)[i] != UINT64_MAX;
    return written;
}

static clgemm_status check_coverage(const struct trial *trial, size_t read_bytes)
{
    struct output_shape shape = reference_shape(&trial->problem);
    clgemm_type type = type_of(trial, CLGEMM_BUFFER_OUT);
    int size = type_bytes(type);
    int64_t outputs = shape.lines * shape.length, inside = 0;
    const bool is_triangle =
        trial->problem.operation == OPERATION_BLAS && is_rank_update(&trial->problem.blas);
    const int64_t parts = is_complex(trial->problem.formula.type) ? 2 : 1;
    /* Without gaps, the lines are one. */
    if (is_triangle)
        outputs = shape.lines * (shape.lines + 1) / 2 * parts;
    else if ((int64_t)trial->bytes[CLGEMM_BUFFER_OUT] == outputs * size)
        shape = (struct output_shape){1, outputs};
    else if (clg_stored_matrix(&trial->problem, CLGEMM_BUFFER_OUT).inc != 1)
        shape = (struct output_shape){outputs, 1};
    for (int64_t line = 0; outputs && line < shape.lines; line++) {
        int64_t first = line * shape.length, count = shape.length;
        if (is_triangle) {
            const struct stored_part part = stored_part(&trial->problem, CLGEMM_BUFFER_OUT, line);
            first += part.first * parts;
            count = (part.end - part.first) * parts;
        }
        inside +=
            count_written(trial->readback + GUARD_BYTES +
                              size * reference_offset(&trial->problem, CLGEMM_BUFFER_OUT, first),
                          count, type);
    }
    if (inside < outputs)
        return clg_fail(CLGEMM_INVALID, "%" PRId64 " of %" PRId64 " outputs were not written",
                        outputs - inside, outputs);
    int64_t all = count_written(trial->readback, (int64_t)read_bytes / size, type);
    if (all > inside)
        return clg_fail(CLGEMM_INVALID, "%" PRId64 " elements outside the output were written",
                        all - inside);
    return CLGEMM_SUCCESS;
}

static clgemm_status launch_over(unsigned char poison, unsigned char *readback, size_t bytes,
                                 const struct trial *trial, clgemm_plan *plan)
{
    const unsigned char pattern[4] = {poison, poison, poison, poison};
    cl_mem out = trial->buffers[CLGEMM_BUFFER_OUT];
    CLG_TRY(CLG_CALL(clEnqueueFillBuffer, trial->queue, out, pattern, sizeof pattern, 0, bytes, 0,
                     NULL, NULL));
    CLG_TRY(clgemm_plan_enqueue(plan, trial->queue, trial->operands, 0, NULL, NULL));
    return CLG_CALL(clEnqueueReadBuffer, trial->queue, out, CL_TRUE, 0, bytes, readback, 0, NULL,
                    NULL);
}

/* The poison is a fine integer. What is written both over it and over its opposite loses it. */
static clgemm_status unmask_integers(const struct trial *trial, clgemm_plan *plan, size_t bytes)
{
    unsigned char *second = malloc(bytes);
    if (!second)
        return clg_out_of_memory();
    clgemm_status status = launch_over(0, second, bytes, trial, plan);
    for (size_t i = 0; i < bytes && !status; i++)
        trial->readback[i] &= (unsigned char)~second[i];
    free(second);
    return status;
}

static clgemm_status check_samples(const struct trial *trial)
{
    for (int64_t i = 0; i < trial->sample_count; i++) {
        const struct sample *sample = &trial->samples[i];
        double found =
            element_get(trial->readback + GUARD_BYTES, type_of(trial, CLGEMM_BUFFER_OUT),
                        reference_offset(&trial->problem, CLGEMM_BUFFER_OUT, sample->index));
        if (!is_within(sample->range, found))
            return clg_fail(CLGEMM_INVALID,
                            "output %" PRId64 " is %.9g, and should be %.9g to %.9g", sample->index,
                            found, sample->range.low, sample->range.high);
    }
    return CLGEMM_SUCCESS;
}

static clgemm_status verify_by_samples(struct trial *trial, clgemm_plan *plan)
{
    size_t bytes = trial->pitch[CLGEMM_BUFFER_OUT] + GUARD_BYTES;
    CLG_TRY(prepare_weights(trial, plan));
    CLG_TRY(launch_over(POISON, trial->readback, bytes, trial, plan));
    if (!trial->samples || plan->task.contraction.is_solve)
        CLG_TRY(take_samples(trial));
    if (!is_integer(type_of(trial, CLGEMM_BUFFER_OUT))) {
        CLG_TRY(check_coverage(trial, bytes));
        return check_samples(trial);
    }
    CLG_TRY(check_samples(trial));
    CLG_TRY(unmask_integers(trial, plan, bytes));
    return check_coverage(trial, bytes);
}

clgemm_status trial_verify(struct trial *trial, clgemm_plan *plan)
{
    if (is_verifiable(&trial->problem))
        return verify_by_samples(trial, plan);
    struct problem problem = plan->problem;
    struct trial plain;
    clgemm_plan *plain_plan = NULL;
    clg_drop_expressions(&problem);
    clgemm_status status = trial_init(&plain, trial->context, trial->queue, &problem);
    if (!status)
        status = clg_plan_with(&plain_plan, trial->context, &problem, &plan->choice);
    if (!status)
        status = verify_by_samples(&plain, plain_plan);
    clgemm_plan_destroy(plain_plan);
    trial_free(&plain);
    return status;
}

clgemm_status trial_time(double *microseconds, struct trial *trial, clgemm_plan *plan, int count)
{
    CLG_TRY(prepare_weights(trial, plan));
    double start = seconds_now();
    for (int i = 0; i < count; i++) {
        const clgemm_operands *operands = &trial->operands[trial->next_set];
        trial->next_set = (trial->next_set + 1) % trial->sets;
        CLG_TRY(clgemm_plan_enqueue(plan, trial->queue, operands, 0, NULL, NULL));
    }
    CLG_TRY(CLG_CALL(clFinish, trial->queue));
    *microseconds = (seconds_now() - start) * 1e6 / count;
    return CLGEMM_SUCCESS;
}
