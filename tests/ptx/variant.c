/* The library's part in tools/offline, for a GPU that need not be there.
 *
 *     variant TARGET PROBLEM KERNEL   prints the build options, the choice and the kernel's source;
 *                                     KERNEL may be empty
 *     variant FILE                    prints PTX for sm_90 as the library rewrites it */
#include "tooling.h"

#include <stdio.h>
#include <stdlib.h>

static clgemm_status print_source(const char *target, const char *text, const char *kernel)
{
    struct device device;
    struct query query = {.problem = text};
    struct problem problem;
    struct choice choice;
    CLG_TRY(clg_problem_parse(&problem, text, CLGEMM_F32));
    CLG_TRY(pose_target(&device, target));
    if (clg_environment("CLGEMM_MATRIX_UNIT"))
        CLG_TRY(clg_matrix_unit_parse(&device.matrix_unit, clg_environment("CLGEMM_MATRIX_UNIT")));
    if (*kernel)
        CLG_TRY(clg_choice_parse(&query.filter, kernel));
    clg_query_ask(&query, &device, &problem);
    if (!clg_lookup(&choice, &query))
        return CLGEMM_UNSUPPORTED;
    struct schedule schedule;
    CLG_TRY(clg_describe(&schedule, &query, &choice));
    if (!schedule.count) {
        free(schedule.launches);
        return clg_fail(CLGEMM_INVALID, "the output is empty, so no kernel runs");
    }
    const struct variant variant = clg_main_launch(&schedule)->variant;
    free(schedule.launches);
    char chosen[CLGEMM_MAX_TEXT];
    clg_choice_print(&choice, chosen);
    printf("// %s\n// %s\n", variant.options, chosen);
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
    succeed_or_exit(argc == 2 ? print_uncovered(argv[1]) : print_source(argv[1], argv[2], argv[3]));
    return EXIT_SUCCESS;
}
