/* clgemm-tune --list, --merge, --prune and --verify. */
#include "tuner.h"

#include <sys/stat.h>
#include <unistd.h>

#define ACME_PATH "db/acme-8cu.json"

struct sample {
    const char *name, *vendor, *architecture, *driver;
    int m, rows;
    double microseconds;
};

/* A database of one entry, for an invented device. */
static void write_sample(const char *path, struct sample sample)
{
    char text[CLGEMM_MAX_TEXT];
    snprintf(text, sizeof text,
             "{\"format\": 1, \"device\": {\"vendor\": \"%s\", \"name\": \"%s\", "
             "\"architecture\": \"%s\", \"compute_units\": 8}, \"driver\": \"%s\", \"entries\": ["
             "{\"problem\": \"matmul m=%d n=9 k=9\", \"family\": \"direct\", \"revision\": %d, "
             "\"parameters\": {\"split_k\": 1, \"rows\": %d, \"columns\": 1, \"group\": 1}, "
             "\"microseconds\": %g}]}",
             sample.vendor ? sample.vendor : "Acme Inc.", sample.name ? sample.name : "Acme",
             sample.architecture ? sample.architecture : "acme9",
             sample.driver ? sample.driver : "1.0", sample.m ? sample.m : 9,
             solver_named("direct")->revision, sample.rows ? sample.rows : 1,
             sample.microseconds ? sample.microseconds : 5);
    write_text(path, text);
}

START_TEST(shards_merge_without_a_device)
{
    fix_the_kernel();
    assert_exits(0, SHAPES(5) "for i in 0 1; do CLGEMM_DB=node$i clgemm-tune --shard $i/2 "
                              "shapes.txt || exit; done");
    assert_exits(0, "CLGEMM_DEVICE=abacus clgemm-tune --merge node0 node1/*.json node0");
    assert_contains(read_text("out"), "0 of 3 entries were new");
    assert_exits(0, "CLGEMM_DEVICE=abacus clgemm-tune --list --json");
    ck_assert_int_eq(count_of(PLAIN_KERNEL, read_text("out")), 5);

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
    assert_contains(read_text("err"), "1 entries are unusable");
    ck_assert_int_eq(count_of("\"problem\"", read_text(database_path())), 3);
}
END_TEST

START_TEST(a_full_disk_is_an_error_and_keeps_the_database)
{
    fix_the_kernel();
    assert_exits(0, SHAPES(20) "clgemm-tune shapes.txt && cp db/*.json before");
    assert_exits(1, "ulimit -f 4; clgemm-tune --prune '" SMALL "'");
    assert_contains(read_text("err"), "cannot write");
    assert_exits(0, "cmp before db/*.json");
}
END_TEST

START_TEST(only_times_of_one_driver_are_compared)
{
    write_sample("old.json", (struct sample){.rows = 1, .microseconds = 1});
    write_sample("slow.json", (struct sample){.driver = "2.0", .rows = 2, .microseconds = 9});
    write_sample("fast.json", (struct sample){.driver = "2.0", .rows = 3, .microseconds = 8});
    assert_exits(0, "clgemm-tune --merge %s",
                 _i ? "old.json slow.json fast.json" : "fast.json slow.json old.json");
    ck_assert_int_eq(count_of("\"problem\"", read_text(ACME_PATH)), 2);
    const struct device devices[] = {{.name = "Acme", .compute_units = 8, .driver = "1.0"},
                                     {.name = "Acme", .compute_units = 8, .driver = "2.0"},
                                     {.name = "Acme", .compute_units = 8, .driver = "3.0"}};
    const double served[] = {1, 8, _i ? 8 : 1};
    for (size_t i = 0; i < COUNT_OF(devices); i++) {
        struct database database = {0};
        assert_ok(clg_database_load(&database, &devices[i]));
        ck_assert_uint_eq(database.count, 1);
        ck_assert_double_eq(database.entries->microseconds, served[i]);
        clg_database_free(&database);
    }
}
END_TEST

static const struct {
    struct sample sample;
    const char *difference;
} strangers[] = {
    {{.architecture = "acme10"}, "its architecture is \"acme10\", not \"acme9\""},
    {{.vendor = "Bcme"}, "its vendor is \"Bcme\", not \"Acme Inc.\""},
    {{.name = "ACME+"}, "its name is \"ACME+\", not \"Acme\""},
};

