#include "harness/trial.h"

#include "context.h"
#include "harness/element.h"
#include "harness/reference.h"
#include "harness/timing.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    /* Inputs repeat after a prime number of elements. No tile or line lines up with that, and the
     * host needs no copy of a large tensor. */
    PERIOD = 100003,
    MOST_SETS = 64,
    GUARD_BYTES = 4096,
    POISON = 0xFF, /* a NaN in every type */
    SAMPLED_TERMS = 8000000,
    FEWEST_SAMPLES = 512,
    MOST_SAMPLES = 65536,
};

struct sample {
    int64_t index;
    double expected, tolerance;
};

static clgemm_type type_of(const struct trial *trial, clgemm_buffer role)
{
    return role <= CLGEMM_BUFFER_B ? trial->type : trial->out_type;
}

static size_t buffer_bytes(const struct trial *trial, clgemm_buffer role)
{
    return trial->pitch[role] * (size_t)trial->sets + GUARD_BYTES;
}

/* Draws one period of `values`, and repeats it through the buffer by doubling. */
static clgemm_status fill(struct trial *trial, clgemm_buffer role, double *values)
{
    clgemm_type type = type_of(trial, role);
    cl_mem buffer = trial->buffers[role];
    int64_t size = (int64_t)buffer_bytes(trial, role);
    int64_t filled = min64(size, (int64_t)PERIOD * type_bytes(type));
    void *stored = malloc((size_t)filled);
    if (!stored)
        return clg_out_of_memory();
    uint64_t state = role;
    for (int64_t i = 0; i < filled / type_bytes(type); i++) {
        element_set(stored, type, i, (double)(next_random(&state) >> 11) * 0x1p-52 - 1);
        values[i] = element_get(stored, type, i);
    }
    clgemm_status status = CLG_CALL(clEnqueueWriteBuffer, trial->queue, buffer, CL_TRUE, 0,
                                    (size_t)filled, stored, 0, NULL, NULL);
    free(stored);
    for (; filled < size && !status; filled *= 2)
        status = CLG_CALL(clEnqueueCopyBuffer, trial->queue, buffer, buffer, 0, (size_t)filled,
                          (size_t)min64(filled, size - filled), 0, NULL, NULL);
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

static clgemm_status take_samples(struct trial *trial, double values[][PERIOD])
{
    struct contraction contraction;
    clg_lower(&contraction, &trial->problem);
    struct output_shape shape = reference_shape(&trial->problem);
    int64_t outputs = shape.lines * shape.length;
    int64_t wanted = max64(FEWEST_SAMPLES, SAMPLED_TERMS / (contraction.k + 1));
    trial->sample_count = min64(outputs, min64(wanted, MOST_SAMPLES));
    trial->samples = calloc((size_t)trial->sample_count + 1, sizeof *trial->samples);
    if (!trial->samples)
        return clg_out_of_memory();
    struct tensor a = {values[CLGEMM_BUFFER_A], PERIOD}, b = {values[CLGEMM_BUFFER_B], PERIOD};
    uint64_t state = 0;
    for (int64_t i = 0; i < trial->sample_count; i++) {
        int64_t index = trial->sample_count == outputs ? i : sample_index(shape, i, &state);
        struct product product = reference_product(&trial->problem, index, a, b);
        double bias =
            contraction.bias ? values[CLGEMM_BUFFER_BIAS][product.bias_index % PERIOD] : 0;
        double expected = product.sum + bias;
        product.magnitude += fabs(bias);
        trial->samples[i] = (struct sample){
            index, expected, reference_tolerance(&trial->problem, product, expected)};
    }
    return CLGEMM_SUCCESS;
}

static clgemm_status size_buffers(struct trial *trial, const struct device *device)
{
    int64_t total = 0;
    for (clgemm_buffer role = CLGEMM_BUFFER_A; role <= CLGEMM_BUFFER_OUT; role++) {
        int64_t bytes = role == CLGEMM_BUFFER_C ? 0 : clg_problem_bytes(&trial->problem, role);
        if (bytes + 3 * (int64_t)GUARD_BYTES > device->max_buffer_bytes)
            return clg_fail(CLGEMM_UNSUPPORTED,
                            "it needs a buffer of %" PRId64 " bytes, and the device's largest has "
                            "%" PRId64 "; use a smaller problem",
                            bytes, device->max_buffer_bytes);
        trial->bytes[role] = (size_t)bytes;
        trial->pitch[role] = (size_t)round_up(bytes, GUARD_BYTES) + GUARD_BYTES;
        total += bytes;
    }
    /* Twice the last cache of a large device of each kind. */
    int64_t rotated = min64(device->is_cpu ? 64 << 20 : 128 << 20, device->max_buffer_bytes / 4);
    trial->sets = (int)min64(ceil_div(rotated, total + 1), MOST_SETS);
    return CLGEMM_SUCCESS;
}

static clgemm_status create_buffers(struct trial *trial, cl_context context,
                                    double values[][PERIOD])
{
    for (clgemm_buffer role = CLGEMM_BUFFER_A; role <= CLGEMM_BUFFER_OUT; role++) {
        if (role == CLGEMM_BUFFER_C)
            continue;
        cl_int error;
        trial->buffers[role] =
            clCreateBuffer(context, CL_MEM_READ_WRITE, buffer_bytes(trial, role), NULL, &error);
        CLG_TRY(clg_check(error, "clCreateBuffer"));
        /* The output too, so that no timed launch is the first to touch its pages. */
        CLG_TRY(fill(trial, role, values[role]));
    }
    return CLGEMM_SUCCESS;
}

clgemm_status trial_init(struct trial *trial, clgemm_context *context, cl_command_queue queue,
                         const struct problem *problem)
{
    struct contraction contraction;
    clg_lower(&contraction, problem);
    *trial = (struct trial){.problem = *problem,
                            .context = context,
                            .queue = queue,
                            .type = contraction.type,
                            .out_type = contraction.out_type};
    CLG_TRY(size_buffers(trial, &context->device));
    double(*values)[PERIOD] = calloc(CLGEMM_BUFFER_OUT + 1, sizeof *values);
    trial->readback = malloc(trial->pitch[CLGEMM_BUFFER_OUT] + GUARD_BYTES);
    clgemm_status status = values && trial->readback ? create_buffers(trial, context->cl, values)
                                                     : clg_out_of_memory();
    if (!status)
        status = take_samples(trial, values);
    free(values);
    return status ? status : CLG_CALL(clFinish, queue);
}

void trial_free(struct trial *trial)
{
    for (clgemm_buffer role = CLGEMM_BUFFER_A; role <= CLGEMM_BUFFER_OUT; role++)
        if (trial->buffers[role])
            clReleaseMemObject(trial->buffers[role]);
    free(trial->samples);
    free(trial->readback);
    *trial = (struct trial){0};
}

static size_t offset_of(const struct trial *trial, clgemm_buffer role, int set)
{
    size_t guard = role == CLGEMM_BUFFER_OUT ? GUARD_BYTES : 0;
    return (guard + trial->pitch[role] * (size_t)set) / (size_t)type_bytes(type_of(trial, role));
}

clgemm_operands trial_operands(const struct trial *trial, int set)
{
    clgemm_operands operands;
    clgemm_operands_init(&operands, sizeof operands);
    operands.a = trial->buffers[CLGEMM_BUFFER_A];
    operands.b = trial->buffers[CLGEMM_BUFFER_B];
    operands.bias = trial->buffers[CLGEMM_BUFFER_BIAS];
    operands.out = trial->buffers[CLGEMM_BUFFER_OUT];
    operands.a_offset = offset_of(trial, CLGEMM_BUFFER_A, set);
    operands.b_offset = offset_of(trial, CLGEMM_BUFFER_B, set);
    operands.bias_offset = offset_of(trial, CLGEMM_BUFFER_BIAS, set);
    operands.out_offset = offset_of(trial, CLGEMM_BUFFER_OUT, set);
    return operands;
}

/* The elements that no longer hold the poison. */
static int64_t count_written(const unsigned char *bytes, int64_t count, clgemm_type type)
{
    int64_t written = 0;
    if (type_bytes(type) == 2)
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
    int size = type_bytes(trial->out_type);
    int64_t outputs = shape.lines * shape.length, inside = 0;
    /* Without gaps, the lines are one. */
    if ((int64_t)trial->bytes[CLGEMM_BUFFER_OUT] == outputs * size)
        shape = (struct output_shape){1, outputs};
    for (int64_t line = 0; outputs && line < shape.lines; line++)
        inside += count_written(trial->readback + GUARD_BYTES +
                                    size * reference_offset(&trial->problem, line * shape.length),
                                shape.length, trial->out_type);
    if (inside < outputs)
        return clg_fail(CLGEMM_INVALID, "%" PRId64 " of %" PRId64 " outputs were not written",
                        outputs - inside, outputs);
    int64_t all = count_written(trial->readback, (int64_t)read_bytes / size, trial->out_type);
    if (all > inside)
        return clg_fail(CLGEMM_INVALID, "%" PRId64 " elements outside the output were written",
                        all - inside);
    return CLGEMM_SUCCESS;
}

clgemm_status trial_verify(struct trial *trial, clgemm_plan *plan)
{
    const unsigned char poison[4] = {POISON, POISON, POISON, POISON};
    clgemm_operands operands = trial_operands(trial, 0);
    size_t bytes = trial->pitch[CLGEMM_BUFFER_OUT] + GUARD_BYTES;
    CLG_TRY(CLG_CALL(clEnqueueFillBuffer, trial->queue, operands.out, poison, sizeof poison, 0,
                     bytes, 0, NULL, NULL));
    CLG_TRY(clgemm_plan_enqueue(plan, trial->queue, &operands, 0, NULL, NULL));
    CLG_TRY(CLG_CALL(clEnqueueReadBuffer, trial->queue, operands.out, CL_TRUE, 0, bytes,
                     trial->readback, 0, NULL, NULL));
    CLG_TRY(check_coverage(trial, bytes));
    for (int64_t i = 0; i < trial->sample_count; i++) {
        const struct sample *sample = &trial->samples[i];
        double found = element_get(trial->readback + GUARD_BYTES, trial->out_type,
                                   reference_offset(&trial->problem, sample->index));
        if (!(fabs(found - sample->expected) <= sample->tolerance))
            return clg_fail(CLGEMM_INVALID, "output %" PRId64 " is %.9g, and should be %.9g",
                            sample->index, found, sample->expected);
    }
    return CLGEMM_SUCCESS;
}

clgemm_status trial_time(double *microseconds, struct trial *trial, clgemm_plan *plan, int count)
{
    double start = seconds_now();
    for (int i = 0; i < count; i++) {
        clgemm_operands operands = trial_operands(trial, trial->next_set);
        trial->next_set = (trial->next_set + 1) % trial->sets;
        CLG_TRY(clgemm_plan_enqueue(plan, trial->queue, &operands, 0, NULL, NULL));
    }
    CLG_TRY(CLG_CALL(clFinish, trial->queue));
    *microseconds = (seconds_now() - start) * 1e6 / count;
    return CLGEMM_SUCCESS;
}
