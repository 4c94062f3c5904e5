/* What lib/base/os promises, on every system. It does without Check, which needs fork(). */
#include "tooling.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define FOLDER_NAME "a földer 文件夹 🙂"
#define SHARED_FILE "shared fïle"

enum { CHILDREN = 3, ROUNDS = 40, FILE_BYTES = 1 << 18, PATIENCE_SECONDS = 60 };

static void require(bool holds, const char *text, int line)
{
    if (holds)
        return;
    fprintf(stderr, "line %d: %s (%s; %s)\n", line, text, strerror(errno), clgemm_error_message());
    exit(EXIT_FAILURE);
}
#define REQUIRE(condition) require(condition, #condition, __LINE__)

static char folder[CLG_MAX_PATH], shared[CLG_MAX_PATH];

/* The caller frees it. */
static char *text_of(const char *path)
{
    char *text;
    size_t size;
    REQUIRE(!clg_read_file(path, FILE_BYTES, &text, &size));
    return text;
}

static void write_text(const char *path, const char *text)
{
    REQUIRE(!clg_replace_file(path, text, strlen(text)));
}

/* ---- What children do ------------------------------------------------------------------------ */

static void write_one_letter(char letter)
{
    static char bytes[FILE_BYTES];
    memset(bytes, letter, sizeof bytes);
    REQUIRE(!clg_replace_file(shared, bytes, sizeof bytes));
}

static void add_one_under_the_lock(void)
{
    struct file_lock lock;
    char next[32];
    REQUIRE(!clg_lock_file(&lock, shared));
    char *text = text_of(shared);
    snprintf(next, sizeof next, "%ld", strtol(text, NULL, 10) + 1);
    free(text);
    write_text(shared, next);
    clg_unlock_file(&lock);
}

static void append_in_two_parts(void)
{
    int file = clg_open_to_append(shared);
    REQUIRE(file >= 0 && clg_append_to_file(file, "(") && clg_append_to_file(file, ")\n"));
    clg_close_file(file);
}

enum order { ECHO, CRASH, ADD, APPEND, REWRITE_FOR_EVER, LOCK };

struct message {
    enum order order;
    const char *constant;
    char text[CLG_MAX_PATH];
};

static void serve(const struct channel *parent, const char *path)
{
    struct message message;
    struct file_lock lock;
    memmove(shared, path, strlen(path) + 1);
    while (clg_channel_receive(parent, &message, sizeof message)) {
        if (message.order == CRASH)
            *(volatile int *)(void *)message.constant = 0;
        for (int i = 0; i < ROUNDS && message.order == ADD; i++)
            add_one_under_the_lock();
        for (int i = 0; i < ROUNDS && message.order == APPEND; i++)
            append_in_two_parts();
        REQUIRE(message.order != LOCK || !clg_lock_file(&lock, shared));
        snprintf(message.text, sizeof message.text, "%s%s", message.constant, path);
        clg_channel_send(parent, &message, sizeof message);
        for (unsigned i = 0; message.order == REWRITE_FOR_EVER; i++)
            write_one_letter((char)('a' + i % 26));
    }
}

static void give(const struct child_process *child, enum order order)
{
    struct message message = {order, "a constant, ", ""};
    REQUIRE(clg_channel_send(&child->channel, &message, sizeof message));
}

static struct child_process start(enum order order)
{
    struct child_process child;
    REQUIRE(clg_child_start(&child, serve, shared));
    give(&child, order);
    return child;
}

static bool has_news(const struct child_process *child, double seconds)
{
    for (double end = clg_seconds_now() + seconds; clg_seconds_now() < end;)
        if (clg_children_await(&child, 1, 0.05) == 0)
            return true;
    return false;
}

static void await_answer(const struct child_process *child)
{
    struct message message;
    char expected[2 * CLG_MAX_PATH];
    REQUIRE(has_news(child, PATIENCE_SECONDS));
    REQUIRE(clg_channel_receive(&child->channel, &message, sizeof message));
    snprintf(expected, sizeof expected, "a constant, %s", shared);
    REQUIRE(strcmp(message.text, expected) == 0);
}

static void end(struct child_process *child)
{
    clg_child_end(child, &(struct child_ending){0});
}

static void run_together(enum order order)
{
    struct child_process children[CHILDREN];
    for (int i = 0; i < CHILDREN; i++)
        children[i] = start(order);
    for (int i = 0; i < CHILDREN; i++) {
        await_answer(&children[i]);
        end(&children[i]);
    }
}

/* ---- Tests ----------------------------------------------------------------------------------- */

static void count_name(const char *name, void *counts)
{
    ((int *)counts)[0] += strcmp(name, SHARED_FILE) == 0;
    ((int *)counts)[1] += strcmp(name, ".") != 0 && strcmp(name, "..") != 0;
}