START_TEST(a_file_for_another_device_is_refused_before_any_is_merged)
{
    write_sample("ours.json", (struct sample){0});
    write_sample("more.json", (struct sample){.m = 2});
    write_sample("theirs.json", strangers[_i].sample);
    assert_exits(2, "clgemm-tune --merge ours.json theirs.json");
    ck_assert_uint_eq(files_matching("db/*")->gl_pathc, 0);
    assert_exits(2, "clgemm-tune --merge ours.json; cp db/*.json before; clgemm-tune --merge "
                    "more.json theirs.json");
    assert_contains(read_text("err"), strangers[_i].difference);
    assert_exits(0, "cmp before db/*.json");
}
END_TEST

/* The links come before the file that they lead to. */
START_TEST(merges_through_different_links_lose_nothing)
{
    enum { MERGES = 24 };
    for (int i = 1; i <= MERGES; i++) {
        char path[32];
        snprintf(path, sizeof path, "%d.json", i);
        write_sample(path, (struct sample){.m = i});
    }
    assert_exits(0,
                 "mkdir real; for i in $(seq %d); do mkdir db$i; "
                 "ln -s ../real/all.json db$i/acme-8cu.json; done; for i in $(seq %d); do "
                 "CLGEMM_DB=db$i clgemm-tune --merge $i.json & done; wait",
                 MERGES, MERGES);
    ck_assert_str_eq(read_text("err"), "");
    ck_assert_int_eq(count_of("\"problem\"", read_text("real/all.json")), MERGES);
}
END_TEST

START_TEST(root_leaves_everything_to_the_folders_owner)
{
    if (geteuid() != 0) {
        skip_test("only root can give files away");
        return;
    }
    write_sample("first.json", (struct sample){0});
    write_sample("second.json", (struct sample){.m = 2});
    assert_exits(
        0, "mkdir home; chown 1234:1234 home; export CLGEMM_DB=home/share/db; "
           "clgemm-tune --merge first.json && chgrp 99 $CLGEMM_DB/* && chmod 660 $CLGEMM_DB/* && "
           "clgemm-tune --merge second.json && clgemm-tune --prune '" SMALL "'");
    assert_exits(0, "find home ! -uid 1234; stat -c '%%g %%a' home/share/db/*.json");
    ck_assert_str_eq(read_text("out"), "99 660\n");
}
END_TEST

START_TEST(new_files_follow_the_umask)
{
    write_sample("in.json", (struct sample){0});
    assert_exits(0, "umask %s; clgemm-tune --merge in.json && clgemm-tune --prune '" SMALL "'",
                 _i ? "077" : "002");
    assert_exits(0, "find db -type f -printf '%%m '");
    ck_assert_str_eq(read_text("out"), _i ? "600 600 " : "664 664 ");
}
END_TEST

START_TEST(a_pipe_reads_as_a_file_does)
{
    write_sample("in.json", (struct sample){0});
    assert_exits(0, "cat in.json | clgemm-tune --list /dev/stdin");
    assert_contains(read_text("out"), SMALL);
    assert_exits(0, "mkfifo pipe; cat in.json >pipe & clgemm-tune --merge pipe");
    assert_contains(read_text(ACME_PATH), SMALL);
    assert_exits(0, "echo '" SMALL "' | clgemm-tune --prune /dev/stdin");
    assert_contains(read_text("out"), "removed 1 ");
}
END_TEST

START_TEST(a_long_name_stays_whole)
{
    char name[401] = "";
    for (int i = 0; i < 200; i++)
        clg_append(name, sizeof name, "\u00e9");
    write_sample("in.json", (struct sample){.name = name});
    assert_exits(0, "clgemm-tune --merge in.json && clgemm-tune --prune && clgemm-tune --list");
    assert_contains(read_text("out"), name);
    assert_exits(0, "clgemm-tune --list --json");
    ck_assert_pstr_eq(
        json_string_value(json_object_get(json_loads(read_text("out"), 0, NULL), "device")), name);
}
END_TEST

START_TEST(a_problem_is_pruned_by_the_text_that_tuned_it)
{
    fix_the_kernel();
    write_text("app.txt", SMALL " t0=row expression=\"x * t0\" a_expression=\"-x\"");
    assert_exits(0, "clgemm-tune app.txt && clgemm-tune --prune app.txt");
    assert_contains(read_text("out"), "removed 1 ");
}
END_TEST

