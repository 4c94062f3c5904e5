/* Neighbouring shapes share their programs, on devices that need not be there. */
#include "support/poses.h"
#include "support/suite.h"

enum { MOST_PROGRAMS = 64 };

struct programs {
    struct device device;
    uint64_t keys[MOST_PROGRAMS];
    int count;
};

static struct programs programs_on(int which)
{
    const struct device devices[] = {posed_gpu(90), posed_gpu(0), posed_cpu(64), posed_cpu(32)};
    struct programs programs = {devices[which], {0}, 0};
    programs.device.compute_units = programs.device.is_cpu ? 2 : programs.device.compute_units;
    return programs;
}

static void add_programs(struct programs *programs, const char *format, ...) CLG_PRINTF(2);
static void add_programs(struct programs *programs, const char *format, ...)
{
    char text[CLGEMM_MAX_TEXT];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    const struct problem problem = problem_of(text);
    struct query query = {.problem = text};
    struct choice choice;
    struct schedule schedule;
    clg_query_ask(&query, &programs->device, &problem);
    ck_assert_ptr_nonnull(clg_lookup(&choice, &query));
    assert_ok(clg_describe(&schedule, &query, &choice));
    for (int i = 0; i < schedule.count && programs->count < MOST_PROGRAMS; i++) {
        uint64_t key = clg_variant_key(&schedule.launches[i].variant, &programs->device);
        int place = 0;
        while (place < programs->count && programs->keys[place] != key)
            place++;
        programs->keys[place] = key;
        programs->count += place == programs->count;
    }
    free(schedule.launches);
}

static const char *const weights[] = {"n=1280 k=5120", "n=2560 k=640 trans_b=1",
                                      "n=2048 k=2048 constant_b=1"};

START_TEST(any_number_of_rows_takes_few_programs)
{
    for (size_t i = 0; i < COUNT_OF(weights); i++) {
        struct programs programs = programs_on(_i);
        for (int m = 1; m <= 512; m += m < 40 ? 1 : 9)
            add_programs(&programs, "matmul m=%d %s", m, weights[i]);
        ck_assert_msg(programs.count <= 6, "%s takes %d programs", weights[i], programs.count);
    }
}
END_TEST

START_TEST(a_transformer_layer_takes_few_programs_at_any_length)
{
    static const int sizes[][2] = {{2304, 768}, {768, 768}, {3072, 768}, {768, 3072}};
    struct programs programs = programs_on(_i);
    for (int length = 1; length <= 256; length += length < 40 ? 1 : 7) {
        for (size_t i = 0; i < COUNT_OF(sizes); i++)
            add_programs(&programs, "matmul m=%d n=%d k=%d", length, sizes[i][0], sizes[i][1]);
        add_programs(&programs, "matmul m=%d n=%d k=64 batch=12 trans_b=1", length, length);
        add_programs(&programs, "matmul m=%d n=64 k=%d batch=12", length, length);
    }
    ck_assert_int_le(programs.count, 8);
}
END_TEST

START_TEST(a_cpu_runs_the_layers_of_a_network_with_one_program)
{
    struct programs programs = programs_on(_i);
    for (int side = 56, channels = 64; side >= 14; side /= 2, channels *= 2)
        for (int filter = 1; filter <= 3; filter += 2)
            add_programs(&programs, "conv input=%dx%d in_channels=%d out_channels=%d filter=%dx%d",
                         side, side, channels, channels, filter, filter);
    ck_assert_int_eq(programs.count, 1);
}
END_TEST

/* A kernel that joins is shared on a GPU, but must not look cheap on a CPU for that. */
START_TEST(a_cpu_keeps_its_main_loop_for_few_rows_and_a_long_k)
{
    static const char text[] = "matmul m=2 n=768 k=30000 trans_b=1";
    const struct programs programs = programs_on(_i);
    const struct problem problem = problem_of(text);
    struct query query = {.problem = text};
    struct choice choice;
    clg_query_ask(&query, &programs.device, &problem);
    ck_assert_ptr_nonnull(clg_lookup(&choice, &query));
    ck_assert_str_eq(choice.solver->name, "cpu");
}
END_TEST

/* The first context has compiled another kernel that would serve. */
START_TEST(a_choice_does_not_depend_on_what_ran_before)
{
    static const char problem[] = "matmul m=9 n=9 k=9 batch=20000";
    struct session used = session_open(), fresh = session_open();
    clgemm_plan *other = session_plan(&used, PLAIN_KERNEL, problem), *later, *first;
    assert_ok(clgemm_plan_text(&later, used.context, problem));
    assert_ok(clgemm_plan_text(&first, fresh.context, problem));
    ck_assert_str_eq(clgemm_plan_kernel(later), clgemm_plan_kernel(first));
    clgemm_plan_destroy(other);
    clgemm_plan_destroy(later);
    clgemm_plan_destroy(first);
    session_close(&used);
    session_close(&fresh);
}
END_TEST

START_TEST(amx_serves_any_number_of_rows_with_few_programs)
{
    struct programs programs = {posed_amx_cpu(), {0}, 0};
    for (int m = 1; m <= 512; m += m < 40 ? 1 : 9)
        add_programs(&programs, "matmul m=%d %s type=bf16", m, weights[_i]);
    ck_assert_int_le(programs.count, 6);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, any_number_of_rows_takes_few_programs, 0, 4);
    tcase_add_loop_test(tests, a_transformer_layer_takes_few_programs_at_any_length, 0, 4);
    tcase_add_loop_test(tests, a_cpu_runs_the_layers_of_a_network_with_one_program, 2, 4);
    tcase_add_loop_test(tests, a_cpu_keeps_its_main_loop_for_few_rows_and_a_long_k, 2, 4);
    add_table_test(tests, amx_serves_any_number_of_rows_with_few_programs, weights);
    tcase_add_test(tests, a_choice_does_not_depend_on_what_ran_before);
}
