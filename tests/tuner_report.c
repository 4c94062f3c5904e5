/* clgemm-tune --report */
#include "tuner.h"

static json_t *page_data(void)
{
    const char *page = read_text("page.html"), *start = "id=\"data\">";
    ck_assert(!strstr(page, " src=") && !strstr(page, " href="));
    return json_loads(strstr(page, start) + strlen(start), JSON_DISABLE_EOF_CHECK, NULL);
}

static json_t *field_of(json_t *data, size_t row, const char *key)
{
    return json_object_get(json_array_get(json_object_get(data, "results"), row), key);
}

START_TEST(each_problem_has_the_peak_of_its_own_type)
{
    fix_the_kernel();
    assert_exits(0, "touch page.html; clgemm-tune --budget 1000 --report page.html '" SMALL
                    "' '" SMALL " type=f64' '" SMALL " type=i8'");
    assert_contains(read_text("out"), "of peak");
    json_t *data = page_data(), *peaks = json_object_get(data, "peaks");
    ck_assert(json_number_value(json_object_get(peaks, "gigabytes")) > 0);
    ck_assert(json_equal(field_of(data, 0, "peak_gflops"), json_object_get(peaks, "f32")));
    ck_assert(json_equal(field_of(data, 1, "peak_gflops"), json_object_get(peaks, "f64")));
    ck_assert_pstr_eq(json_string_value(field_of(data, 2, "type")), "i8");
    ck_assert_ptr_null(field_of(data, 2, "peak_gflops"));
}
END_TEST

START_TEST(a_resumed_run_shows_every_problem_with_what_is_stored)
{
    fix_the_kernel();
    assert_exits(0, SHAPES(3) "clgemm-tune --budget 0.001 --report page.html shapes.txt");
    json_t *first = page_data();
    ck_assert_pstr_eq(json_string_value(field_of(first, 0, "problem")), "matmul m=1 n=9 k=9");
    ck_assert(!field_of(first, 1, "kernel") && field_of(first, 2, "trail"));

    assert_exits(0, "clgemm-tune 'matmul m=1 n=9 k=9' && clgemm-tune --budget 0.001 --report "
                    "page.html shapes.txt");
    for (int rerun = 0; rerun < 2; rerun++) {
        json_t *data = page_data();
        for (size_t row = 0; row < 3; row++)
            ck_assert_pstr_eq(json_string_value(field_of(data, row, "kernel")), PLAIN_KERNEL);
        ck_assert(json_equal(field_of(data, 2, "trail"), field_of(first, 2, "trail")));
        ck_assert(field_of(data, 1, "microseconds_before"));
        if (!rerun)
            assert_exits(0, "clgemm-tune --budget 0.001 --report page.html shapes.txt");
    }
}
END_TEST

static const char *const other_files[] = {
    "cp app.txt file",
    "ln -s app.txt file",
    "echo '<!DOCTYPE html><title>Mine</title><script id=\"data\">{}</script>' >file",
    TUNE_TINY " && ln -s db/*.json file",
};

START_TEST(a_file_that_is_no_report_is_never_replaced)
{
    fix_the_kernel();
    write_text("app.txt", SMALL "\n");
    assert_exits(2, "%s; cp file before; clgemm-tune --report file app.txt", other_files[_i]);
    assert_contains(read_text("err"), "--report would replace file, which is no report");
    assert_exits(0, "cmp before file");
}
END_TEST

START_TEST(neither_a_pipe_nor_the_databases_place_takes_a_report)
{
    fix_the_kernel();
    assert_exits(2, "mkfifo pipe; " TUNE_TINY " --report pipe");
    assert_exits(2, "test -p pipe && " TUNE_TINY " && set db/*.json && rm $1 && " TUNE_TINY
                    " --report $1");
    assert_contains(read_text("err"), "which is the database");
}
END_TEST

void add_tests(TCase *tests)
{
    unsetenv("CLGEMM_LOG");
    tcase_add_test(tests, each_problem_has_the_peak_of_its_own_type);
    tcase_add_test(tests, a_resumed_run_shows_every_problem_with_what_is_stored);
    add_table_test(tests, a_file_that_is_no_report_is_never_replaced, other_files);
    tcase_add_test(tests, neither_a_pipe_nor_the_databases_place_takes_a_report);
}
