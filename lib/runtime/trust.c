/* Tries a solver that rests on undocumented behaviour, once for each driver. */
#include "base/binary_cache.h"
#include "runtime/context.h"
#include "runtime/plan.h"

#include <stdlib.h>
#include <string.h>

static uint16_t to_bf16(int number)
{
    float value = (float)number;
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return (uint16_t)(bits >> 16);
}

/* -1, 0 or 1, so that a sum of up to 256 products is exact in bf16. */
static int input_value(int64_t index)
{
    uint64_t state = (uint64_t)index;
    return (int)(next_random(&state) % 3) - 1;
}

/* A and B, both k-major, share one buffer. */
static clgemm_status multiply(clgemm_plan *plan, cl_command_queue queue, uint16_t *host)
{
    const clgemm_matmul *matmul = &plan->problem.matmul;
    size_t input_bytes = plan->bytes[CLGEMM_BUFFER_A] + plan->bytes[CLGEMM_BUFFER_B];
    for (size_t i = 0; i < input_bytes / sizeof *host; i++)
        host[i] = to_bf16(input_value((int64_t)i));
    clgemm_operands operands;
    clgemm_operands_init(&operands, sizeof operands);
    operands.b_offset = (size_t)(matmul->m * matmul->k);
    operands.out_offset = input_bytes / sizeof *host;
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

static clgemm_status compare(const clgemm_matmul *matmul, const uint16_t *host)
{
    const uint16_t *out = host + (matmul->m + matmul->n) * matmul->k;
    for (int64_t row = 0; row < matmul->m; row++)
        for (int64_t column = 0; column < matmul->n; column++) {
            int sum = 0;
            for (int64_t k = 0; k < matmul->k; k++)
                sum += input_value(row * matmul->k + k) *
                       input_value((matmul->m + column) * matmul->k + k);
            if (out[row * matmul->n + column] != to_bf16(sum))
                return clg_fail(CLGEMM_UNSUPPORTED, "a small product came out wrong");
        }
    return CLGEMM_SUCCESS;
}

static clgemm_status run_probe(clgemm_plan *plan)
{
    cl_int error;
    cl_command_queue queue =
        clCreateCommandQueue(plan->context->cl, plan->context->device.id, 0, &error);
    CLG_TRY(clg_check(error, "clCreateCommandQueue"));
    uint16_t *host = calloc(1, plan->bytes[CLGEMM_BUFFER_A] + plan->bytes[CLGEMM_BUFFER_B] +
                                   plan->bytes[CLGEMM_BUFFER_OUT]);
    clgemm_status status = host ? multiply(plan, queue, host) : clg_out_of_memory();
    if (!status)
        status = compare(&plan->problem.matmul, host);
    free(host);
    clReleaseCommandQueue(queue);
    return status;
}

static clgemm_status probe(const clgemm_context *context, const struct solver *solver)
{
    const struct device *device = &context->device;
    const struct choice choice = clg_choice_preset(solver, 0);
    struct problem problem;
    struct query query = {.problem = solver->probe};
    struct schedule schedule;
    CLG_TRY(clg_problem_parse(&problem, solver->probe, CLGEMM_BF16));
    clg_query_ask(&query, device, &problem);
    CLG_TRY(clg_describe(&schedule, &query, &choice));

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
    clgemm_status status = clg_plan_with(&plan, apart, &problem, &choice);
    if (!status)
        status = run_probe(plan);
    clgemm_plan_destroy(plan);
    clgemm_context_destroy(apart);
    if (!status)
        clg_cache_write(key, "", 0);
    return status;
}

bool clg_solver_trusted(clgemm_context *context, const struct solver *solver)
{
    solver = solver->trusted_with ? solver->trusted_with : solver;
    if (!solver->probe)
        return true;
    unsigned bit = clg_solver_bit(solver);
    pthread_mutex_lock(&context->trust_lock);
    if (!(context->probed_solvers & bit)) {
        if (probe(context, solver) == CLGEMM_SUCCESS)
            context->trusted_solvers |= bit;
        else
            clg_log("not using the %s family on this driver: %s", solver->name,
                    clgemm_error_message());
        context->probed_solvers |= bit;
    }
    bool trusted = context->trusted_solvers & bit;
    pthread_mutex_unlock(&context->trust_lock);
    return trusted;
}
