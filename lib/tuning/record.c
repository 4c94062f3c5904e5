#include "tuning/record.h"

#include "base/text.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static clgemm_status cannot_write(const char *path)
{
    return clg_fail(CLGEMM_FILE_ERROR, "CLGEMM_RECORD: cannot write %s: %s", path, strerror(errno));
}

clgemm_status clg_record_open(char path[CLG_MAX_PATH])
{
    const char *name = clg_environment("CLGEMM_RECORD");
    *path = '\0';
    if (!name)
        return CLGEMM_SUCCESS;
    struct file_facts facts = clg_file_facts(name);
    if (facts.kind != NO_FILE && facts.kind != REGULAR_FILE)
        return clg_fail(CLGEMM_FILE_ERROR, "CLGEMM_RECORD: %s is not a regular file", name);
    int file = clg_open_to_append(name);
    if (file < 0)
        return cannot_write(name);
    clg_close_file(file);
    return clg_resolve_path(path, name) ? CLGEMM_SUCCESS : cannot_write(name);
}

static bool has_line(const char *text, const char *line)
{
    for (const char *at = text; (at = strstr(at, line)); at++) {
        const char *end = at + strlen(line);
        if ((at == text || at[-1] == '\n') && strchr("\r\n#", end[strspn(end, " \t")]))
            return true;
    }
    return false;
}

static clgemm_status append_once(int file, const char *path, const char *problem)
{
    char *text, line[CLGEMM_MAX_TEXT + 2];
    size_t size;
    CLG_TRY(clg_read_file(path, CLG_MAX_WORKLOAD_BYTES, &text, &size));
    bool is_known = has_line(text + clg_bom_length(text), problem);
    snprintf(line, sizeof line, "%s%s\n", size && text[size - 1] != '\n' ? "\n" : "", problem);
    free(text);
    return is_known || clg_append_to_file(file, line) ? CLGEMM_SUCCESS : cannot_write(path);
}

clgemm_status clg_record(const char *path, const char *problem)
{
    int file = clg_open_to_append(path);
    if (file < 0)
        return cannot_write(path);
    clgemm_status status = append_once(file, path, problem);
    clg_close_file(file);
    return status;
}