START_TEST(removed_entries_keep_their_own_drivers)
{
    write_sample("1.json", (struct sample){.m = 1, .driver = "1.0"});
    write_sample("2.json", (struct sample){.m = 2, .driver = "2.0"});
    assert_exits(0, "for i in 1 2; do rm -f db/*.json; clgemm-tune --merge $i.json && "
                    "clgemm-tune --prune \"matmul m=$i n=9 k=9\" || exit; done");
    assert_exits(0, "clgemm-tune --list --json db/*.removed");
    assert_contains(read_text("out"), "\"1.0\", \"problem\": \"matmul m=1 ");
    assert_contains(read_text("out"), "\"2.0\", \"problem\": \"matmul m=2 ");
}
END_TEST

#define BROKEN WITH_LAYER "CLGEMM_CACHE=other CLGEMM_TEST_"

static const struct {
    const char *setting, *reason;
} breakages[] = {
    {BROKEN "FAULT=launch-crash", "the driver crashed"},
    {BROKEN "FAULT=launch-error", "clEnqueueNDRangeKernel failed with CL_OUT_OF_RESOURCES"},
    {BROKEN "PLANT='sums[i] = 0=>sums[i] = GROUP_SIZE == 16'", "output "},
    {"sed -i '/m=9/s/\"split_k\": 1/\"split_k\": 64/' db/*.json;", "the device cannot run it"},
};

START_TEST(verifying_removes_what_is_wrong_or_refused)
{
    char line[CLGEMM_MAX_TEXT];
    snprintf(line, sizeof line, "REMOVED " SMALL ": %s", breakages[_i].reason);
    assert_exits(0, "CLGEMM_KERNEL='" PLAIN_KERNEL "' " TUNE_TINY
                    " && " TUNE_GROUP(16) " && sed -i 's/\"driver\": \"/&old /' db/*.json");
    assert_exits(1, "%s clgemm-tune --verify", breakages[_i].setting);
    assert_contains(read_text("out"), line);
    assert_exits(0, "clgemm-info");
    assert_contains(read_text("out"), "1 yours");
    ck_assert_ptr_null(strstr(read_text("out"), "another driver"));
    assert_exits(0, "clgemm-tune --verify");
}
END_TEST

static const char *const hindrances[] = {
    BROKEN "FAULT=build-hang clgemm-tune --timeout 0.3",
    BROKEN "FAULT=build-crash clgemm-tune",
    BROKEN "FAULT=build-error clgemm-tune",
    BROKEN "FAULT=launch-hang clgemm-tune --timeout 2",
    "ulimit -f 8; CLGEMM_CACHE=other POCL_CACHE_DIR=$PWD/empty clgemm-tune",
};

START_TEST(verifying_keeps_what_it_could_not_run)
{
    assert_exits(0, TUNE_GROUP(16));
    int status = run("%s --verify", hindrances[_i]);
    /* Not every driver writes files as it compiles. */
    assert_contains(read_text("out"), status ? "not run " SMALL : "\nok ");
    ck_assert_int_eq(status, status || strstr(hindrances[_i], "FAULT"));
    assert_contains(read_text(database_path()), SMALL);
}
END_TEST

void add_tests(TCase *tests)
{
    unsetenv("CLGEMM_KERNEL");
    unsetenv("CLGEMM_LOG");
    tcase_add_test(tests, shards_merge_without_a_device);
    tcase_add_test(tests, pruning_can_be_undone);
    tcase_add_test(tests, a_full_disk_is_an_error_and_keeps_the_database);
    tcase_add_loop_test(tests, only_times_of_one_driver_are_compared, 0, 2);
    add_table_test(tests, a_file_for_another_device_is_refused_before_any_is_merged, strangers);
    tcase_add_test(tests, merges_through_different_links_lose_nothing);
    tcase_add_test(tests, root_leaves_everything_to_the_folders_owner);
    tcase_add_loop_test(tests, new_files_follow_the_umask, 0, 2);
    tcase_add_test(tests, a_pipe_reads_as_a_file_does);
    tcase_add_test(tests, a_long_name_stays_whole);
    tcase_add_test(tests, a_problem_is_pruned_by_the_text_that_tuned_it);
    tcase_add_test(tests, removed_entries_keep_their_own_drivers);
    add_table_test(tests, verifying_removes_what_is_wrong_or_refused, breakages);
    add_table_test(tests, verifying_keeps_what_it_could_not_run, hindrances);
}
