/* A linear layer, its bias, a residual, ReLU and a gate of our own, all in one launch. */
#include "example.h"

int main(void)
{
    float x[3] = {1, 2, 3}, weights[2][3] = {{1, 0, 1}, {0, -9, 0}}, bias[2] = {1, 1};
    float residual[2] = {10, 10}, gate[2] = {2, 3}, y[2] = {0};
    open_device();

    clgemm_plan *plan;
    check(clgemm_plan_text(&plan, context,
                           "matmul m=1 n=2 k=3 trans_b=1 bias=column activation=relu "
                           "t0=element expression='x * t0 + s0'"));

    clgemm_operands operands;
    clgemm_operands_init(&operands, sizeof operands);
    operands.a = UPLOAD(x);
    operands.b = UPLOAD(weights);
    operands.bias = UPLOAD(bias);
    operands.c = UPLOAD(residual);
    operands.beta = 1;
    operands.extra[0] = UPLOAD(gate);
    operands.scalars[0] = 0.5;
    operands.out = UPLOAD(y);
    check(clgemm_plan_enqueue(plan, queue, &operands, 0, NULL, NULL));

    DOWNLOAD(y, operands.out);
    printf("%g %g\n", y[0], y[1]); /* Prints: 30.5 0.5 */
    clgemm_plan_destroy(plan);
    clgemm_context_destroy(context);
}
