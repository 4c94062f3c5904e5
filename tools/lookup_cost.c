/* clgemm-lookup-cost: what a large database adds to making a context and to making a plan. */
#include "tooling.h"

#include <stdio.h>
#include <stdlib.h>

enum { ENTRIES = 10000, LOOKUPS = 201 };

static void draw_problem(char text[CLGEMM_MAX_TEXT], uint64_t *random)
{
    int sizes[3];
    for (int i = 0; i < 3; i++)
        sizes[i] = (int)exp2((double)(next_random(random) % 12000) / 1000) + 3;
    if (next_random(random) % 3)
        snprintf(text, CLGEMM_MAX_TEXT, "matmul m=%d n=%d k=%d trans_b=1", sizes[0], sizes[1],
                 sizes[2]);
    else
        snprintf(text, CLGEMM_MAX_TEXT,
                 "conv batch=1 input=%dx56 in_channels=%d out_channels=%d filter=3x3 padding=1x1",
                 sizes[0], sizes[1], sizes[2]);
}

static double look_up(struct choice *choice, const clgemm_context *context,
                      const struct databases *databases, const char *text)
{
    struct problem problem;
    struct query query;
    succeed_or_exit(clg_problem_parse(&problem, text, CLGEMM_F32));
    double start = seconds_now();
    clg_query_init(&query, context, &problem, text);
    query.databases = databases;
    clg_lookup(choice, &query);
    return (seconds_now() - start) * 1e6;
}

/* The estimate's own choices stand in for tuned ones. */
static clgemm_status fill(json_t *root, void *context)
{
    uint64_t random = 0;
    for (int i = 0; i < ENTRIES; i++) {
        char text[CLGEMM_MAX_TEXT];
        struct entry entry = {.problem = text, .microseconds = 123.456, .seconds = 20};
        draw_problem(text, &random);
        look_up(&entry.choice, context, &(struct databases){0}, text);
        if (json_array_append_new(json_object_get(root, "entries"), store_entry_json(&entry)))
            return clg_out_of_memory();
    }
    return CLGEMM_SUCCESS;
}

/* The seed 0 draws the problems of the database. */
static void compare_lookups(const clgemm_context *context, const struct databases *databases,
                            uint64_t seed, const char *label)
{
    double with[LOOKUPS], without[LOOKUPS];
    for (int i = 0; i < LOOKUPS; i++) {
        char text[CLGEMM_MAX_TEXT];
        struct choice choice;
        draw_problem(text, &seed);
        without[i] = look_up(&choice, context, &(struct databases){0}, text);
        with[i] = look_up(&choice, context, databases, text);
    }
    printf("choosing for %s: %.0f us, and %.0f us with no database\n", label, median(with, LOOKUPS),
           median(without, LOOKUPS));
}

static void time_loading(struct database *database, const struct device *device, const char *label)
{
    double start = seconds_now();
    succeed_or_exit(clg_database_load(database, device));
    printf("loading %zu entries %s: %.1f ms\n", database->count, label,
           (seconds_now() - start) * 1e3);
}

int main(int argc, char **argv)
{
    struct command command;
    command_parse(&command, argc, argv,
                  "clgemm-lookup-cost [OPTION]...\nTimes a database of 10,000 entries.",
                  (const struct own_option[]){{0}});
    char folder[] = "/tmp/clgemm-XXXXXX", path[CLG_MAX_PATH];
    if (!mkdtemp(folder) || setenv("CLGEMM_DB", folder, 1))
        return EXIT_FAILURE;
    command_open(&command);
    const struct device *device = &command.context->device;
    succeed_or_exit(store_edit(device, fill, command.context));
    struct databases databases = {0};
    printf("%s\n", device->name);
    time_loading(&databases.user, device, "as a tool left them");
    clg_database_path(path, device);
    FILE *file = fopen(path, "a");
    if (!file || fputc('\n', file) == EOF || fclose(file))
        return EXIT_FAILURE;
    time_loading(&databases.user, device, "after an edit by hand");
    time_loading(&databases.user, device, "from then on");
    compare_lookups(command.context, &databases, 0, "a tuned problem");
    compare_lookups(command.context, &databases, 1, "another");
    clg_database_free(&databases.user);
    remove(path);
    snprintf(path, sizeof path, "%s/.lock", folder);
    remove(path);
    remove(folder);
    command_close(&command);
    return EXIT_SUCCESS;
}
