#include "base/files.h"

#include "base/text.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

static void user_folder(char *path, const char *variable, enum user_folder which)
{
    const char *chosen = clg_environment(variable);
    path[0] = '\0';
    if (chosen)
        clg_append(path, CLG_MAX_PATH, "%s", chosen);
    else
        clg_user_folder(path, which);
}

void clg_database_folder(char path[CLG_MAX_PATH])
{
    user_folder(path, "CLGEMM_DB", USER_DATA);
}

void clg_cache_folder(char path[CLG_MAX_PATH])
{
    user_folder(path, "CLGEMM_CACHE", USER_CACHE);
}

static clgemm_status file_error(const char *action, const char *path)
{
    return clg_fail(CLGEMM_FILE_ERROR, "cannot %s %s: %s", action, path, strerror(errno));
}

int clg_name_offset(const char *path)
{
    size_t offset = strlen(path);
    while (offset && !strchr(clg_separators, path[offset - 1]))
        offset--;
    return (int)offset;
}

void clg_join_path(char path[CLG_MAX_PATH], const char *folder, const char *name)
{
    *path = '\0';
    clg_append(path, CLG_MAX_PATH, "%s%c%s", folder, *clg_separators, name);
}

clgemm_status clg_make_folder(const char *path)
{
    char prefix[CLG_MAX_PATH];
    for (size_t length = clg_root_length(path); path[length];) {
        length += strspn(path + length, clg_separators);
        length += strcspn(path + length, clg_separators);
        snprintf(prefix, sizeof prefix, "%.*s", (int)length, path);
        if (!clg_create_folder(prefix) && errno != EEXIST)
            return file_error("make the folder", prefix);
    }
    return CLGEMM_SUCCESS;
}

clgemm_status clg_make_database_folder(char path[CLG_MAX_PATH])
{
    clg_database_folder(path);
    if (!*path)
        return clg_fail(CLGEMM_FILE_ERROR, "there is no folder for databases; set CLGEMM_DB or %s",
                        clg_home_variable);
    CLG_TRY(clg_make_folder(path));
    errno = ENOTDIR;
    return clg_file_facts(path).kind == FOLDER && clg_may_write(path)
               ? CLGEMM_SUCCESS
               : file_error("write into", path);
}

clgemm_status clg_read_file(const char *path, size_t limit, char **bytes, size_t *size)
{
    FILE *file = clg_open_to_read(path);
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

clgemm_status clg_real_path(char real[CLG_MAX_PATH], const char *path)
{
    return clg_resolve_path(real, path) ? CLGEMM_SUCCESS : file_error("write", path);
}

/* Renaming asks only the folder, and would replace a read-only file or a device as readily. */
static clgemm_status check_replaceable(const char *path)
{
    struct file_facts facts = clg_file_facts(path);
    if (facts.kind == NO_FILE)
        return CLGEMM_SUCCESS;
    if (facts.kind != REGULAR_FILE)
        return clg_fail(CLGEMM_FILE_ERROR, "cannot write %s: it is not a regular file", path);
    return clg_may_write(path) ? CLGEMM_SUCCESS : file_error("write", path);
}

clgemm_status clg_replace_file(const char *path, const void *bytes, size_t size)
{
    char real[CLG_MAX_PATH];
    CLG_TRY(check_replaceable(path));
    CLG_TRY(clg_real_path(real, path));
    return clg_swap_file(real, bytes, size) ? CLGEMM_SUCCESS : file_error("write", path);
}

/* The file itself is replaced by renaming, so a lock on it would not last. */
clgemm_status clg_lock_file(struct file_lock *lock, const char *path)
{
    char real[CLG_MAX_PATH];
    CLG_TRY(check_replaceable(path));
    CLG_TRY(clg_real_path(real, path));
    *lock->path = '\0';
    clg_append(lock->path, CLG_MAX_PATH, "%.*s.%s.lock", clg_name_offset(real), real,
               real + clg_name_offset(real));
    return clg_take_lock(lock, real) ? CLGEMM_SUCCESS : file_error("lock", lock->path);
}

size_t clg_bom_length(const char *text)
{
    return strncmp(text, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0;
}
