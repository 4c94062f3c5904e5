/* clgemm-tune when things go wrong, and how it spends its time. */
#include "tuner.h"

#include <math.h>
#include <signal.h>

static const struct {
    const char *setting, *reason;
} faults[] = {
    {"FAULT=build-hang", "the compiler hung"},
    {"FAULT=build-crash", "the driver crashed (Segmentation fault)"},
    {"FAULT=build-error", "CL_BUILD_PROGRAM_FAILURE"},
    {"FAULT=launch-hang", "the driver hung"},
    {"FAULT=launch-crash", "the driver crashed"},
    {"FAULT=launch-error", "CL_OUT_OF_RESOURCES"},
};

START_TEST(a_fault_of_the_driver_costs_one_candidate)
{
    if (_i == 0) /* so that no healthy compiler needs the time that the hung one gets */
        assert_exits(0, SIX_KERNELS "CLGEMM_DB=other CLGEMM_CACHE=other clgemm-tune '" SMALL "'");
    assert_exits(0, TUNE_GROUP(32)); /* so that the faulty kernel is the baseline on no device */
    assert_exits(0,
                 SIX_KERNELS WITH_LAYER "CLGEMM_TEST_%s clgemm-tune --again --json --budget 100 "
                                        "--timeout %d '" SMALL "'",
                 faults[_i].setting, _i ? 60 : 6);
    const char *kernel, *dropped, *reason;
    int tried;
    ck_assert_int_eq(json_unpack(json_loads(read_text("out"), 0, NULL),
                                 "{s:s, s:i, s:[{s:s, s:s}!]}", "kernel", &kernel, "tried", &tried,
                                 "failures", "kernel", &dropped, "reason", &reason),
                     0);
    ck_assert_int_gt(tried, 2);
    assert_contains(dropped, "group=16 ");
    assert_contains(reason, faults[_i].reason);
    ck_assert_str_ne(kernel, dropped);
    assert_contains(read_text(database_path()), "\"seconds\": 100");
}
END_TEST

static const struct {
    const char *plant, *reason;
} bugs[] = {
    {LAST_LINE "=> if (false)", "81 of 81 outputs were not written"},
    {LAST_LINE "=> if (row + 1 < call->sizes->m)", "9 of 81 outputs were not written"},
    {LAST_LINE "=> if (call->out[81] = 1)", "1 elements outside the output were written"},
    {LAST_LINE "=> sums *= 1.001F;", "and should be"},
};

START_TEST(a_wrong_kernel_never_wins)
{
    fix_the_kernel();
    setenv("CLGEMM_TEST_PLANT", bugs[_i].plant, 1);
    assert_exits(1, WITH_LAYER "clgemm-tune '" SMALL "'");
    assert_contains(read_text("err"), bugs[_i].reason);
    assert_contains(read_text("err"), "no kernel gave the right result");
    ck_assert_uint_eq(files_matching("db/*.json")->gl_pathc, 0);
}
END_TEST

START_TEST(a_stall_does_not_displace_a_stored_entry)
{
    assert_exits(0, TUNE_GROUP(16));
    assert_exits(0, SIX_KERNELS WITH_LAYER
                 "CLGEMM_TEST_STALL=1 clgemm-tune --again --budget 100 '" SMALL "'");
    assert_contains(read_text(database_path()), "\"group\": 16}");
}
END_TEST

/* The second run finds its kernels in the cache, so its first builder is done before the next has a
 * context. */
START_TEST(a_gpu_is_not_timed_while_a_builder_connects)
{
    for (int i = 0; i < 2; i++) {
        assert_exits(
            0, SIX_KERNELS WITH_LAYER
            "CLGEMM_TEST_CROWD=1 clgemm-tune --device gpu --json --again --budget 100 '" SMALL "'");
        assert_contains(read_text("out"), "\"failures\": []");
    }
}
END_TEST

START_TEST(a_stopped_run_keeps_its_work_and_a_rerun_resumes)
{
    static const int signals[] = {SIGKILL, SIGINT};
    fix_the_kernel();
    assert_exits(
        128 + signals[_i],
        SHAPES(5000) "mkfifo progress; clgemm-tune shapes.txt >progress & exec 3<progress; "
                     "grep -q '^.2/5000' <&3; kill -%d $!; cat <&3; wait $!",
        signals[_i]);
    int done = count_of("\"problem\"", read_text(database_path()));
    ck_assert(done >= 2 && done < 5000);
    assert_exits(0, "clgemm-tune --budget 0.01 shapes.txt");
    ck_assert_int_eq(count_of("tuned already", read_text("out")), done);
    assert_contains(read_text("err"), "the budget is spent");
    ck_assert_int_eq(count_of("\"problem\"", read_text(database_path())), done + 1);
}
END_TEST

START_TEST(a_longer_search_or_another_driver_tunes_again)
{
    static const char *const reruns[] = {
        TUNE_TINY " --again",
        TUNE_TINY " --budget 5",
        "sed -i 's/\"driver\": \"/&old /' db/*.json; clgemm-info | grep 'another driver' "
        "&& " TUNE_TINY,
    };
    fix_the_kernel();
    assert_exits(0, TUNE_TINY);
    for (size_t i = 0; i < COUNT_OF(reruns); i++) {
        assert_exits(0, "%s", reruns[i]);
        assert_contains(read_text("out"), "the best of");
        assert_exits(0, TUNE_TINY);
        assert_contains(read_text("out"), "tuned already");
    }
}
END_TEST

