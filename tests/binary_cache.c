/* Compiled programs on disk: whatever happens to them costs only time. */
#include "support/exercise.h"
#include "tooling.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#define ENTRY_1 "cache/0000000000000001.clbin"
#define ENTRY_2 "cache/0000000000000002.clbin"
#define CONTENT "binary\0code"

static bool holds(uint64_t key)
{
    char *bytes;
    size_t size;
    if (!clg_cache_read(key, &bytes, &size))
        return false;
    ck_assert_uint_eq(size, sizeof CONTENT);
    ck_assert_mem_eq(bytes, CONTENT, size);
    free(bytes);
    return true;
}

static void put(uint64_t key)
{
    clg_cache_write(key, CONTENT, sizeof CONTENT);
}

START_TEST(any_truncated_altered_or_misnamed_entry_is_a_miss)
{
    char *entry;
    size_t size;
    put(1);
    assert_ok(clg_read_file(ENTRY_1, SIZE_MAX, &entry, &size));
    for (size_t i = 0; i < size; i++) {
        assert_ok(clg_replace_file(ENTRY_1, entry, i));
        ck_assert(!holds(1));
        entry[i] ^= 1;
        assert_ok(clg_replace_file(ENTRY_1, entry, size));
        ck_assert(!holds(1));
        entry[i] ^= 1;
    }
    put(1);
    ck_assert(holds(1));
    ck_assert_int_eq(rename(ENTRY_1, ENTRY_2), 0);
    ck_assert(!holds(2));
}
END_TEST

START_TEST(a_read_only_folder_still_serves_what_it_has)
{
    enum { NOBODY = 65534 };
    setenv("CLGEMM_CACHE", "cache", 1);
    put(1);
    capture_log();
    ck_assert(!chmod(".", 0755) && !chmod("cache", 0555));
    uid_t user = geteuid();
    ck_assert_int_eq(seteuid(user ? user : NOBODY), 0); /* root may write anywhere */
    put(2);
    ck_assert(holds(1) && !holds(2));
    ck_assert(!seteuid(user) && !chmod("cache", 0755));
    assert_contains(read_text("log"), "not caching a binary: cannot write");
}
END_TEST

START_TEST(a_full_disk_leaves_no_part_of_an_entry)
{
    limit_file_size(4);
    put(1);
    limit_file_size(SIZE_MAX);
    ck_assert_uint_eq(files_matching("cache/*")->gl_pathc, 0);
}
END_TEST

static void set_time(const char *path, time_t seconds)
{
    const struct timespec times[] = {{.tv_sec = seconds}, {.tv_sec = seconds}};
    ck_assert_int_eq(utimensat(AT_FDCWD, path, times, 0), 0);
}

static void make_sparse_file(const char *path, off_t mebibytes, time_t seconds)
{
    write_text(path, "");
    ck_assert_int_eq(truncate(path, mebibytes << 20), 0);
    set_time(path, seconds);
}

START_TEST(past_256_mib_the_entries_used_longest_ago_go_and_nothing_else)
{
    put(1);
    set_time(ENTRY_1, 1);
    make_sparse_file("cache/holiday.mkv", 300, 2);
    make_sparse_file("cache/00000000000000aa.clbin", 60, 3);
    make_sparse_file("cache/00000000000000bb.clbin", 60, 4);
    make_sparse_file("cache/00000000000000cc.clbin", 200, 5);
    ck_assert(holds(1));
    put(2);
    ck_assert(holds(1) && holds(2));
    ck_assert(!access("cache/holiday.mkv", F_OK) && !access("cache/00000000000000cc.clbin", F_OK));
    ck_assert_uint_eq(files_matching("cache/*")->gl_pathc, 4);
}
END_TEST

/* Multiplies in a new context, and tells whether that took the compiler. */
static bool compiles(uint64_t driver_change)
{
    clgemm_plan *plan;
    struct exercise exercise;
    setenv("CLGEMM_KERNEL", PLAIN_KERNEL, 1);
    capture_log();
    struct session session = session_open();
    session.context->device.compiler_hash += driver_change;
    assert_ok(clgemm_plan_text(&plan, session.context, "matmul m=5 n=7 k=9"));
    exercise_init(&exercise, &session, &plan->problem, (struct recipe){.alpha = 1});
    assert_ok(exercise_run(&exercise, plan, session.queue));
    exercise_free(&exercise);
    clgemm_plan_destroy(plan);
    session_close(&session);
    return strstr(read_text("log"), "compiling") != NULL;
}

START_TEST(a_kernel_is_compiled_again_only_when_it_must_be)
{
    ck_assert(compiles(0));
    ck_assert(!compiles(0));

    const glob_t *entries = files_matching("cache/*");
    ck_assert_uint_eq(entries->gl_pathc, 1);
    ck_assert_int_eq(truncate(entries->gl_pathv[0], 100), 0);
    ck_assert(compiles(0));
    assert_contains(read_text("log"), "is damaged");
    ck_assert(!compiles(0));

    put(strtoull(entries->gl_pathv[0] + strlen("cache/"), NULL, 16)); /* the driver refuses this */
    ck_assert(compiles(0));
    ck_assert(!compiles(0));

    ck_assert(compiles(1));

    unsetenv("CLGEMM_CACHE"), unsetenv("CLGEMM_DB"), unsetenv("HOME");
    unsetenv("XDG_CACHE_HOME"), unsetenv("XDG_DATA_HOME");
    ck_assert(compiles(0));
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, any_truncated_altered_or_misnamed_entry_is_a_miss);
    tcase_add_test(tests, a_read_only_folder_still_serves_what_it_has);
    tcase_add_test(tests, a_full_disk_leaves_no_part_of_an_entry);
    tcase_add_test(tests, past_256_mib_the_entries_used_longest_ago_go_and_nothing_else);
    tcase_add_test(tests, a_kernel_is_compiled_again_only_when_it_must_be);
}
