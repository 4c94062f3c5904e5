/* Everything that reads a user's bytes, for libFuzzer (tools/fuzz) and for replaying what it found
 * (tests/fuzz/replay.c). The first byte picks the reader. What is accepted must be usable. */
#include "fuzz/readers.h"

#include "support/poses.h"
#include "tooling.h"

#include <inttypes.h>
#include <stdlib.h>

static void require(bool holds)
{
    if (!holds)
        abort();
}

static void choose(const struct problem *problem, const struct databases *databases)
{
    const struct device devices[] = {posed_gpu(90), posed_cpu(64)};
    for (const struct device *device = devices; device < devices + COUNT_OF(devices); device++) {
        struct query query = {.databases = databases, .problem = ""};
        struct choice choice;
        struct schedule schedule;
        clg_query_ask(&query, device, problem);
        if (!clg_lookup(&choice, &query))
            continue;
        require(!clg_describe(&schedule, &query, &choice));
        for (int i = 0; i < schedule.count; i++)
            require(!strpbrk(schedule.launches[i].variant.options, "\"'/\\;#(\n"));
        free(schedule.launches);
    }
}

static void read_problem(const char *text, const struct databases *databases)
{
    struct problem problem;
    char printed[CLGEMM_MAX_TEXT], again[CLGEMM_MAX_TEXT];
    if (clg_problem_parse(&problem, text, CLGEMM_F32))
        return;
    clg_problem_print(&problem, printed);
    require(!clg_problem_parse(&problem, printed, CLGEMM_F32));
    clg_problem_print(&problem, again);
    require(strcmp(printed, again) == 0);
    choose(&problem, databases);
}

static void use_and_free(struct databases *databases)
{
    for (size_t i = 0; i < databases->user.count && i < 4; i++)
        read_problem(databases->user.entries[i].problem, databases);
    read_problem("matmul m=100 n=100 k=100", databases);
    clg_database_free(&databases->user);
}

static void read_database(const char *text, size_t size)
{
    struct databases databases = {0};
    const struct device device = posed_gpu(90);
    json_t *root;
    bool fits;
    if (clg_database_parse(&root, "fuzz", text, size))
        return;
    json_object_set_new(root, "device", clg_device_identity(&device));
    clg_database_add(&databases.user, NULL, &fits, &device, root, "fuzz");
    json_decref(root);
    use_and_free(&databases);
}

/* Once as the file itself, and once behind a right checksum. */
static void read_cache(const char *bytes, size_t size)
{
    struct databases databases = {0};
    char path[CLG_MAX_PATH];
    const struct digest_name name = {.cache_key = 1};
    clg_cache_write(name.cache_key, bytes, size);
    clg_digest_read(&databases.user, name);
    use_and_free(&databases);
    clg_cache_folder(path);
    clg_append(path, sizeof path, "/%016" PRIx64 ".clbin", name.cache_key);
    require(!clg_replace_file(path, bytes, size));
    clg_digest_read(&databases.user, name);
    clg_database_free(&databases.user);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = size ? calloc(size, 1) : NULL;
    if (!text)
        return 0;
    memcpy(text, data + 1, --size);
    struct workload workload = {0};
    if (*data == 'p')
        read_problem(text, &(struct databases){0});
    else if (*data == 'w')
        workload_add_lines(&workload, "fuzz", text, CLGEMM_F32);
    else if (*data == 'd')
        read_database(text, size);
    else if (*data == 'c')
        read_cache(text, size);
    workload_free(&workload);
    free(text);
    return 0;
}
