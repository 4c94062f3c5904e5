/* The installed commands, as a user runs them. tests/tuner.c has more of clgemm-tune. */
#include "support/commands.h"

#include <jansson.h>

#define SCALED "matmul m=3 n=1 k=1 expression=\"x * M_PI_F\""
#define CONV "conv batch=1 input=7x7 in_channels=3 out_channels=5 filter=3x3 padding=1x1 bias=1"

struct report {
    const char *problem, *kernel, *source;
};

static struct report bench(const char *arguments)
{
    struct report report;
    double microseconds, gflops;
    int verified;
    assert_exits(0, "clgemm-bench --json %s", arguments);
    ck_assert_str_eq(read_text("err"), "");
    const char *line = read_text("out");
    ck_assert_ptr_eq(strchr(line, '\n'), line + strlen(line) - 1);
    ck_assert_int_eq(json_unpack(json_loads(line, 0, NULL), "{s:s, s:s, s:s, s:F, s:F, s:b}",
                                 "problem", &report.problem, "kernel", &report.kernel, "source",
                                 &report.source, "microseconds", &microseconds, "gflops", &gflops,
                                 "verified", &verified),
                     0);
    ck_assert(verified && microseconds > 0 && gflops >= 0);
    return report;
}

static const char *const real_shapes[] = {"'" MATMUL "'", "'" TINY "'", "'matmul m=10 n=500 k=64'",
                                          "'" CONV "'"};

START_TEST(what_is_tuned_is_what_a_program_gets)
{
    ck_assert_str_ne(bench(real_shapes[_i]).source, "user");
    assert_exits(0, "echo %s >shapes.txt; clgemm-tune --budget 3 shapes.txt", real_shapes[_i]);
    ck_assert_msg(!strstr(read_text("err"), "crashed"), "%.1500s", read_text("err"));
    ck_assert_int_eq(rename("out", "tuning"), 0);
    struct report report = bench(real_shapes[_i]);
    ck_assert_str_eq(report.source, "user");
    assert_contains(real_shapes[_i], report.problem);
    const char *tuning = read_text("tuning");
    assert_contains(tuning, report.kernel);
    assert_contains(tuning, "before");
    assert_contains(tuning, database_path());
    assert_exits(0, "clgemm-info");
    assert_contains(read_text("out"), database_path());
    assert_contains(read_text("out"), "1 yours");
    ck_assert_str_eq(bench("--untuned shapes.txt").source, "estimate");
}
END_TEST

START_TEST(what_a_program_records_is_what_gets_tuned)
{
    fix_the_kernel();
    write_text("app.txt", TINY " # mine\r\n" TINY " batch=2");
    for (int i = 0; i < 2; i++)
        assert_exits(0, "CLGEMM_RECORD=app.txt clgemm-bench '" TINY "' '" SCALED "'");
    ck_assert_str_eq(read_text("app.txt"), TINY " # mine\r\n" TINY " batch=2\n" SCALED "\n");
    assert_exits(0, "clgemm-tune app.txt");
    unsetenv("CLGEMM_KERNEL");
    assert_exits(0, "clgemm-bench '" SCALED "'");
    assert_contains(read_text("out"), "(user)");
}
END_TEST

static const char *const expressions[] = {"expression", "a_expression", "b_expression"};

START_TEST(an_expression_is_never_called_verified)
{
    fix_the_kernel();
    assert_exits(0, "echo '" TINY " %s=\"x*2\"' >app.txt; clgemm-bench --json app.txt",
                 expressions[_i]);
    assert_contains(read_text("out"), "\"verified\": false, \"check\": \"unverified\"");
    assert_contains(read_text("err"), "not verified");
    assert_exits(0, "clgemm-check app.txt");
    assert_contains(read_text("out"), "not run           " TINY " ");
    assert_contains(read_text("out"), "ok      direct    " TINY "\n");
}
END_TEST

