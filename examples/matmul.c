#include <clgemm.h>
#include <stdio.h>

int main(void)
{
    float a[2][3] = {{1, 2, 3}, {4, 5, 6}}, b[3][2] = {{7, 8}, {9, 10}, {11, 12}}, c[2][2];

    /* Pass your own cl_context and device here, or let the library pick the best. */
    clgemm_context *context;
    if (clgemm_context_create(&context, NULL, NULL)) {
        fprintf(stderr, "%s\n", clgemm_error_message());
        return 1;
    }
    cl_context cl = clgemm_context_cl_context(context);
    cl_command_queue queue = clCreateCommandQueue(cl, clgemm_context_cl_device(context), 0, NULL);
    cl_mem a_buffer = clCreateBuffer(cl, CL_MEM_COPY_HOST_PTR, sizeof a, a, NULL);
    cl_mem b_buffer = clCreateBuffer(cl, CL_MEM_COPY_HOST_PTR, sizeof b, b, NULL);
    cl_mem c_buffer = clCreateBuffer(cl, CL_MEM_READ_WRITE, sizeof c, NULL, NULL);

    /* C = 1 * A * B + 0 * C with m, n, k = 2, 2, 3. A matrix is a buffer, an offset and an ld. */
    clgemm_status status =
        clgemm_sgemm(context, queue, CLGEMM_ROW_MAJOR, CLGEMM_NO_TRANS, CLGEMM_NO_TRANS, 2, 2, 3, 1,
                     a_buffer, 0, 3, b_buffer, 0, 2, 0, c_buffer, 0, 2, 0, NULL, NULL);
    if (status)
        fprintf(stderr, "%s\n", clgemm_error_message());
    else if (!clEnqueueReadBuffer(queue, c_buffer, CL_TRUE, 0, sizeof c, c, 0, NULL, NULL))
        printf("%g %g\n%g %g\n", c[0][0], c[0][1], c[1][0], c[1][1]); /* 58 64, 139 154 */

    clReleaseMemObject(a_buffer);
    clReleaseMemObject(b_buffer);
    clReleaseMemObject(c_buffer);
    clReleaseCommandQueue(queue);
    clgemm_context_destroy(context);
    return status != CLGEMM_SUCCESS;
}
