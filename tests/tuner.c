/* clgemm-tune when things go wrong, and the commands that look after its databases. */
#include "support/commands.h"

#include <jansson.h>
#include <signal.h>

#define SHAPES(count) "seq -f 'matmul m=%%g n=9 k=9' " #count " >shapes.txt; "

/* Six candidates, one for each size of work-group. */
#define SIX_KERNELS "CLGEMM_KERNEL='direct rows=1 columns=1 split_k=1' "
#define SMALL "matmul m=9 n=9 k=9"
#define TUNE_GROUP_16                                                                              \
    "CLGEMM_KERNEL='direct rows=1 columns=1 group=16 split_k=1' clgemm-tune '" SMALL "'"
#define LAST_LINE "    if (row < call->sizes->m && column < call->sizes->n)"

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
    assert_exits(0,
                 SIX_KERNELS WITH_LAYER "CLGEMM_TEST_%s clgemm-tune --json --budget 100 "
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
    assert_contains(read_text(database_path()), SMALL);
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
    assert_exits(0, TUNE_GROUP_16);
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

START_TEST(shards_merge_without_a_device)
{
    fix_the_kernel();
    assert_exits(0, SHAPES(5) "for i in 0 1; do CLGEMM_DB=node$i clgemm-tune --shard $i/2 "
                              "shapes.txt || exit; done");
    assert_exits(0, "CLGEMM_DEVICE=abacus clgemm-tune --merge node0 node1/*.json node0");
    assert_contains(read_text("out"), "0 of 3 entries were new");
    assert_exits(0, "CLGEMM_DEVICE=abacus clgemm-tune --list --json");
    ck_assert_int_eq(count_of(PLAIN_KERNEL, read_text("out")), 5);

    /* The faster of two entries stays, with its driver. */
    assert_exits(0, "sed -i -e 's/\"microseconds\": [^,]*/\"microseconds\": 0.001/' "
                    "-e 's/\"driver\": \"[^\"]*/\"driver\": \"next/' node1/*.json; "
                    "clgemm-tune --merge node1 && clgemm-tune --list");
    ck_assert_int_eq(count_of("on driver next", read_text("out")), 2);
    assert_contains(read_text("out"), "5 entries");

    assert_exits(2, "cp db/*.json before; echo '{' >bad.json; clgemm-tune --merge node0 bad.json");
    assert_contains(read_text("err"), "bad.json:2: ");
    assert_exits(0, "cmp before db/*.json");
}
END_TEST

START_TEST(pruning_can_be_undone)
{
    fix_the_kernel();
    assert_exits(
        0, SHAPES(3) "clgemm-tune shapes.txt && sed -i '/m=1 /s/\"revision\": /&9/' db/*.json");
    assert_exits(0, "clgemm-info; clgemm-tune --list");
    assert_contains(read_text("out"), "1 more are for older kernels and need a retune");
    assert_contains(read_text("out"), "tune it again");
    assert_exits(0, "clgemm-tune --prune 'matmul m=2 n=9 k=9'");
    ck_assert_int_eq(count_of("\"problem\"", read_text(database_path())), 1);
    assert_contains(read_text(database_path()), "m=3 ");
    assert_exits(0, "clgemm-tune --merge db/*.removed");
    ck_assert_int_eq(count_of("\"problem\"", read_text(database_path())), 3);
}
END_TEST

START_TEST(verifying_removes_what_a_new_driver_breaks)
{
    assert_exits(0, "CLGEMM_KERNEL='" PLAIN_KERNEL "' " TUNE_TINY " && " TUNE_GROUP_16
                    " && sed -i 's/\"driver\": \"/&old /' db/*.json");
    assert_exits(1, WITH_LAYER "CLGEMM_TEST_FAULT=launch-crash clgemm-tune --verify");
    assert_contains(read_text("out"), "REMOVED " SMALL ": the driver crashed");
    assert_exits(0, "clgemm-info");
    assert_contains(read_text("out"), "1 yours");
    ck_assert_ptr_null(strstr(read_text("out"), "another driver"));
    assert_exits(0, "clgemm-tune --verify");
}
END_TEST

START_TEST(a_full_disk_is_an_error_and_keeps_the_database)
{
    fix_the_kernel();
    assert_exits(0, SHAPES(20) "clgemm-tune shapes.txt && cp db/*.json before");
    assert_exits(1, "trap '' XFSZ; ulimit -f 4; clgemm-tune --prune '" SMALL "'");
    assert_contains(read_text("err"), "cannot write");
    assert_exits(0, "cmp before db/*.json");
}
END_TEST

START_TEST(the_report_is_one_page_with_the_runs_data)
{
    fix_the_kernel();
    assert_exits(0, "clgemm-tune --report page.html '" MATMUL "'");
    const char *page = read_text("page.html"), *start = "id=\"data\">", *problem;
    double gflops, gigabytes;
    ck_assert(!strstr(page, " src=") && !strstr(page, " href="));
    json_t *data = json_loads(strstr(page, start) + strlen(start), JSON_DISABLE_EOF_CHECK, NULL);
    ck_assert_int_eq(json_unpack(data, "{s:{s:F, s:F}, s:[{s:s}]}", "peaks", "f32", &gflops,
                                 "gigabytes", &gigabytes, "results", "problem", &problem),
                     0);
    ck_assert(gflops > 0 && gigabytes > 0);
    ck_assert_str_eq(problem, MATMUL);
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
    tcase_add_test(tests, shards_merge_without_a_device);
    tcase_add_test(tests, pruning_can_be_undone);
    tcase_add_test(tests, verifying_removes_what_a_new_driver_breaks);
    tcase_add_test(tests, a_full_disk_is_an_error_and_keeps_the_database);
    tcase_add_test(tests, the_report_is_one_page_with_the_runs_data);
}