START_TEST(a_program_can_carry_its_database)
{
    assert_exits(0, "CLGEMM_KERNEL='" PLAIN_KERNEL "' " TUNE_TINY " && mv db/*.json mine.json");
    clgemm_context *context = shared_session()->context;
    const char *text = read_text("mine.json"), *foreign = "{\"format\": 1, \"entries\": []}";
    assert_fails(clgemm_context_load_database(context, text, 40), CLGEMM_INVALID, "in memory:3: ");
    assert_fails(clgemm_context_load_database(context, foreign, strlen(foreign)),
                 CLGEMM_UNSUPPORTED, "is not for");
    ck_assert_str_ne(clgemm_plan_source(plan_of(TINY)), "application");
    assert_ok(clgemm_context_load_database(context, text, strlen(text) + (size_t)_i));
    ck_assert_str_eq(clgemm_plan_source(plan_of(TINY)), "application");
    ck_assert_str_eq(clgemm_plan_kernel(plan_of(TINY)), PLAIN_KERNEL);
}
END_TEST

START_TEST(check_passes_a_sound_device_and_reports_a_broken_one)
{
    fix_the_kernel();
    assert_exits(0, "clgemm-check '" TINY "'");
    assert_contains(read_text("out"), "1 passed and 0 failed");
    assert_exits(0, "clgemm-check --report '" TINY "'");
    assert_contains(read_text("out"), "matrix unit: ");
    assert_contains(read_text("out"), "Correctness\nok      direct    " TINY);
    assert_contains(read_text("out"), " GFLOP/s; estimated at ");
    assert_exits(1, WITH_LAYER "CLGEMM_CACHE=other CLGEMM_TEST_PLANT='sums[i] = 0=>sums[i] = 1' "
                               "clgemm-check '" TINY "'");
    assert_contains(read_text("out"), ", driver ");
    assert_contains(read_text("out"),
                    "FAILED  direct    " TINY "\n        CLGEMM_KERNEL='" PLAIN_KERNEL);
}
END_TEST

START_TEST(info_explains_a_choice)
{
    fix_the_kernel();
    assert_exits(0, "clgemm-info '" MATMUL "'");
    assert_contains(read_text("out"), PLAIN_KERNEL);
    assert_contains(read_text("out"), "forced: CLGEMM_KERNEL names it");
    assert_contains(read_text("out"), "gemv      declines: there are too many rows");
}
END_TEST

START_TEST(a_damaged_database_is_named_and_left_alone)
{
    static const char *const commands[] = {TUNE_TINY, "clgemm-bench '" TINY "'", "clgemm-info"};
    fix_the_kernel();
    assert_exits(0, TUNE_TINY);
    write_text(database_path(), "{\"format\": 1, \"entr");
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        ck_assert_int_ne(run("%s", commands[i]), 0);
        assert_contains(read_text("err"), database_path());
        assert_contains(read_text("err"), "move it away");
        ck_assert_str_eq(read_text(database_path()), "{\"format\": 1, \"entr");
    }
}
END_TEST

START_TEST(bench_takes_a_type_and_an_empty_problem)
{
    ck_assert_str_eq(bench("--type BF16 'matmul m=0 n=4 k=4'").problem,
                     "matmul m=0 n=4 k=4 type=bf16");
}
END_TEST

START_TEST(bench_goes_on_after_a_problem_that_cannot_run)
{
    fix_the_kernel();
    assert_exits(1, "clgemm-bench 'matmul m=2000000 n=2000000 k=1' '" TINY "'");
    assert_contains(read_text("err"), "use a smaller problem");
    assert_contains(read_text("out"), TINY);
}
END_TEST

#define NO_PLATFORM "mkdir none; unset OCL_ICD_FILENAMES; OCL_ICD_VENDORS=$PWD/none/ "

