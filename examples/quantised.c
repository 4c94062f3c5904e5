/* 4-bit weights with a scale for each 16 of them, decoded inside the kernel. */
#include "example.h"

enum { N = 2, K = 32, BLOCK = 16 };

int main(void)
{
    float x[K], scales[N][K / BLOCK] = {{0.5F, 0.25F}, {1, 2}}, y[N] = {0};
    unsigned char weights[N][K / 2] = {{0}};
    for (int k = 0; k < K; k++) {
        x[k] = 1;
        weights[0][k / 2] |= 3 << k % 2 * 4; /* the even weight has the low bits */
        weights[1][k / 2] |= (-2 & 0xF) << k % 2 * 4;
    }
    open_device();

    clgemm_matmul matmul;
    clgemm_matmul_init(&matmul, sizeof matmul);
    matmul.m = 1, matmul.n = N, matmul.k = K;
    matmul.trans_b = CLGEMM_TRANS;
    matmul.b_type = CLGEMM_I4;
    matmul.scale_b = CLGEMM_PER_BLOCK;
    matmul.block = BLOCK;
    clgemm_plan *plan;
    check(clgemm_plan_matmul(&plan, context, &matmul));

    clgemm_operands operands;
    clgemm_operands_init(&operands, sizeof operands);
    operands.a = UPLOAD(x);
    operands.b = UPLOAD(weights);
    operands.scale_b = UPLOAD(scales);
    operands.out = UPLOAD(y);
    check(clgemm_plan_enqueue(plan, queue, &operands, 0, NULL, NULL));

    DOWNLOAD(y, operands.out);
    printf("%g %g\n", y[0], y[1]); /* Prints: 36 -96 */
    clgemm_plan_destroy(plan);
    clgemm_context_destroy(context);
}
