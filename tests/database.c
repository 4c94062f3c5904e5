/* The tuning database's file and its layered lookup, for an invented device. */
#include "support/suite.h"
#include "tooling.h"

#include <jansson.h>
#include <locale.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define PATH "db/model-9-rev-b-8cu.json"
#define PROBLEM "matmul m=64 n=64 k=64"
#define DIRECT "direct rows=3 columns=2 group=16 split_k=1"

#define FILE_OF(entries) "{\"format\": 1, \"entries\": [" entries "]}"
#define ENTRY(problem, solver, revision, parameters)                                               \
    "{\"problem\": \"" problem "\", \"family\": \"" solver "\", \"revision\": " revision           \
    ", \"parameters\": {" parameters "}, \"microseconds\": 2.5}"
#define ROWS(rows) "\"split_k\": 1, \"columns\": 2, \"group\": 16, \"rows\": " rows
#define GOOD_ENTRY ENTRY(PROBLEM, "direct", "1", ROWS("3"))

static const struct device acme = {.vendor = "Acme",
                                   .name = "Model 9 (rev. B)",
                                   .architecture = "acme9",
                                   .compute_units = 8,
                                   .driver = "1.0",
                                   .is_gpu = true,
                                   .clock_mhz = 1000,
                                   .vector_bytes = 4,
                                   .max_group_size = 256,
                                   .local_bytes = 32768,
                                   .max_buffer_bytes = 1 << 30};

static void write_database(const char *text)
{
    assert_ok(clg_make_folder("db"));
    write_text(PATH, text);
}

static struct database load(void)
{
    struct database database = {0};
    assert_ok(clg_database_load(&database, &acme));
    return database;
}

/* `text` is a whole choice, or a family's name for its first preset. */
static struct choice choice_of(const char *text)
{
    struct choice filter;
    assert_ok(clg_choice_parse(&filter, text));
    struct choice choice = clg_choice_preset(filter.solver, 0);
    clg_choice_restrict(&choice, &filter);
    return choice;
}

static clgemm_status store(const char *problem, const char *kernel, double microseconds)
{
    const struct entry entry = {(char *)problem, choice_of(kernel), microseconds, 1, 0};
    return store_result((struct result){&acme, entry, &(struct database){0}, false});
}

static const char *text_of(const struct choice *choice)
{
    static char text[CLGEMM_MAX_TEXT];
    clg_choice_print(choice, text);
    return text;
}

/* ---- Reading --------------------------------------------------------------------------------- */

/* As release 0.1.0 wrote it. Users have such files, so never edit this. */
static const char format_1[] =
    "{\n"
    "\"format\": 1,\n"
    "\"device\": {\"vendor\": \"Acme\", \"name\": \"Model 9 (rev. B)\", "
    "\"architecture\": \"acme9\", \"compute_units\": 8},\n"
    "\"driver\": \"1.0\",\n"
    "\"entries\": [\n"
    "{\"problem\": \"matmul m=64 n=48 k=32 trans_b=1 type=bf16\", \"family\": \"direct\", "
    "\"revision\": 1, \"parameters\": {\"split_k\": 2, \"rows\": 3, \"columns\": 2, "
    "\"group\": 16}, \"microseconds\": 12.5},\n"
    "{\"problem\": \"conv batch=1 input=8x9 in_channels=4 out_channels=6 filter=3x3 padding=1x1\", "
    "\"family\": \"direct\", \"revision\": 1, \"parameters\": {\"split_k\": 1, \"rows\": 1, "
    "\"columns\": 4, \"group\": 64}, \"microseconds\": 7.0}\n"
    "]\n"
    "}\n";

/* Only a new revision of their family may retire its entries. */
START_TEST(a_file_of_format_1_opens_in_every_release)
{
    write_database(format_1);
    struct database database = load();
    ck_assert_uint_eq(database.count, choice_of("direct").solver->revision == 1 ? 2 : 0);
    if (database.count) {
        ck_assert_str_eq(database.entries[0].problem, "matmul m=64 n=48 k=32 trans_b=1 type=bf16");
        ck_assert_str_eq(text_of(&database.entries[0].choice),
                         "direct rows=3 columns=2 group=16 split_k=2");
        ck_assert(database.entries[0].microseconds == 12.5);
        assert_contains(database.entries[1].problem, "conv batch=1 input=8x9");
    }
    assert_ok(store(PROBLEM, DIRECT, 1));
    assert_contains(read_text(PATH), "\"microseconds\": 12.5");
    assert_contains(read_text(PATH), "\"microseconds\": 7.0");
}
END_TEST

