/* The families' host code for devices that CI lacks: seeded problems, and the same with a size of 0
 * or 1, meet every family on every kind of device. */
#include "../tuner/shapes.h"
#include "support/poses.h"
#include "support/sampler.h"
#include "tooling.h"

#include <math.h>

enum { LEAST_PARAMETER_BYTES = 1024 }; /* that OpenCL guarantees a kernel */

/* False if that is no valid problem. */
static bool shrink_a_size(struct problem *problem, struct sampler *sampler)
{
    clgemm_matmul matmul = problem->matmul;
    clgemm_conv conv = problem->conv;
    int64_t *const of_matmul[] = {&matmul.m, &matmul.n, &matmul.k, matmul.batch};
    int64_t *const of_conv[] = {&conv.batch, &conv.in_channels, &conv.out_channels, conv.input};
    bool is_matmul = problem->operation == OPERATION_MATMUL;
    *(is_matmul ? of_matmul : of_conv)[between(sampler, 0, 3)] = PICK(0, 0, 1);
    return !(is_matmul ? clg_problem_from_matmul(problem, &matmul)
                       : clg_problem_from_conv(problem, &conv));
}

static void check_launches(const struct query *query, const struct choice *choice)
{
    struct schedule schedule;
    assert_ok(clg_describe(&schedule, query, choice));
    bool is_sound = schedule.microseconds > 0 && isfinite(schedule.microseconds);
    for (int i = 0; is_sound && i < schedule.count; i++) {
        const struct launch *launch = &schedule.launches[i];
        is_sound = launch->groups > 0 && launch->group_size > 0 &&
                   launch->group_size <= query->device->max_group_size &&
                   strlen(launch->variant.options) < CLG_MAX_OPTIONS - 1 &&
                   launch->argument_bytes + launch->binding_count * sizeof(cl_ulong) <=
                       (query->device->compute_capability ? 4096 : LEAST_PARAMETER_BYTES);
    }
    free(schedule.launches);
    if (!is_sound)
        ck_abort_msg("%s has a bad launch for %s", choice->solver->name, query->problem);
}

static void check_solvers(const struct device *device, const struct problem *problem)
{
    char text[CLGEMM_MAX_TEXT];
    struct query query = {.problem = text};
    struct choice choice;
    bool is_served = false;
    clg_problem_print(problem, text);
    clg_query_ask(&query, device, problem);
    for (const struct solver *const *solver = clg_solvers; *solver; solver++) {
        assert_ok(clg_choice_start(&query.filter, (*solver)->name));
        if (!clg_lookup(&choice, &query))
            continue;
        check_launches(&query, &choice);
        is_served = true;
    }
    if (!is_served)
        ck_abort_msg("no family serves %s", text);
}

START_TEST(every_problem_gets_sound_launches_on_every_device)
{
    const struct device devices[] = {posed_gpu(90), posed_gpu(86), posed_gpu(0), posed_cpu(64),
                                     posed_cpu(16)};
    struct sampler sampler = {.random = (uint64_t)setting("CLGEMM_TEST_SEED", 1),
                              .choice = clg_choice_preset(*clg_solvers, 0)};
    for (int64_t i = setting("CLGEMM_TEST_CASES", 600); i > 0; i--) {
        sample_kind(&sampler);
        struct problem problem = sample_problem(&sampler, one_in(&sampler, 8));
        do
            for (size_t j = 0; j < COUNT_OF(devices); j++)
                check_solvers(&devices[j], &problem);
        while (!one_in(&sampler, 3) && shrink_a_size(&problem, &sampler));
    }
}
END_TEST

/* NVIDIA's compiler adds local memory of its own, and only sm_90 is known to build more than the 48
 * KiB that they all report. */
static void assert_leaves_room(const struct query *query, const struct choice *choice)
{
    struct schedule schedule;
    assert_ok(clg_describe(&schedule, query, choice));
    for (int i = 0; i < schedule.count; i++)
        ck_assert_int_le(schedule.launches[i].local_bytes, query->device->local_bytes - 1024);
    ck_assert_int_gt(clg_main_launch(&schedule)->local_bytes, 0);
    free(schedule.launches);
}