static const struct {
    const char *command;
    int status;
    const char *cause;
} mistakes[] = {
    {"clgemm-bench", 2, "name a problem"},
    {"clgemm-bench --jsno '" TINY "'", 2, "jsno"},
    {"clgemm-bench '" TINY "' --device", 2, "device"},
    {"clgemm-bench " TINY, 2, "put it in quotes"},
    {"clgemm-bench --type f8 '" TINY "'", 2, "use one of f32"},
    {"clgemm-bench --device abacus '" TINY "'", 2, "no device matches \"abacus\"; choose from 0: "},
    {"clgemm-bench 'matmul m=0 n=1 k=1' >/dev/full", 1, "cannot write the output"},
    {"clgemm-info everything", 2, "neither a file nor a built-in workload"},
    {"clgemm-info >/dev/full", 1, "cannot write the output"},
    {TUNE_TINY " missing.txt", 1, "cannot read missing.txt"},
    {"echo 'matmul m=1' >bad.txt; " TUNE_TINY " bad.txt", 2, "bad.txt:1: n is missing"},
    {TUNE_TINY " --budget 0", 2, "--budget is \"0\""},
    {TUNE_TINY " --budget nan", 2, "--budget is \"nan\""},
    {TUNE_TINY " --budget 1,5", 2, "--budget is \"1,5\""},
    {TUNE_TINY " --shard 3/2", 2, "--shard is \"3/2\""},
    {TUNE_TINY " --report no/page.html", 1, "cannot write no/page.html"},
    {"clgemm-tune --list --prune", 2, "give one of"},
    {"clgemm-tune --merge missing.json", 1, "there is no file missing.json"},
    {"CLGEMM_RECORD=no/app.txt clgemm-bench '" TINY "'", 1, "CLGEMM_RECORD: cannot write no/app"},
    {"touch file; CLGEMM_DB=file/db " TUNE_TINY, 1, "file/db"},
    {"CLGEMM_KERNEL='direct rows=7' " TUNE_TINY, 2, "CLGEMM_KERNEL: rows is 7; use one of"},
    {NO_PLATFORM TUNE_TINY, 1, "no OpenCL platform found; install"},
    {NO_PLATFORM "clgemm-info", 1, "no OpenCL platform found; install"},
};

START_TEST(a_mistake_is_named_and_stores_nothing)
{
    assert_exits(mistakes[_i].status, "%s", mistakes[_i].command);
    assert_contains(read_text("err"), mistakes[_i].cause);
    ck_assert_str_eq(read_text("out"), "");
    ck_assert_uint_eq(files_matching("db/*")->gl_pathc, 0);
}
END_TEST

static const char *const tools[] = {"clgemm-tune", "clgemm-bench", "clgemm-check", "clgemm-info"};

START_TEST(help_and_version_need_no_device)
{
    assert_exits(0, NO_PLATFORM "%s --help", tools[_i]);
    assert_contains(read_text("out"), tools[_i]);
    assert_contains(read_text("out"), " mobilenet");
    assert_exits(0, "%s --version", tools[_i]);
    assert_contains(read_text("out"), clgemm_version());
}
END_TEST

void add_tests(TCase *tests)
{
    unsetenv("CLGEMM_KERNEL");
    unsetenv("CLGEMM_LOG");
    add_table_test(tests, what_is_tuned_is_what_a_program_gets, real_shapes);
    tcase_add_test(tests, what_a_program_records_is_what_gets_tuned);
    add_table_test(tests, an_expression_is_never_called_verified, expressions);
    tcase_add_loop_test(tests, a_program_can_carry_its_database, 0, 2);
    tcase_add_test(tests, check_passes_a_sound_device_and_reports_a_broken_one);
    tcase_add_test(tests, info_explains_a_choice);
    tcase_add_test(tests, a_damaged_database_is_named_and_left_alone);
    tcase_add_test(tests, bench_takes_a_type_and_an_empty_problem);
    tcase_add_test(tests, bench_goes_on_after_a_problem_that_cannot_run);
    add_table_test(tests, a_mistake_is_named_and_stores_nothing, mistakes);
    add_table_test(tests, help_and_version_need_no_device, tools);
}
