/* clgemm-cold-start: plans each problem on its standard input and runs it once, as a program does
 * at its start. It uses clgemm.h alone, so LD_LIBRARY_PATH can give it another release. Problems
 * may have a bias, and no other small tensor. */
#include <clgemm.h>
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static double seconds_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

static void check(clgemm_status status)
{
    if (status)
        errx(EXIT_FAILURE, "%s", clgemm_error_message());
}

static void run_once(clgemm_context *context, cl_command_queue queue, const char *problem)
{
    static const clgemm_buffer roles[] = {CLGEMM_BUFFER_A, CLGEMM_BUFFER_B, CLGEMM_BUFFER_BIAS,
                                          CLGEMM_BUFFER_OUT};
    enum { ROLES = sizeof roles / sizeof *roles };
    clgemm_plan *plan;
    clgemm_operands operands;
    cl_mem *const buffers[ROLES] = {&operands.a, &operands.b, &operands.bias, &operands.out};
    check(clgemm_plan_text(&plan, context, problem));
    clgemm_operands_init(&operands, sizeof operands);
    for (int i = 0; i < ROLES; i++)
        *buffers[i] = clCreateBuffer(clgemm_context_cl_context(context), CL_MEM_READ_WRITE,
                                     clgemm_plan_bytes(plan, roles[i]) + 1, NULL, NULL);
    check(clgemm_plan_enqueue(plan, queue, &operands, 0, NULL, NULL));
    if (clFinish(queue))
        errx(EXIT_FAILURE, "%s: the launch failed", problem);
    for (int i = 0; i < ROLES; i++)
        clReleaseMemObject(*buffers[i]);
    clgemm_plan_destroy(plan);
}

int main(void)
{
    double start = seconds_now();
    clgemm_context *context;
    check(clgemm_context_create(&context, NULL, NULL));
    cl_command_queue queue = clCreateCommandQueue(clgemm_context_cl_context(context),
                                                  clgemm_context_cl_device(context), 0, NULL);
    char line[CLGEMM_MAX_TEXT];
    int count = 0;
    while (fgets(line, sizeof line, stdin)) {
        line[strcspn(line, "#\r\n")] = '\0';
        if (!line[strspn(line, " \t")])
            continue;
        run_once(context, queue, line);
        count++;
    }
    clReleaseCommandQueue(queue);
    clgemm_context_destroy(context);
    printf("%d problems in %.2f seconds\n", count, seconds_now() - start);
    return EXIT_SUCCESS;
}
