#include "tuning/record.h"

#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

static int open_to_append(const char *path)
{
    return open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC | O_NONBLOCK, 0666);
}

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
    struct stat facts;
    if (stat(name, &facts) == 0 && !S_ISREG(facts.st_mode))
        return clg_fail(CLGEMM_FILE_ERROR, "CLGEMM_RECORD: %s is not a regular file", name);
    int file = open_to_append(name);
    if (file < 0)
        return cannot_write(name);
    close(file);
    return realpath(name, path) ? CLGEMM_SUCCESS : cannot_write(name);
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
    char *text;
    size_t size;
    if (flock(file, LOCK_EX) != 0)
        return cannot_write(path);
    CLG_TRY(clg_read_file(path, CLG_MAX_WORKLOAD_BYTES, &text, &size));
    bool is_known = has_line(text + clg_bom_length(text), problem);
    const char *gap = size && text[size - 1] != '\n' ? "\n" : "";
    free(text);
    if (is_known || dprintf(file, "%s%s\n", gap, problem) >= 0)
        return CLGEMM_SUCCESS;
    /* Half a line could read as another problem. */
    clgemm_status status = cannot_write(path);
    return ftruncate(file, (off_t)size) == 0 ? status : cannot_write(path);
}

clgemm_status clg_record(const char *path, const char *problem)
{
    int file = open_to_append(path);
    if (file < 0)
        return cannot_write(path);
    clgemm_status status = append_once(file, path, problem);
    close(file);
    return status;
}