static const char *const tensor_core_problems[] = {
    "matmul m=4096 n=4096 k=4096 type=f16",
    "matmul m=512 n=768 k=3072 trans_b=1 type=bf16",
    "matmul m=8 n=4096 k=4096 trans_b=1 type=f16",
    "matmul m=2048 n=2048 k=2048 math=tf32",
    "conv batch=32 input=56x56 in_channels=64 out_channels=64 filter=3x3 padding=1 type=f16",
    "conv batch=32 input=224x224 in_channels=3 out_channels=64 filter=7x7 stride=2 type=f16"};

START_TEST(an_untuned_card_keeps_its_tensor_cores_within_its_local_memory)
{
    const struct device device = posed_gpu(_i % 2 ? 80 : 86);
    struct problem problem = problem_of(tensor_core_problems[_i / 2]);
    struct query query = {.problem = ""};
    struct choice choice;
    clg_query_ask(&query, &device, &problem);
    ck_assert_ptr_nonnull(clg_lookup(&choice, &query));
    const struct solver *prober =
        choice.solver->trusted_with ? choice.solver->trusted_with : choice.solver;
    ck_assert_msg(prober->probe, "%s has no tensor cores", choice.solver->name);
    assert_leaves_room(&query, &choice);

    assert_ok(clg_problem_parse(&problem, prober->probe, CLGEMM_BF16));
    clg_query_ask(&query, &device, &problem);
    choice = clg_choice_preset(prober, 0);
    assert_leaves_room(&query, &choice);
}
END_TEST

START_TEST(an_untuned_workspace_is_within_32_mib_of_the_operands)
{
    const struct device device = posed_gpu((int[]){0, 80, 90}[_i]);
    uint64_t random = 1;
    for (int number = 0; number < 400; number++) {
        char text[CLGEMM_MAX_TEXT];
        draw_shape(text, number, &random);
        const struct problem problem = problem_of(text);
        struct query query = {.problem = text};
        struct choice choice;
        struct schedule schedule;
        if (problem.formula.math != CLGEMM_MATH_PLAIN ||
            problem.formula.b_type != problem.formula.type)
            continue;
        clg_query_ask(&query, &device, &problem);
        ck_assert_msg(clg_lookup(&choice, &query) && !clg_estimate(&schedule, &query, &choice),
                      "%s", text);
        int64_t limit = clg_problem_bytes(&problem, CLGEMM_BUFFER_A) +
                        clg_problem_bytes(&problem, CLGEMM_BUFFER_B) +
                        clg_problem_bytes(&problem, CLGEMM_BUFFER_OUT) + (32 << 20);
        ck_assert_msg(schedule.workspace_bytes <= limit, "%s takes too much", text);
    }
}
END_TEST

/* A database may have any split_k that 49 steps of one pixel allow, though larger boxes need 14. */
START_TEST(a_stored_split_of_a_filter_gradient_stays_usable)
{
    const struct device device = posed_gpu(90);
    const struct problem problem =
        problem_of("conv batch=16 input=7x7 in_channels=64 out_channels=64 filter=3x3 padding=1 "
                   "pass=filter_gradient type=bf16");
    struct choice choice = clg_choice_preset(solver_named("hopper"), 0);
    for (int slices = 1; slices <= 49; slices++) {
        choice.values[SPLIT_K] = slices;
        ck_assert_msg(!fills_slices(49, slices) ||
                          isfinite(estimate_of(&choice, &device, &problem)),
                      "split_k=%d is refused", slices);
    }
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, an_untuned_workspace_is_within_32_mib_of_the_operands, 0, 3);
    tcase_add_loop_test(tests, an_untuned_card_keeps_its_tensor_cores_within_its_local_memory, 0,
                        2 * COUNT_OF(tensor_core_problems));
    tcase_add_test(tests, a_stored_split_of_a_filter_gradient_stays_usable);
    tcase_add_test(tests, every_problem_gets_sound_launches_on_every_device);
}
