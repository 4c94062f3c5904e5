/* Workload files as editors save them, and problems as arguments. */
#include "support/suite.h"
#include "tooling.h"

#include <unistd.h>

#define FIRST "matmul m=4 n=5 k=6 trans_b=1"
#define SECOND "conv batch=1 input=8x9 in_channels=4 out_channels=6 filter=3x3"
#define BOM "\xEF\xBB\xBF"

static struct workload workload;

static clgemm_status add_text(const char *text, clgemm_type type)
{
    write_text("shapes.txt", text);
    return workload_add(&workload, "shapes.txt", type);
}

static void assert_jobs(const char *first, const char *second)
{
    ck_assert_uint_eq(workload.count, 2);
    ck_assert_str_eq(workload.jobs[0].text, first);
    ck_assert_str_eq(workload.jobs[1].text, second);
}

static const char *const savings[] = {
    FIRST "\n" SECOND "\n",
    FIRST "\n" SECOND,
    FIRST "\r\n" SECOND "\r\n",
    FIRST "\r" SECOND "\r",
    BOM FIRST "\r\n" SECOND,
    BOM "# two files, joined\r\n" FIRST "\r\n" BOM SECOND "\r\n",
    "\n \t\n" FIRST "\n\n\r\n" SECOND "\n\n\n",
    "  " FIRST " \t\n\t" SECOND "\t\t\n",
    "# Gr\u00f6\u00dfe: 4\u00d75\n" FIRST " # Latin-1: \xE9\n#" FIRST " batch=2\n" SECOND "#\n",
    "MATMUL\tM=4\tN=5\tK=6\tTRANS_B=TRUE\nConv Input = 8X9  In_Channels=4 Out_Channels=6 Filter=3",
    FIRST "\n" SECOND "\nmatmul trans_b=1 k=6 n=5 m=4\n",
};

START_TEST(a_file_reads_the_same_however_it_is_saved)
{
    assert_ok(add_text(savings[_i], CLGEMM_F32));
    assert_jobs(FIRST, SECOND);
}
END_TEST

static const struct {
    const char *text, *cause;
} bad_files[] = {
    {"", "shapes.txt has no problems"},
    {BOM "# nothing yet\r\n\r\n", "shapes.txt has no problems"},
    {FIRST "\n\n# next\nmatmul m=4 n=5\n", "shapes.txt:4: k is missing"},
    {FIRST "\r\n\r\n# next\r\nmatmul m=4 n=5\r\n", "shapes.txt:4: k is missing"},
    {"My shapes\n" FIRST, "shapes.txt:1: expected key=value after \"my\""},
    {"m,n,k\n4,5,6\n", "shapes.txt:1: a problem starts with matmul or conv"},
    {FIRST "\n\u201c" SECOND "\u201d", "shapes.txt:2: column 1 is not plain ASCII"},
};

START_TEST(a_mistake_is_named_with_its_line)
{
    assert_fails(add_text(bad_files[_i].text, CLGEMM_F32), CLGEMM_INVALID, bad_files[_i].cause);
}
END_TEST

START_TEST(utf_16_is_refused_with_advice)
{
    const char text[] = "\xFF\xFEm\0a\0t\0m\0u\0l";
    assert_ok(clg_replace_file("shapes.txt", text, sizeof text));
    assert_fails(workload_add(&workload, "shapes.txt", CLGEMM_F32), CLGEMM_INVALID, "as UTF-8");
}
END_TEST

START_TEST(a_long_comment_is_fine_and_a_long_line_is_never_cut)
{
    char text[3 * CLGEMM_MAX_TEXT];
    snprintf(text, sizeof text, FIRST " #%5000s\n" SECOND, "batch=2");
    assert_ok(add_text(text, CLGEMM_F32));
    assert_jobs(FIRST, SECOND);
    snprintf(text, sizeof text, FIRST "%5000s\n", "batch=2");
    assert_fails(add_text(text, CLGEMM_F32), CLGEMM_INVALID, "shapes.txt:1: the line is longer");
    snprintf(text, sizeof text, FIRST "\n%5000s\n", SECOND);
    assert_fails(add_text(text, CLGEMM_F32), CLGEMM_INVALID, "shapes.txt:2: the line is longer");
}
END_TEST

START_TEST(the_type_applies_to_problems_that_name_none)
{
    assert_ok(add_text(FIRST "\n" SECOND " type=f32\n", CLGEMM_BF16));
    assert_jobs(FIRST " type=bf16", SECOND);
}
END_TEST

START_TEST(arguments_mix_problems_and_files)
{
    write_text("batch=1 shapes.txt", SECOND "\n" FIRST);
    assert_ok(workload_add(&workload, FIRST, CLGEMM_F32));
    assert_ok(workload_add(&workload, "batch=1 shapes.txt", CLGEMM_F32));
    assert_jobs(FIRST, SECOND);
}
END_TEST