START_TEST(two_tuners_at_once_lose_nothing)
{
    fix_the_kernel();
    assert_exits(0, SHAPES(12) "clgemm-tune --shard 1/2 shapes.txt >first & "
                               "clgemm-tune --shard 2/2 shapes.txt && wait $!");
    ck_assert_int_eq(count_of("the best of", read_text("first")), 6);
    ck_assert_int_eq(count_of("\"problem\"", read_text(database_path())), 12);
}
END_TEST

static const char *const baseline_faults[] = {"launch-crash", "launch-error", "build-crash",
                                              "build-error"};

START_TEST(a_baseline_that_cannot_be_timed_is_not_displaced)
{
    assert_exits(0, TUNE_GROUP(16) " && cp db/*.json before");
    assert_exits(1,
                 SIX_KERNELS WITH_LAYER "CLGEMM_TEST_FAULT=%s CLGEMM_CACHE=other "
                                        "clgemm-tune --again --budget 100 '" SMALL "'",
                 baseline_faults[_i]);
    assert_contains(read_text("err"), "nothing is stored");
    assert_contains(read_text("out"), "0 tuned, 1 left");
    assert_exits(0, "cmp before db/*.json");
}
END_TEST

START_TEST(a_baseline_that_is_wrong_is_displaced)
{
    assert_exits(0, TUNE_GROUP(16));
    setenv("CLGEMM_TEST_PLANT", LAST_LINE "=> if (GROUP_SIZE != 16 && row < call->sizes->m)", 1);
    assert_exits(0, SIX_KERNELS WITH_LAYER
                 "CLGEMM_CACHE=other clgemm-tune --again --budget 100 '" SMALL "'");
    assert_contains(read_text("err"), "outputs were not written");
    ck_assert_ptr_null(strstr(read_text(database_path()), "\"group\": 16}"));
}
END_TEST

static const char *const strategies[] = {"", "--random"};

START_TEST(the_winner_is_never_slower_than_the_baseline_and_the_trail_agrees)
{
    assert_exits(0, SIX_KERNELS "clgemm-tune --json %s '" SMALL "'", strategies[_i]);
    double before, after, least = INFINITY;
    json_t *result = json_loads(read_text("out"), 0, NULL),
           *trail = json_object_get(result, "trail");
    ck_assert_int_eq(
        json_unpack(result, "{s:F, s:F}", "microseconds_before", &before, "microseconds", &after),
        0);
    ck_assert_double_le(after, before);
    bool has_before = false;
    for (size_t i = 0; i < json_array_size(trail); i++) {
        double microseconds = json_number_value(json_array_get(json_array_get(trail, i), 1));
        least = fmin(least, microseconds);
        has_before |= microseconds == before;
    }
    /* The winner has up to 3% of grace. */
    ck_assert(has_before && least <= after && least > 0.96 * after);
}
END_TEST

START_TEST(a_short_budget_goes_to_the_costliest_and_leaves_the_rest)
{
    for (int done = 0; done < 2; done++) {
        char costliest[64];
        snprintf(costliest, sizeof costliest, "{\"problem\": \"matmul m=%d n=9", 1066 - done);
        assert_exits(0, SHAPES(1066) SIX_KERNELS "clgemm-tune --budget 0.001 shapes.txt");
        ck_assert_int_eq(count_of("tuned already", read_text("out")), done);
        assert_contains(read_text("out"), done ? "1 tuned, 1064 left" : "1 tuned, 1065 left");
        ck_assert_int_ge(strtol(strstr(read_text("out"), "best of") + strlen("best of"), NULL, 10),
                         4);
        ck_assert_int_eq(count_of("\"problem\"", read_text(database_path())), done + 1);
        assert_contains(read_text(database_path()), costliest);
    }
}
END_TEST

void add_tests(TCase *tests)
{
    unsetenv("CLGEMM_KERNEL");
    unsetenv("CLGEMM_LOG");
    add_table_test(tests, a_fault_of_the_driver_costs_one_candidate, faults);
    add_table_test(tests, a_wrong_kernel_never_wins, bugs);
    tcase_add_test(tests, a_stall_does_not_displace_a_stored_entry);
    tcase_add_test(tests, a_gpu_is_not_timed_while_a_builder_connects);
    tcase_add_loop_test(tests, a_stopped_run_keeps_its_work_and_a_rerun_resumes, 0, 2);
    tcase_add_test(tests, a_longer_search_or_another_driver_tunes_again);
    tcase_add_test(tests, two_tuners_at_once_lose_nothing);
    add_table_test(tests, a_baseline_that_cannot_be_timed_is_not_displaced, baseline_faults);
    tcase_add_test(tests, a_baseline_that_is_wrong_is_displaced);
    add_table_test(tests, the_winner_is_never_slower_than_the_baseline_and_the_trail_agrees,
                   strategies);
    tcase_add_test(tests, a_short_budget_goes_to_the_costliest_and_leaves_the_rest);
}
