/* A plan is made once and launched often: here, a convolution that sums each 2 x 2 square. */
#include "example.h"

int main(void)
{
    float image[3][3] = {{1, 2, 3}, {4, 5, 6}, {7, 8, 9}}, filter[4] = {1, 1, 1, 1}, out[4] = {0};
    open_device();

    clgemm_conv conv;
    clgemm_conv_init(&conv, sizeof conv);
    conv.input[0] = conv.input[1] = 3;
    conv.filter[0] = conv.filter[1] = 2;
    conv.in_channels = conv.out_channels = 1;
    clgemm_plan *plan;
    check(clgemm_plan_conv(&plan, context, &conv));

    clgemm_operands operands;
    clgemm_operands_init(&operands, sizeof operands);
    operands.a = UPLOAD(image);
    operands.b = UPLOAD(filter);
    operands.out = UPLOAD(out);
    operands.beta = 1; /* each launch adds to the output */
    for (int i = 0; i < 10; i++)
        check(clgemm_plan_enqueue(plan, queue, &operands, 0, NULL, NULL));

    DOWNLOAD(out, operands.out);
    printf("%g %g %g %g\n", out[0], out[1], out[2], out[3]); /* Prints: 120 160 240 280 */
    clgemm_plan_destroy(plan);
    clgemm_context_destroy(context);
}