static const char *const savings[] = {
    "\xEF\xBB\xBF" FILE_OF("\r\n\t" GOOD_ENTRY "\r\n") "\r\n\r\n",
    "{\"entries\": [" GOOD_ENTRY "], \"note\": [\"mine\"], \"format\": 1}",
    FILE_OF(ENTRY("MatMul  K=64 N=64 M=64 type=f32", "direct", "1", ROWS("3"))),
};

START_TEST(a_file_edited_by_hand_still_serves)
{
    write_database(savings[_i]);
    struct database database = load();
    ck_assert_uint_eq(database.count, 1);
    ck_assert_str_eq(database.entries[0].problem, PROBLEM);
    ck_assert_str_eq(text_of(&database.entries[0].choice), DIRECT);
}
END_TEST

START_TEST(an_entry_that_is_older_than_a_parameter_keeps_its_meaning)
{
    write_database(FILE_OF(
        ENTRY(PROBLEM, "cpu", "1",
              "\"split_k\": 1, \"dots\": 0, \"vector_bytes\": 32, \"rows\": 6, \"vectors\": 2, "
              "\"block_k\": 256, \"block_kib\": 128, \"split_m\": 1")));
    const struct database database = load();
    ck_assert_uint_eq(database.count, 1);
    assert_contains(text_of(&database.entries[0].choice), " turn=0");
}
END_TEST

static const struct {
    const char *entry, *reason;
} bad_entries[] = {
    {ENTRY(PROBLEM, "direct", "1", ROWS("0")), "rows is 0; use one of"},
    {ENTRY(PROBLEM, "direct", "1", ROWS("-1")), "rows is -1"},
    {ENTRY(PROBLEM, "direct", "1", ROWS("4294967299")), "rows is 4294967299"},
    {ENTRY(PROBLEM, "direct", "1", ROWS("\"3\"")), "rows is not a whole number"},
    {ENTRY(PROBLEM, "direct", "1", ROWS("3, \"warp\": 2")), "unknown parameter \"warp\""},
    {ENTRY(PROBLEM, "direct", "1", "\"split_k\": 1"), "rows is missing"},
    {ENTRY(PROBLEM, "direct", "99", ROWS("3")), "revision 99"},
    {ENTRY(PROBLEM, "quantum", "1", ROWS("3")), "unknown family \"quantum\""},
    {ENTRY(PROBLEM " future=1", "direct", "1", ROWS("3")), "unknown key \"future\""},
    {"{\"problem\": \"" PROBLEM "\"}", "family"},
    {"null", "object"},
};

/* It may be from a later release, which still wants it. */
START_TEST(a_bad_entry_is_skipped_with_a_reason_and_is_kept)
{
    char text[CLGEMM_MAX_TEXT];
    snprintf(text, sizeof text, FILE_OF("%s, " GOOD_ENTRY), bad_entries[_i].entry);
    write_database(text);
    capture_log();
    ck_assert_uint_eq(load().count, 1);
    assert_contains(read_text("log"), PATH ": skipping entry 1");
    assert_contains(read_text("log"), bad_entries[_i].reason);
    assert_ok(store(PROBLEM, DIRECT, 1));
    assert_contains(read_text(PATH), bad_entries[_i].entry);
}
END_TEST

static const struct {
    const char *text;
    clgemm_status status;
    const char *cause;
} bad_files[] = {
    {"", CLGEMM_INVALID, "move it away"},
    {"{\"format\": 1,\n\"entries\": [\n{\"problem\": \"mat", CLGEMM_INVALID, PATH ":3: "},
    {FILE_OF(GOOD_ENTRY ","), CLGEMM_INVALID, "mend the file"},
    {"<<<<<<< HEAD\n" FILE_OF(GOOD_ENTRY), CLGEMM_INVALID, PATH ":1: "},
    {"{\"format\": 1, \"entries\": [], \"entries\": []}", CLGEMM_INVALID, "duplicate"},
    {"[" GOOD_ENTRY "]", CLGEMM_INVALID, "needs \"format\": 1"},
    {"{\"format\": 1, \"entries\": {}}", CLGEMM_INVALID, "an array \"entries\""},
    {"{\"format\": 2, \"tables\": {}}", CLGEMM_UNSUPPORTED, "format 2, which needs a newer"},
};

START_TEST(a_file_that_cannot_be_read_is_named_and_never_overwritten)
{
    struct database database = {0};
    write_database(bad_files[_i].text);
    assert_fails(clg_database_load(&database, &acme), bad_files[_i].status, bad_files[_i].cause);
    assert_contains(clgemm_error_message(), PATH);
    assert_fails(store(PROBLEM, DIRECT, 1), bad_files[_i].status, bad_files[_i].cause);
    ck_assert_str_eq(read_text(PATH), bad_files[_i].text);
}
END_TEST

