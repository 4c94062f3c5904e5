/* Compiled by the conventions of Microsoft's compiler, this calls a DLL that GCC made: with structs
 * that it laid out itself, and with the complex scalars that go by value. It needs no C library. */
#include <clgemm.h>

static clgemm_context *context;
static cl_command_queue queue;

static cl_mem buffer_of(void *values, size_t bytes)
{
    return clCreateBuffer(clgemm_context_cl_context(context), CL_MEM_COPY_HOST_PTR, bytes, values,
                          NULL);
}

static int plan_is_right(void)
{
    float value = 3;
    clgemm_matmul matmul;
    clgemm_operands operands;
    clgemm_plan *plan;
    clgemm_matmul_init(&matmul, sizeof matmul);
    matmul.m = matmul.n = matmul.k = 1;
    clgemm_operands_init(&operands, sizeof operands);
    operands.alpha = 2;
    operands.a = operands.b = buffer_of(&value, sizeof value);
    operands.out = buffer_of(&value, sizeof value);
    return operands.out_scale == 1 && !clgemm_plan_matmul(&plan, context, &matmul) &&
           !clgemm_plan_enqueue(plan, queue, &operands, 0, NULL, NULL) &&
           !clEnqueueReadBuffer(queue, operands.out, 1, 0, sizeof value, &value, 0, NULL, NULL) &&
           value == 18;
}

/* (2 + 3i) i i + (5 + 7i) i */
#define DEFINE_CHECK(gemm, complex_type)                                                           \
    static int gemm##_is_right(void)                                                               \
    {                                                                                              \
        complex_type value = {{0, 1}}, alpha = {{2, 3}}, beta = {{5, 7}};                          \
        cl_mem a = buffer_of(&value, sizeof value), c = buffer_of(&value, sizeof value);           \
        return !clgemm_##gemm(context, queue, CLGEMM_ROW_MAJOR, CLGEMM_NO_TRANS, CLGEMM_NO_TRANS,  \
                              1, 1, 1, alpha, a, 0, 1, a, 0, 1, beta, c, 0, 1, 0, NULL, NULL) &&   \
               !clEnqueueReadBuffer(queue, c, 1, 0, sizeof value, &value, 0, NULL, NULL) &&        \
               value.s[0] == -9 && value.s[1] == 2;                                                \
    }
DEFINE_CHECK(cgemm, cl_float2)
DEFINE_CHECK(zgemm, cl_double2)

int main(void)
{
    if (clgemm_context_create(&context, NULL, NULL))
        return 1;
    queue = clCreateCommandQueue(clgemm_context_cl_context(context),
                                 clgemm_context_cl_device(context), 0, NULL);
    return !plan_is_right() ? 2 : !cgemm_is_right() ? 3 : !zgemm_is_right() ? 4 : 0;
}
