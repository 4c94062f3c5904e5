/* The families' host code for devices that CI lacks: seeded problems, and the same with a size of 0
 * or 1, meet every family on every kind of device. */
#include "support/poses.h"
#include "support/sampler.h"
#include "tooling.h"

#include <math.h>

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
    bool is_sound = !clg_schedule(&schedule, query->device, &query->contraction, choice) &&
                    schedule.microseconds > 0 && isfinite(schedule.microseconds);
    for (int i = 0; is_sound && i < schedule.count; i++) {
        const struct launch *launch = &schedule.steps[i].launch;
        struct variant variant;
        clg_variant_of(&variant, &schedule.steps[i]);
        is_sound = launch->groups > 0 && launch->group_size > 0 &&
                   launch->group_size <= query->device->max_group_size &&
                   strlen(variant.options) < sizeof variant.options - 1;
    }
    if (!is_sound)
        ck_abort_msg("%s has a bad launch for %s", choice->family->name, query->problem);
}

static void check_families(const struct device *device, const struct problem *problem)
{
    char text[CLGEMM_MAX_TEXT];
    struct query query = {.device = device, .problem = text};
    struct choice choice;
    bool is_served = false;
    clg_problem_print(problem, text);
    clg_query_ask(&query, problem);
    for (const struct family *const *family = clg_families; *family; family++) {
        assert_ok(clg_choice_start(&query.filter, (*family)->name));
        if (!clg_lookup(&choice, &(struct databases){0}, &query))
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
                              .choice = clg_choice_preset(*clg_families, 0)};
    for (int64_t i = setting("CLGEMM_TEST_CASES", 600); i > 0; i--) {
        sample_kind(&sampler);
        struct problem problem = sample_problem(&sampler, one_in(&sampler, 8));
        do
            for (size_t j = 0; j < COUNT_OF(devices); j++)
                check_families(&devices[j], &problem);
        while (!one_in(&sampler, 3) && shrink_a_size(&problem, &sampler));
    }
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, every_problem_gets_sound_launches_on_every_device);
}