START_TEST(every_shipped_entry_is_usable)
{
    const char *text = (const char *)clg_shipped_databases[_i].text;
    write_database(text);
    capture_log();
    size_t usable = load().count;
    ck_assert_str_eq(read_text("log"), "");
    ck_assert(usable || load().costs.exist);

    struct device device = acme;
    struct databases databases = {0};
    const char *vendor, *name, *architecture;
    ck_assert_int_eq(json_unpack(json_loads(text, 0, NULL), "{s:{s:s, s:s, s:s, s:i}}", "device",
                                 "vendor", &vendor, "name", &name, "architecture", &architecture,
                                 "compute_units", &device.compute_units),
                     0);
    snprintf(device.vendor, CLG_MAX_NAME, "%s", vendor);
    snprintf(device.name, CLG_MAX_NAME, "%s", name);
    snprintf(device.architecture, CLG_MAX_NAME, "%s", architecture);
    assert_ok(clg_database_load_shipped(&databases.shipped, &databases.architecture, &device));
    ck_assert_uint_eq(databases.shipped.count, usable);
    device.compute_units += 1000;
    databases = (struct databases){0};
    assert_ok(clg_database_load_shipped(&databases.shipped, &databases.architecture, &device));
    ck_assert_uint_eq(databases.shipped.count, 0);
    ck_assert_uint_ge(databases.architecture.count, usable);
}
END_TEST

START_TEST(a_large_file_reads_the_same_from_its_digest)
{
    enum { ENTRIES = 600 };
    static char text[ENTRIES * 200] = "{\"format\": 1, \"driver\": \"0.9\", \"entries\": [null";
    for (int i = 0; i < ENTRIES; i++)
        clg_append(text, sizeof text, "," ENTRY("matmul m=%d n=2 k=2", "direct", "1", ROWS("%d")),
                   i, 1 + i % 6);
    clg_append(text, sizeof text, "]}");
    write_database(text);
    const struct database parsed = load();
    capture_log();
    const struct database digested = load();
    ck_assert_str_eq(read_text("log"), ""); /* parsing would have logged the null */
    ck_assert(digested.count == ENTRIES && digested.unusable == 1);
    for (size_t i = 0; i < ENTRIES; i++)
        ck_assert(strcmp(digested.entries[i].problem, parsed.entries[i].problem) == 0 &&
                  clg_choice_equal(&digested.entries[i].choice, &parsed.entries[i].choice) &&
                  digested.keys[i].hash == parsed.keys[i].hash);

    /* A writer leaves the new digest in the old one's place. */
    assert_ok(store(PROBLEM, DIRECT, 1));
    size_t logged = strlen(read_text("log"));
    const struct database edited = load();
    ck_assert_uint_eq(strlen(read_text("log")), logged);
    ck_assert_uint_eq(edited.count, ENTRIES + 1);
    ck_assert(is_of_other_driver(&edited.entries[0], &acme) &&
              !is_of_other_driver(&edited.entries[ENTRIES], &acme));
    ck_assert_uint_eq(files_matching("cache/*.clbin")->gl_pathc, 1);

    write_database("{\"format\": 1, \"entries\": [" GOOD_ENTRY "]}");
    ck_assert_uint_eq(load().count, 1);
}
END_TEST

/* ---- Writing --------------------------------------------------------------------------------- */

START_TEST(a_result_replaces_what_it_beat)
{
    write_database("{\"format\": 1, \"note\": \"mine\", \"entries\": []}");
    assert_ok(store(PROBLEM, "direct", 1));
    assert_ok(store(PROBLEM, "tiled", 2));
    assert_ok(store(PROBLEM " batch=2", "direct", 3));
    const struct database tried = load();
    struct result result = {&acme, {PROBLEM, choice_of(DIRECT), 4, 1, 0}, &tried, false};
    assert_ok(store_result(result));
    struct database database = load();
    ck_assert_uint_eq(database.count, 3);
    ck_assert_str_eq(text_of(&database.entries[2].choice), DIRECT);
    assert_contains(read_text(PATH), "\"note\": \"mine\"");
    assert_contains(read_text(PATH), "\"driver\": \"1.0\"");

    /* The lookup would prefer the old time of `tiled`, which has just lost. */
    result.beat_all = true;
    assert_ok(store_result(result));
    ck_assert_uint_eq(load().count, 2);
    ck_assert_ptr_null(strstr(read_text(PATH), "tiled"));
}
END_TEST

