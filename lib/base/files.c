#include "base/files.h"

#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static void user_folder(char *path, const char *variable, const char *xdg, const char *under_home)
{
    const char *base;
    path[0] = '\0';
    if ((base = clg_environment(variable)))
        clg_append(path, CLG_MAX_PATH, "%s", base);
    else if ((base = clg_environment(xdg)))
        clg_append(path, CLG_MAX_PATH, "%s/clgemm", base);
    else if ((base = clg_environment("HOME")))
        clg_append(path, CLG_MAX_PATH, "%s/%s/clgemm", base, under_home);
}

void clg_database_folder(char path[CLG_MAX_PATH])
{
    user_folder(path, "CLGEMM_DB", "XDG_DATA_HOME", ".local/share");
}

void clg_cache_folder(char path[CLG_MAX_PATH])
{
    user_folder(path, "CLGEMM_CACHE", "XDG_CACHE_HOME", ".cache");
}

static clgemm_status file_error(const char *action, const char *path)
{
    return clg_fail(CLGEMM_FILE_ERROR, "cannot %s %s: %s", action, path, strerror(errno));
}

clgemm_status clg_make_folder(const char *path)
{
    char prefix[CLG_MAX_PATH];
    size_t length = 0;
    do {
        length += strspn(path + length, "/");
        length += strcspn(path + length, "/");
        snprintf(prefix, sizeof prefix, "%.*s", (int)length, path);
        if (mkdir(prefix, 0777) != 0 && errno != EEXIST)
            return file_error("make the folder", prefix);
    } while (path[length]);
    return CLGEMM_SUCCESS;
}

clgemm_status clg_make_database_folder(char path[CLG_MAX_PATH])
{
    clg_database_folder(path);
    if (!*path)
        return clg_fail(CLGEMM_FILE_ERROR,
                        "there is no folder for databases; set CLGEMM_DB or HOME");
    CLG_TRY(clg_make_folder(path));
    return access(path, W_OK | X_OK) == 0 ? CLGEMM_SUCCESS : file_error("write into", path);
}

clgemm_status clg_read_file(const char *path, size_t limit, char **bytes, size_t *size)
{
    FILE *file = fopen(path, "rbe");
    if (!file)
        return file_error("read", path);
    /* Grown as it fills, since a pipe has no size to ask for. */
    clgemm_status status = CLGEMM_SUCCESS;
    char *content = NULL;
    size_t used = 0, capacity = 0;
    while (!status && used == capacity) {
        capacity = capacity ? 2 * capacity : 1 << 16;
        char *grown = realloc(content, capacity + 1);
        if (!grown) {
            status = clg_out_of_memory();
            break;
        }
        content = grown;
        used += fread(content + used, 1, capacity - used, file);
        content[used] = '\0';
        if (ferror(file))
            status = file_error("read", path);
        else if (used > limit)
            status = clg_fail(CLGEMM_INVALID, "%s is larger than the limit of %zu MiB", path,
                              limit >> 20);
    }
    fclose(file);
    if (status) {
        free(content);
        return status;
    }
    *bytes = content;
    *size = used;
    return CLGEMM_SUCCESS;
}

clgemm_status clg_replace_file(const char *path, const void *bytes, size_t size)
{
    char target[PATH_MAX], temporary[CLG_MAX_PATH + 8];
    struct stat old = {.st_mode = 0644};
    if (stat(path, &old) == 0 && realpath(path, target))
        path = target;
    snprintf(temporary, sizeof temporary, "%s.XXXXXX", path);
    int descriptor = mkostemp(temporary, O_CLOEXEC);
    if (descriptor < 0)
        return file_error("write", path);
    size_t done = 0;
    for (ssize_t count; done < size; done += (size_t)count)
        if ((count = write(descriptor, (const char *)bytes + done, size - done)) <= 0)
            break;
    bool written =
        done == size && fchmod(descriptor, old.st_mode & 0777) == 0 && fsync(descriptor) == 0;
    written = close(descriptor) == 0 && written;
    if (written && rename(temporary, path) == 0)
        return CLGEMM_SUCCESS;
    clgemm_status status = file_error("write", path);
    unlink(temporary);
    return status;
}

size_t clg_bom_length(const char *text)
{
    return strncmp(text, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0;
}
