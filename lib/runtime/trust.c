#include "runtime/trust.h"

#include "base/binary_cache.h"
#include "base/text.h"
#include "runtime/context.h"
#include "runtime/plan.h"
#include "solvers/matrix_unit.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The three values that an input's elements take, and their bits. */
struct alphabet {
    float values[3];
    uint16_t bits[3];
};

#define SIGNS(one, bits, sign)                                                                     \
    {                                                                                              \
        {-(one), 0, one},                                                                          \
        {                                                                                          \
            (bits) | (sign), 0, bits                                                               \
        }                                                                                          \
    }
#define SIGNED_BYTES                                                                               \
    {                                                                                              \
        {-1, 0, 1},                                                                                \
        {                                                                                          \
            0xFF, 0, 1                                                                             \
        }                                                                                          \
    }

/* In f16, A is subnormal, since some instructions take those for zero. */
static const struct coding {
    clgemm_type type;
    const char *keys; /* for the problem's text */
    struct alphabet a, b;
} codings[] = {
    {CLGEMM_BF16, "", SIGNS(1, 0x3F80, 0x8000), SIGNS(1, 0x3F80, 0x8000)},
    {CLGEMM_F16, "out_type=f32", SIGNS(0x1p-15F, 0x0200, 0x8000), SIGNS(0x1p15F, 0x7800, 0x8000)},
    {CLGEMM_I8, "out_type=f32", SIGNED_BYTES, SIGNED_BYTES},
    {CLGEMM_U8, "out_type=f32 b_type=i8", {{255, 0, 1}, {0xFF, 0, 1}}, SIGNED_BYTES},
    {CLGEMM_E4M3, "out_type=f32", SIGNS(1, 0x38, 0x80), SIGNS(1, 0x38, 0x80)},
    {CLGEMM_E5M2, "out_type=f32", SIGNS(1, 0x3C, 0x80), SIGNS(1, 0x3C, 0x80)},
};

static const struct coding *coding_of(clgemm_type type)
{
    for (size_t i = 0; i < COUNT_OF(codings); i++)
        if (codings[i].type == type)
            return &codings[i];
    return NULL;
}

/* The host's copy of a probe's one buffer: A and B, both k-major, and then the output. */
struct tensors {
    unsigned char *stored;
    float *inputs;
};

static void draw_inputs(struct tensors host, const clgemm_matmul *matmul)
{
    const struct coding *coding = coding_of(matmul->type);
    uint64_t random = 1;
    for (int64_t i = 0; i < (matmul->m + matmul->n) * matmul->k; i++) {
        const struct alphabet *alphabet = i < matmul->m * matmul->k ? &coding->a : &coding->b;
        const uint64_t letter = next_random(&random) % 3;
        host.inputs[i] = alphabet->values[letter];
        if (type_bytes(matmul->type) == 1)
            host.stored[i] = (unsigned char)alphabet->bits[letter];
        else
            memcpy(host.stored + 2 * i, &alphabet->bits[letter], 2);
    }
}

static clgemm_status multiply(clgemm_plan *plan, cl_command_queue queue, unsigned char *host)
{
    const clgemm_matmul *matmul = &plan->problem.matmul;
    size_t input_bytes = plan->bytes[CLGEMM_BUFFER_A] + plan->bytes[CLGEMM_BUFFER_B];
    clgemm_operands operands;
    clgemm_operands_init(&operands, sizeof operands);
    operands.b_offset = (size_t)(matmul->m * matmul->k);
    operands.out_offset = input_bytes / (size_t)type_bytes(matmul->out_type);
    size_t bytes = input_bytes + plan->bytes[CLGEMM_BUFFER_OUT];
    cl_int error;
    cl_mem buffer = clCreateBuffer(plan->context->cl, CL_MEM_COPY_HOST_PTR, bytes, host, &error);
    CLG_TRY(clg_check(error, "clCreateBuffer"));
    operands.a = operands.b = operands.out = buffer;
    clgemm_status status = clgemm_plan_enqueue(plan, queue, &operands, 0, NULL, NULL);
    if (!status)
        status =
            CLG_CALL(clEnqueueReadBuffer, queue, buffer, CL_TRUE, 0, bytes, host, 0, NULL, NULL);
    clReleaseMemObject(buffer);
    return status;
}