START_TEST(a_pipe_is_a_file)
{
    const char text[] = FIRST "\n" SECOND "\n";
    int ends[2];
    ck_assert(pipe(ends) == 0 && write(ends[1], text, strlen(text)) > 0 && close(ends[1]) == 0);
    ck_assert_int_ge(dup2(ends[0], STDIN_FILENO), 0);
    assert_ok(workload_add(&workload, "/dev/stdin", CLGEMM_F32));
    assert_jobs(FIRST, SECOND);
}
END_TEST

START_TEST(the_largest_workload_has_each_problem_once)
{
    ck_assert_int_eq(run("seq -f 'matmul m=%%g n=9 k=9' 10000 >once; cat once once >shapes.txt"),
                     0);
    assert_ok(workload_add(&workload, "shapes.txt", CLGEMM_F32));
    ck_assert_uint_eq(workload.count, 10000);
    ck_assert_ptr_eq(workload_find(&workload, "matmul m=7777 n=9 k=9"), &workload.jobs[7776]);
    ck_assert_ptr_null(workload_find(&workload, FIRST));
    assert_fails(workload_add(&workload, FIRST, CLGEMM_F32), CLGEMM_INVALID, "more than 10000");
}
END_TEST

static const char *const characters[] = {"\u00e9", "\u20ac", "\U0001F600"};

static void assert_whole(const char *text, const char *character)
{
    size_t others = 0, length = strlen(character);
    ck_assert_ptr_nonnull(strstr(text, character));
    for (; *text; text += strncmp(text, character, length) == 0 ? length : 1)
        others += strncmp(text, character, length) != 0 && (*text & 0x80 || *text == '?');
    ck_assert_uint_eq(others, 0);
}

START_TEST(text_is_never_cut_inside_a_character)
{
    for (int shift = 0; shift < 4; shift++) {
        char name[2 * CLG_MAX_MESSAGE] = "";
        clg_append(name, sizeof name, "%.*s", shift, "abc");
        for (size_t i = 0; i < sizeof name; i++)
            clg_append(name, sizeof name, "%s", characters[_i]);
        assert_whole(name, characters[_i]);
        assert_fails(workload_add(&workload, name, CLGEMM_F32), CLGEMM_INVALID, "is neither");
        assert_whole(clgemm_error_message(), characters[_i]);
        clg_set_message("%s", name);
        assert_whole(clgemm_error_message(), characters[_i]);
        capture_log();
        clg_log("%s", name);
        assert_whole(read_text("log"), characters[_i]);
    }
}
END_TEST

START_TEST(a_message_is_utf_8_whatever_it_quotes)
{
    assert_fails(workload_add(&workload, "caf\xE9.txt", CLGEMM_F32), CLGEMM_FILE_ERROR, "caf?.txt");
}
END_TEST

START_TEST(every_built_in_workload_reads)
{
    for (const struct embedded_file *file = named_workloads; file->name; file++)
        assert_ok(workload_add_lines(&workload, file->name, (const char *)file->text, CLGEMM_F32));
    workload_free(&workload);
    assert_ok(workload_add(&workload, "ResNet-50", CLGEMM_F16));
    assert_contains(workload.jobs[0].text, "filter=7x7 stride=2x2 padding=3x3 type=f16");
}
END_TEST

static const struct {
    const char *argument;
    clgemm_status status;
    const char *cause;
} bad_arguments[] = {
    {"matmul", CLGEMM_INVALID, "put it in quotes"},
    {"matmul 4 5 6", CLGEMM_INVALID, "expected key=value"},
    {"matmul m=4 n=5", CLGEMM_INVALID, "\"matmul m=4 n=5\": k is missing"},
    {"matmul-huge.txt", CLGEMM_FILE_ERROR, "cannot read matmul-huge.txt"},
    {"runs/batch=1.txt", CLGEMM_FILE_ERROR, "cannot read runs/batch=1.txt"},
    {".", CLGEMM_FILE_ERROR, "cannot read ."},
    {"/dev/zero", CLGEMM_INVALID, "larger than the limit of 16 MiB"},
};

START_TEST(a_wrong_argument_is_named)
{
    assert_fails(workload_add(&workload, bad_arguments[_i].argument, CLGEMM_F32),
                 bad_arguments[_i].status, bad_arguments[_i].cause);
}
END_TEST

void add_tests(TCase *tests)
{
    add_table_test(tests, a_file_reads_the_same_however_it_is_saved, savings);
    add_table_test(tests, a_mistake_is_named_with_its_line, bad_files);
    tcase_add_test(tests, utf_16_is_refused_with_advice);
    tcase_add_test(tests, a_long_comment_is_fine_and_a_long_line_is_never_cut);
    tcase_add_test(tests, the_type_applies_to_problems_that_name_none);
    tcase_add_test(tests, arguments_mix_problems_and_files);
    tcase_add_test(tests, every_built_in_workload_reads);
    tcase_add_test(tests, a_pipe_is_a_file);
    tcase_add_test(tests, the_largest_workload_has_each_problem_once);
    add_table_test(tests, text_is_never_cut_inside_a_character, characters);
    tcase_add_test(tests, a_message_is_utf_8_whatever_it_quotes);
    add_table_test(tests, a_wrong_argument_is_named, bad_arguments);
}