START_TEST(another_tuners_result_gives_way_only_to_a_faster_one)
{
    assert_ok(store(PROBLEM, DIRECT, 2));
    assert_ok(store(PROBLEM, "direct rows=5", 3));
    ck_assert_str_eq(text_of(&load().entries[0].choice), DIRECT);
    assert_ok(store(PROBLEM, "direct rows=5", 1));
    ck_assert_uint_eq(load().count, 1);
    assert_contains(text_of(&load().entries[0].choice), "rows=5");
}
END_TEST

START_TEST(entries_remember_their_driver)
{
    write_database("{\"format\": 1, \"driver\": \"0.9\", \"entries\": [" GOOD_ENTRY "]}");
    assert_ok(store(PROBLEM " batch=2", DIRECT, 1));
    const struct database database = load();
    ck_assert(is_of_other_driver(&database.entries[0], &acme) &&
              !is_of_other_driver(&database.entries[1], &acme));
}
END_TEST

START_TEST(a_lower_time_from_another_driver_hides_no_result)
{
    write_database("{\"format\": 1, \"driver\": \"0.9\", \"entries\": [" GOOD_ENTRY "]}");
    assert_ok(store(PROBLEM, _i ? "tiled" : "direct rows=5", 100));
    const struct database database = load();
    ck_assert(database.count == 1 && database.entries[0].microseconds == 100);
    assert_contains(read_text(PATH), "\"microseconds\": 2.5, \"driver\": \"0.9\"");
}
END_TEST

START_TEST(concurrent_writers_lose_nothing_and_readers_see_whole_files)
{
    enum { WRITERS = 6, EACH = 8 };
    for (int writer = 0; writer < WRITERS; writer++) {
        if (fork() != 0)
            continue;
        for (int i = 0; i < EACH; i++) {
            char problem[CLGEMM_MAX_TEXT];
            snprintf(problem, sizeof problem, "matmul m=%d n=%d k=1", writer + 1, i + 1);
            if (store(problem, DIRECT, 1))
                _exit(EXIT_FAILURE);
        }
        _exit(EXIT_SUCCESS);
    }
    for (int status = 0; waitpid(-1, &status, WNOHANG) >= 0;) {
        struct database database = load();
        clg_database_free(&database);
        ck_assert_int_eq(status, 0);
    }
    ck_assert_uint_eq(load().count, (size_t)WRITERS * EACH);
}
END_TEST

START_TEST(a_full_disk_leaves_the_old_file)
{
    write_database(format_1);
    limit_file_size(100);
    clgemm_status status = store(PROBLEM, DIRECT, 1);
    limit_file_size(SIZE_MAX);
    assert_fails(status, CLGEMM_FILE_ERROR, "cannot write");
    ck_assert_str_eq(read_text(PATH), format_1);
    ck_assert_uint_eq(files_matching("db/*")->gl_pathc, 1);
}
END_TEST

START_TEST(a_link_and_the_permissions_survive_a_write)
{
    struct stat facts;
    write_text("dotfile.json", format_1);
    ck_assert(!chmod("dotfile.json", 0660) && !mkdir("db", 0777) &&
              !symlink("../dotfile.json", PATH));
    assert_ok(store(PROBLEM, DIRECT, 1));
    assert_contains(read_text("dotfile.json"), PROBLEM);
    ck_assert_int_eq(stat(PATH, &facts), 0);
    ck_assert_int_eq(facts.st_mode & 0777, 0660);
}
END_TEST

START_TEST(the_folder_follows_the_environment)
{
    static const char *const places[][2] = {{"CLGEMM_DB", "/place/model-9-rev-b-8cu.json"},
                                            {"XDG_DATA_HOME", "/place/clgemm/model-9"},
                                            {"HOME", "/place/.local/share/clgemm/model-9"}};
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        char path[CLG_MAX_PATH];
        setenv(places[i][0], "/place", 1);
        clg_database_path(path, &acme);
        assert_contains(path, places[i][1]);
        setenv(places[i][0], "", 1);
    }
    ck_assert_uint_eq(load().count, 0);
    assert_fails(store(PROBLEM, DIRECT, 1), CLGEMM_FILE_ERROR, "set CLGEMM_DB or HOME");
}
END_TEST

/* Turkish has the decimal comma, and its capital of i is not I. */
START_TEST(the_programs_locale_changes_nothing)
{
    if (!enter_locale("tr_TR", "ISO-8859-9"))
        return;
    ck_assert_str_eq(localeconv()->decimal_point, ",");
    assert_ok(store(PROBLEM " BIAS=1", "TILED", 1234.5));
    assert_contains(read_text(PATH), "\"microseconds\": 1234.5,");
    struct database database = load();
    ck_assert_uint_eq(database.count, 1);
    ck_assert(database.entries[0].microseconds == 1234.5);
}
END_TEST