/* The output is f32 or bf16. */
static float output_at(const unsigned char *out, clgemm_type type, int64_t index)
{
    float value;
    if (type == CLGEMM_F32) {
        memcpy(&value, out + 4 * index, sizeof value);
        return value;
    }
    uint16_t high;
    memcpy(&high, out + 2 * index, sizeof high);
    const uint32_t bits = (uint32_t)high << 16;
    memcpy(&value, &bits, sizeof value);
    return value;
}

/* The sums are whole numbers that the output holds, but not every instruction adds them exactly. */
static clgemm_status compare(const clgemm_matmul *matmul, struct tensors host)
{
    const int64_t k = matmul->k;
    const unsigned char *out = host.stored + (matmul->m + matmul->n) * k * type_bytes(matmul->type);
    for (int64_t row = 0; row < matmul->m; row++)
        for (int64_t column = 0; column < matmul->n; column++) {
            float sum = 0, got = output_at(out, matmul->out_type, row * matmul->n + column);
            for (int64_t i = 0; i < k; i++)
                sum += host.inputs[row * k + i] * host.inputs[(matmul->m + column) * k + i];
            if (!(fabsf(got - sum) < 0.25F))
                return clg_fail(
                    CLGEMM_UNSUPPORTED,
                    "a small product came out wrong in %s: %g for %g at row %d, column %d",
                    clg_type_name(matmul->type), got, sum, (int)row, (int)column);
        }
    return CLGEMM_SUCCESS;
}

static clgemm_status run_probe(clgemm_plan *plan)
{
    cl_int error;
    cl_command_queue queue =
        clCreateCommandQueue(plan->context->cl, plan->context->device.id, 0, &error);
    CLG_TRY(clg_check(error, "clCreateCommandQueue"));
    const clgemm_matmul *matmul = &plan->problem.matmul;
    const struct tensors host = {
        calloc(1, plan->bytes[CLGEMM_BUFFER_A] + plan->bytes[CLGEMM_BUFFER_B] +
                      plan->bytes[CLGEMM_BUFFER_OUT]),
        calloc((size_t)((matmul->m + matmul->n) * matmul->k), sizeof(float))};
    clgemm_status status = host.stored && host.inputs ? CLGEMM_SUCCESS : clg_out_of_memory();
    if (!status) {
        draw_inputs(host, matmul);
        status = multiply(plan, queue, host.stored);
    }
    if (!status)
        status = compare(matmul, host);
    free(host.stored);
    free(host.inputs);
    clReleaseCommandQueue(queue);
    return status;
}

struct probe {
    struct problem problem;
    struct query query;
    struct choice choice;
};

/* With the first preset that the device has room for. */
static clgemm_status find_probe(struct probe *probe, const struct device *device,
                                const struct solver *solver, clgemm_type type)
{
    char text[CLGEMM_MAX_TEXT] = "";
    const char *refusal = "it has no probe for this type";
    if (!solver->probe || !coding_of(type) || (type != CLGEMM_BF16 && !solver->probes_matrix_unit))
        return clg_fail(CLGEMM_UNSUPPORTED, "%s declines: %s", solver->name, refusal);
    clg_append(text, sizeof text, "%s %s", solver->probe, coding_of(type)->keys);
    CLG_TRY(clg_problem_parse(&probe->problem, text, type));
    probe->query = (struct query){.problem = solver->probe};
    clg_query_ask(&probe->query, device, &probe->problem);
    for (int i = 0; refusal && i < solver->preset_count; i++) {
        struct schedule schedule;
        probe->choice = clg_choice_preset(solver, i);
        refusal = clg_estimate(&schedule, &probe->query, &probe->choice);
    }
    return refusal ? clg_fail(CLGEMM_UNSUPPORTED, "%s declines: %s", solver->name, refusal)
                   : CLGEMM_SUCCESS;
}

