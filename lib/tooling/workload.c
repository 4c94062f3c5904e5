#include "tooling/workload.h"

#include "base/text.h"
#include "tuning/record.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_PROBLEMS = 10000, MAX_LINES = 10 * MAX_PROBLEMS, SLOTS = 32749, MOST_QUOTED = 200 };

/* The slot that has the problem, or else the free one where it belongs. */
static uint16_t *slot_of(const struct workload *workload, const char *text)
{
    size_t at = hash_bytes(HASH_START, text, strlen(text)) % SLOTS;
    while (workload->slots[at] && strcmp(workload->jobs[workload->slots[at] - 1].text, text) != 0)
        at = (at + 1) % SLOTS;
    return &workload->slots[at];
}

struct job *workload_find(const struct workload *workload, const char *text)
{
    int number = workload->count ? *slot_of(workload, text) : 0;
    return number ? &workload->jobs[number - 1] : NULL;
}

clgemm_status workload_add_problem(struct workload *workload, const struct problem *problem)
{
    struct job job = {.problem = *problem};
    clg_problem_print(problem, job.text);
    if (!workload->slots && !(workload->slots = calloc(SLOTS, sizeof *workload->slots)))
        return clg_out_of_memory();
    uint16_t *slot = slot_of(workload, job.text);
    if (*slot)
        return CLGEMM_SUCCESS;
    if (workload->count == MAX_PROBLEMS)
        return clg_fail(CLGEMM_INVALID, "more than %d problems; split the workload", MAX_PROBLEMS);
    if (!(workload->count & (workload->count - 1))) { /* the room doubles */
        struct job *grown = realloc(workload->jobs, (2 * workload->count + 1) * sizeof job);
        if (!grown)
            return clg_out_of_memory();
        workload->jobs = grown;
    }
    workload->jobs[workload->count++] = job;
    *slot = (uint16_t)workload->count;
    return CLGEMM_SUCCESS;
}

clgemm_status workload_drop_expressions(struct workload *workload)
{
    struct workload plain = {0};
    clgemm_status status = CLGEMM_SUCCESS;
    for (size_t i = 0; i < workload->count && !status; i++) {
        clg_drop_expressions(&workload->jobs[i].problem);
        status = workload_add_problem(&plain, &workload->jobs[i].problem);
    }
    workload_free(workload);
    *workload = plain;
    return status;
}

static clgemm_status add_problem(struct workload *workload, const char *text, clgemm_type type)
{
    struct problem problem;
    CLG_TRY(clg_problem_parse(&problem, text, type));
    return workload_add_problem(workload, &problem);
}

clgemm_status workload_add_lines(struct workload *workload, const char *name, const char *text,
                                 clgemm_type type)
{
    int lines = 0;
    for (int number = 1; *text; number++) {
        char line[CLGEMM_MAX_TEXT + 1]; /* one more, so that the parser sees what is too long */
        text += clg_bom_length(text);   /* on any line, since files get joined */
        snprintf(line, sizeof line, "%.*s", (int)strcspn(text, "#\r\n"), text);
        text += strcspn(text, "\r\n");
        text += strncmp(text, "\r\n", 2) == 0 ? 2 : *text != '\0';
        if (!line[strspn(line, " \t")] && strlen(line) < CLGEMM_MAX_TEXT)
            continue;
        if (++lines > MAX_LINES)
            return clg_fail(CLGEMM_INVALID, "%s has more than %d lines of problems", name,
                            MAX_LINES);
        clgemm_status status = add_problem(workload, line, type);
        if (status)
            return clg_fail(status, "%s:%d: %s", name, number, clgemm_error_message());
    }
    return lines ? CLGEMM_SUCCESS
                 : clg_fail(CLGEMM_INVALID,
                            "%s has no problems; write one on each line, such as "
                            "matmul m=64 n=64 k=64",
                            name);
}

static clgemm_status add_file(struct workload *workload, const char *path, clgemm_type type)
{
    char *text;
    size_t size;
    CLG_TRY(clg_read_file(path, CLG_MAX_WORKLOAD_BYTES, &text, &size));
    clgemm_status status =
        strlen(text) == size
            ? workload_add_lines(workload, path, text, type)
            : clg_fail(CLGEMM_INVALID, "%s has NUL bytes; save it as UTF-8 text, not UTF-16", path);
    free(text);
    return status;
}

static bool is_same_name(const char *given, const char *file)
{
    for (; *given || *file != '.'; given++, file++) {
        given += strspn(given, "-_");
        file += strspn(file, "-");
        if (!*given || ascii_lower(*given) != *file)
            return false;
    }
    return true;
}

clgemm_status workload_add_named(struct workload *workload, const char *name, clgemm_type type)
{
    for (const struct embedded_file *file = named_workloads; file->name; file++)
        if (is_same_name(name, file->name))
            return workload_add_lines(workload, file->name, (const char *)file->text, type);
    return clg_fail(CLGEMM_INVALID,
                    "\"%.*s\" is neither a file nor a built-in workload; --help lists those",
                    clg_prefix_length(name, MOST_QUOTED), name);
}

static bool looks_like_a_path(const char *argument)
{
    return strchr(argument, '.') || strpbrk(argument, clg_separators);
}

/* An argument that names no file gets the message for what it looks like. */
static bool is_problem(const char *argument)
{
    size_t word = strcspn(argument, " \t");
    return !clg_file_exists(argument) && strcspn(argument, clg_separators) >= word &&
           (strchr(argument, '=') || (argument[word] && !looks_like_a_path(argument)));
}

clgemm_status workload_add(struct workload *workload, const char *argument, clgemm_type type)
{
    if (is_problem(argument)) {
        clgemm_status status = add_problem(workload, argument, type);
        return status ? clg_fail(status, "\"%.*s\": %s", clg_prefix_length(argument, MOST_QUOTED),
                                 argument, clgemm_error_message())
                      : CLGEMM_SUCCESS;
    }
    if (!clg_file_exists(argument) &&
        (strcasecmp(argument, "matmul") == 0 || strcasecmp(argument, "conv") == 0))
        return clg_fail(CLGEMM_INVALID, "a problem is one argument; put it in quotes, as in "
                                        "\"matmul m=64 n=64 k=64\"");
    if (!clg_file_exists(argument) && !looks_like_a_path(argument))
        return workload_add_named(workload, argument, type);
    return add_file(workload, argument, type);
}

void workload_free(struct workload *workload)
{
    free(workload->jobs);
    free(workload->slots);
    *workload = (struct workload){0};
}
