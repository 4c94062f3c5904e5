/* The library's part in tests/ptx/assemble.sh and tests/amdgcn.sh, for a GPU that need not be
 * there.
 *
 *     variant CAPABILITY PROBLEM KERNEL   prints the build options, then the kernel's source
 *                                         (CAPABILITY is 0 for a GPU that is not NVIDIA's)
 *     variant FILE                        prints PTX for sm_90 as the library rewrites it */
#include "support/poses.h"
#include "tooling.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static clgemm_status print_source(int capability, const char *text, const char *kernel)
{
    const struct device device = posed_gpu(capability);
    struct query query = {.problem = text};
    struct problem problem;
    struct choice choice;
    CLG_TRY(clg_problem_parse(&problem, text, CLGEMM_F32));
    CLG_TRY(clg_choice_parse(&query.filter, kernel));
    clg_query_ask(&query, &device, &problem);
    if (!clg_lookup(&choice, &query))
        return CLGEMM_UNSUPPORTED;
    struct schedule schedule;
    CLG_TRY(clg_describe(&schedule, &query, &choice));
    const struct variant variant = clg_main_launch(&schedule)->variant;
    free(schedule.launches);
    printf("// %s\n", variant.options);
    for (cl_uint i = 0; i < variant.source_count; i++)
        fputs(variant.sources[i], stdout);
    fputs(variant.expressions, stdout);
    return CLGEMM_SUCCESS;
}

static clgemm_status print_uncovered(const char *path)
{
    char *built, *ptx;
    size_t size;
    CLG_TRY(clg_read_file(path, 64 << 20, &built, &size));
    clgemm_status status = clg_uncover_sm_90a(&ptx, built);
    free(built);
    CLG_TRY(status);
    fputs(ptx, stdout);
    free(ptx);
    return CLGEMM_SUCCESS;
}

int main(int argc, char **argv)
{
    if (argc != 2 && argc != 4)
        return EXIT_USAGE;
    succeed_or_exit(argc == 2 ? print_uncovered(argv[1])
                              : print_source((int)strtol(argv[1], NULL, 10), argv[2], argv[3]));
    return EXIT_SUCCESS;
}