/* ---- Lookup ---------------------------------------------------------------------------------- */

static struct choice chosen;

static const char *look_up(const struct databases *databases, const char *text, const char *filter)
{
    struct problem problem = problem_of(text);
    struct query query = {.databases = databases, .problem = text};
    clg_query_ask(&query, &acme, &problem);
    if (filter)
        assert_ok(clg_choice_parse(&query.filter, filter));
    return clg_lookup(&chosen, &query);
}

static struct database database_of(const char *problem, const char *kernel)
{
    unlink(PATH);
    assert_ok(store(problem, kernel, 1));
    return load();
}

START_TEST(each_layer_answers_when_those_above_cannot)
{
    char favourite[CLGEMM_MAX_TEXT];
    struct databases databases = {0};
    ck_assert_pstr_eq(look_up(&databases, PROBLEM, NULL), "estimate");
    clg_choice_print(&chosen, favourite);
    databases.user = database_of(PROBLEM " type=f64", favourite);
    ck_assert_pstr_eq(look_up(&databases, PROBLEM, NULL), "estimate");
    databases.architecture = database_of(PROBLEM, favourite);
    ck_assert_pstr_eq(look_up(&databases, PROBLEM, NULL), "architecture");
    databases.user = database_of("matmul m=64 n=60 k=64", favourite);
    ck_assert_pstr_eq(look_up(&databases, PROBLEM, NULL), "nearest");
    databases.shipped = database_of(PROBLEM, "direct rows=5");
    ck_assert_pstr_eq(look_up(&databases, PROBLEM, NULL), "shipped");
    assert_contains(text_of(&chosen), "direct rows=5");
    databases.user = database_of(PROBLEM, DIRECT);
    ck_assert_pstr_eq(look_up(&databases, PROBLEM, NULL), "user");
    ck_assert_str_eq(text_of(&chosen), DIRECT);
    ck_assert_ptr_nonnull(look_up(&databases, PROBLEM, "tiled"));
    ck_assert_str_eq(chosen.solver->name, "tiled");
}
END_TEST

START_TEST(the_fastest_entry_that_can_run_wins)
{
    assert_ok(store(PROBLEM, "tiled", 3));
    assert_ok(store(PROBLEM, DIRECT, 2));
    assert_ok(store(PROBLEM, "hopper", 1));
    capture_log();
    struct databases databases = {.user = load()};
    ck_assert_pstr_eq(look_up(&databases, PROBLEM, NULL), "user");
    ck_assert_str_eq(text_of(&chosen), DIRECT);
    assert_contains(read_text("log"), "skipping its hopper entry");
}
END_TEST

void add_tests(TCase *tests)
{
    int shipped = 0;
    while (clg_shipped_databases[shipped].name)
        shipped++;
    tcase_add_test(tests, a_file_of_format_1_opens_in_every_release);
    add_table_test(tests, a_file_edited_by_hand_still_serves, savings);
    tcase_add_test(tests, an_entry_that_is_older_than_a_parameter_keeps_its_meaning);
    add_table_test(tests, a_bad_entry_is_skipped_with_a_reason_and_is_kept, bad_entries);
    add_table_test(tests, a_file_that_cannot_be_read_is_named_and_never_overwritten, bad_files);
    tcase_add_loop_test(tests, every_shipped_entry_is_usable, 0, shipped);
    tcase_add_test(tests, a_result_replaces_what_it_beat);
    tcase_add_test(tests, another_tuners_result_gives_way_only_to_a_faster_one);
    tcase_add_test(tests, a_large_file_reads_the_same_from_its_digest);
    tcase_add_test(tests, entries_remember_their_driver);
    tcase_add_loop_test(tests, a_lower_time_from_another_driver_hides_no_result, 0, 2);
    tcase_add_test(tests, concurrent_writers_lose_nothing_and_readers_see_whole_files);
    tcase_add_test(tests, a_full_disk_leaves_the_old_file);
    tcase_add_test(tests, a_link_and_the_permissions_survive_a_write);
    tcase_add_test(tests, the_folder_follows_the_environment);
    tcase_add_test(tests, the_programs_locale_changes_nothing);
    tcase_add_test(tests, each_layer_answers_when_those_above_cannot);
    tcase_add_test(tests, the_fastest_entry_that_can_run_wins);
}