static void paths_may_be_long_and_in_any_script(void)
{
    char deep[CLG_MAX_PATH], path[CLG_MAX_PATH], before[CLG_MAX_PATH], after[CLG_MAX_PATH];
    int counts[2] = {0};
    snprintf(deep, sizeof deep, "%s", folder);
    for (int i = 0; i < 30; i++)
        clg_append(deep, sizeof deep, "/%s", FOLDER_NAME);
    clg_join_path(path, deep, SHARED_FILE);
    REQUIRE(!clg_file_exists(path) && errno == ENOENT);
    REQUIRE(clg_replace_file(path, "", 0) == CLGEMM_FILE_ERROR);
    REQUIRE(!clg_make_folder(deep) && !clg_make_folder(deep) && clg_may_write(deep));
    REQUIRE(!clg_real_path(before, path));
    write_text(path, "old");
    write_text(path, "one\ntwo\r\n\x1a.");
    REQUIRE(!clg_real_path(after, path) && strcmp(before, after) == 0);
    char *text = text_of(after);
    REQUIRE(strcmp(text, "one\ntwo\r\n\x1a.") == 0);
    free(text);
    REQUIRE(clg_file_facts(path).kind == REGULAR_FILE && clg_file_facts(path).bytes == 11);
    REQUIRE(clg_file_facts(deep).kind == FOLDER);
    REQUIRE(clg_replace_file(deep, "", 0) == CLGEMM_FILE_ERROR);
    REQUIRE(clg_list_folder(deep, count_name, counts) && counts[0] == 1 && counts[1] == 1);
    REQUIRE(!clg_list_folder(path, count_name, counts));
    REQUIRE(clg_remove_file(path) && !clg_file_exists(path));
}

static void require_a_whole_file(void)
{
    char *text = text_of(shared);
    REQUIRE(strspn(text, (char[]){*text, '\0'}) == FILE_BYTES);
    free(text);
}

static void readers_and_kills_never_find_part_of_a_file(void)
{
    write_one_letter('.');
    for (int kill = 0; kill < 8; kill++) {
        struct child_process writer = start(REWRITE_FOR_EVER);
        await_answer(&writer);
        for (int i = 0; i < ROUNDS + kill; i++) {
            require_a_whole_file();
            clg_sleep(0.001);
        }
        end(&writer);
        require_a_whole_file();
    }
    char *text = text_of(shared);
    REQUIRE(*text != '.');
    free(text);
}

static void a_lock_has_one_holder_and_dies_with_it(void)
{
    write_text(shared, "0");
    struct child_process holder = start(LOCK);
    await_answer(&holder);
    struct child_process waiter = start(ADD);
    REQUIRE(!has_news(&waiter, 0.5));
    end(&holder);
    run_together(ADD);
    await_answer(&waiter);
    end(&waiter);
    char *text = text_of(shared);
    REQUIRE(strtol(text, NULL, 10) == (long)(CHILDREN + 1) * ROUNDS);
    free(text);
}

static void appenders_take_turns(void)
{
    write_text(shared, "");
    run_together(APPEND);
    char *text = text_of(shared);
    REQUIRE(strlen(text) == (size_t)3 * CHILDREN * ROUNDS);
    for (const char *line = text; *line; line += 3)
        REQUIRE(strncmp(line, "()\n", 3) == 0);
    free(text);
}

static void a_paused_child_takes_orders_and_answers_later(void)
{
    struct child_process child = start(ECHO);
    await_answer(&child);
    clg_child_pause(&child, true);
    clg_child_pause(&child, true);
    clg_sleep(0.2);
    give(&child, ECHO);
    give(&child, ECHO);
    REQUIRE(!has_news(&child, 0.3));
    clg_child_pause(&child, false);
    await_answer(&child);
    await_answer(&child);
    end(&child);
}

static void a_crash_is_told_from_a_kill(void)
{
    struct message message;
    struct child_ending ending;
    struct child_process child = start(CRASH);
    REQUIRE(has_news(&child, PATIENCE_SECONDS));
    REQUIRE(!clg_channel_receive(&child.channel, &message, sizeof message));
    clg_child_end(&child, &ending);
    REQUIRE(ending.is_fault && !child.id);
    child = start(ECHO);
    await_answer(&child);
    clg_child_end(&child, &ending);
    REQUIRE(!ending.is_fault);
}

int main(int argc, char **argv)
{
    static void (*const tests[])(void) = {
        paths_may_be_long_and_in_any_script,           readers_and_kills_never_find_part_of_a_file,
        a_lock_has_one_holder_and_dies_with_it,        appenders_take_turns,
        a_paused_child_takes_orders_and_answers_later, a_crash_is_told_from_a_kill,
    };
    clg_child_enter(serve);
    clg_console_begin(&argc, &argv);
    REQUIRE(argc == 2 && "the argument is an empty folder");
    clg_join_path(folder, argv[1], FOLDER_NAME);
    clg_join_path(shared, folder, SHARED_FILE);
    REQUIRE(!clg_make_folder(folder));
    for (size_t i = 0; i < COUNT_OF(tests); i++)
        tests[i]();
    printf("Tests: %zu passed\n", COUNT_OF(tests));
    return EXIT_SUCCESS;
}