bool clg_has_probe(const struct device *device, const struct solver *solver, clgemm_type type)
{
    struct probe probe;
    return find_probe(&probe, device, solver, type) == CLGEMM_SUCCESS;
}

clgemm_status clg_probe(const clgemm_context *context, const struct solver *solver,
                        clgemm_type type)
{
    const struct device *device = &context->device;
    struct probe probe;
    struct schedule schedule;
    CLG_TRY(find_probe(&probe, device, solver, type));
    CLG_TRY(clg_describe(&schedule, &probe.query, &probe.choice));

    /* An empty entry in the binary cache remembers a success, for this driver and these sources. */
    uint64_t key = ~clg_variant_key(&schedule.launches->variant, device);
    free(schedule.launches);
    char *remembered;
    size_t size;
    if (clg_cache_read(key, &remembered, &size)) {
        free(remembered);
        return CLGEMM_SUCCESS;
    }

    /* It has the caller's OpenCL context: a card in exclusive-process mode allows no second one. */
    clgemm_context *apart;
    clgemm_plan *plan = NULL;
    CLG_TRY(clg_context_create_bare(&apart, context->cl, device));
    clgemm_status status = clg_plan_with(&plan, apart, &probe.problem, &probe.choice);
    if (!status)
        status = run_probe(plan);
    clgemm_plan_destroy(plan);
    clgemm_context_destroy(apart);
    if (!status)
        clg_cache_write(key, "", 0);
    return status;
}

/* `bit` is the probe's in the verdicts. */
static bool passes(clgemm_context *context, const struct solver *solver, clgemm_type type,
                   struct verdicts *verdicts, uint64_t bit)
{
    pthread_mutex_lock(&context->trust_lock);
    if (!(verdicts->probed & bit)) {
        if (clg_probe(context, solver, type) == CLGEMM_SUCCESS)
            verdicts->trusted |= bit;
        else if (verdicts == &context->solver_verdicts)
            clg_log("not using the %s family on this driver: %s", solver->name,
                    clgemm_error_message());
        else
            clg_log("not using the matrix unit for %s on this driver: %s", clg_type_name(type),
                    clgemm_error_message());
        verdicts->probed |= bit;
    }
    bool trusted = verdicts->trusted & bit;
    pthread_mutex_unlock(&context->trust_lock);
    return trusted;
}

static const struct solver *prober_of(const struct device *device, const struct solver *solver)
{
    if (device->compute_capability == 90 && solver->trusted_on_sm_90_with)
        return solver->trusted_on_sm_90_with;
    return solver->trusted_with ? solver->trusted_with : solver;
}

static clgemm_type first_type(const struct device *device, const struct solver *prober)
{
    const struct matrix_unit *unit = prober->probes_matrix_unit ? clg_matrix_unit(device) : NULL;
    return unit && !unit_takes(unit, CLGEMM_BF16) ? CLGEMM_F16 : CLGEMM_BF16;
}

bool clg_solver_trusted(clgemm_context *context, const struct solver *solver)
{
    solver = prober_of(&context->device, solver);
    return !solver->probe || passes(context, solver, first_type(&context->device, solver),
                                    &context->solver_verdicts, clg_solver_bit(solver));
}

/* The instructions of sm_80 have all been run, and stand or fall together. */
static bool needs_own_probe(const struct device *device, const struct solver *prober,
                            clgemm_type type)
{
    return type != first_type(device, prober) && (!clg_matrix_unit(device)->has_async_copies ||
                                                  (type_bytes(type) == 1 && !is_integer(type)));
}

bool clg_trusted_in(clgemm_context *context, const struct solver *solver,
                    const struct schedule *schedule)
{
    const struct solver *prober = prober_of(&context->device, solver);
    bool trusted = clg_solver_trusted(context, solver);
    for (size_t i = 0; trusted && prober->probes_matrix_unit && i < COUNT_OF(codings); i++) {
        const clgemm_type type = codings[i].type;
        if (schedule->unit_types >> type & 1 && needs_own_probe(&context->device, prober, type))
            trusted = passes(context, prober, type, &context->type_verdicts, UINT64_C(1) << type);
    }
    return trusted;
}
