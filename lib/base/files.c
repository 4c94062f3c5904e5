#include "base/files.h"

#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MOST_LINKS = 40 };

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

/* Where the last part of the path starts. */
static int name_offset(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? (int)(slash + 1 - path) : 0;
}

/* One sudo must not leave something in a user's folder that the user cannot replace. */
static void give_to_folders_owner(const char *path)
{
    char folder[CLG_MAX_PATH] = "";
    struct stat facts;
    clg_append(folder, sizeof folder, "%.*s.", name_offset(path), path);
    if (geteuid() == 0 && stat(folder, &facts) == 0 && facts.st_uid != 0 &&
        lchown(path, facts.st_uid, facts.st_gid) != 0)
        clg_log("%s stays root's: %s", path, strerror(errno));
}

clgemm_status clg_make_folder(const char *path)
{
    char prefix[CLG_MAX_PATH];
    size_t length = 0;
    do {
        length += strspn(path + length, "/");
        length += strcspn(path + length, "/");
        snprintf(prefix, sizeof prefix, "%.*s", (int)length, path);
        if (mkdir(prefix, 0777) == 0)
            give_to_folders_owner(prefix);
        else if (errno != EEXIST)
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

/* realpath() alone fails on a link whose file is yet to be written. */
clgemm_status clg_real_path(char real[CLG_MAX_PATH], const char *path)
{
    char link[PATH_MAX], folder[CLG_MAX_PATH] = "", resolved[PATH_MAX];
    if (access(path, F_OK) != 0 && errno != ENOENT)
        return file_error("write", path);
    snprintf(real, CLG_MAX_PATH, "%s", path);
    ssize_t length;
    for (int i = 0; i < MOST_LINKS && (length = readlink(real, link, sizeof link)) > 0; i++) {
        real[*link == '/' ? 0 : name_offset(real)] = '\0';
        clg_append(real, CLG_MAX_PATH, "%.*s", (int)length, link);
    }
    clg_append(folder, sizeof folder, "%.*s.", name_offset(real), real);
    if (!realpath(folder, resolved))
        return file_error("write", path);
    clg_append(resolved, sizeof resolved, "%s%s", resolved[1] ? "/" : "", real + name_offset(real));
    *real = '\0';
    clg_append(real, CLG_MAX_PATH, "%s", resolved);
    return CLGEMM_SUCCESS;
}

/* Creates `path` with the owner and mode of `model`, or as a new file if there is none. Returns its
 * descriptor, or -1 with errno. */
static int create_like(const char *path, const char *model)
{
    struct stat old;
    bool exists = stat(model, &old) == 0;
    int file = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, exists ? 0600 : 0666);
    if (file >= 0 && !exists)
        give_to_folders_owner(path);
    if (file < 0 || !exists)
        return file;
    /* Only root can give a file away. Others can keep its group, through which they share it. */
    if (fchown(file, geteuid() == 0 ? old.st_uid : (uid_t)-1, old.st_gid) != 0)
        clg_log("%s cannot keep its owner: %s", model, strerror(errno));
    if (fchmod(file, old.st_mode & 0777) != 0)
        clg_log("%s cannot keep its mode: %s", model, strerror(errno));
    return file;
}

/* Renaming asks only the folder, and would replace a read-only file or a device as readily. */
static clgemm_status check_replaceable(const char *path)
{
    struct stat facts;
    if (stat(path, &facts) != 0)
        return CLGEMM_SUCCESS;
    if (!S_ISREG(facts.st_mode))
        return clg_fail(CLGEMM_FILE_ERROR, "cannot write %s: it is not a regular file", path);
    return access(path, W_OK) == 0 ? CLGEMM_SUCCESS : file_error("write", path);
}

/* mkstemp() ignores the umask, which a library cannot read without changing it. */
static int create_temporary(char temporary[CLG_MAX_PATH], const char *real)
{
    static atomic_uint serial;
    int file;
    do {
        *temporary = '\0';
        clg_append(temporary, CLG_MAX_PATH, "%s.%ld-%u", real, (long)getpid(),
                   atomic_fetch_add(&serial, 1));
        file = create_like(temporary, real);
    } while (file < 0 && errno == EEXIST && strlen(temporary) + 1 < CLG_MAX_PATH);
    return file;
}

clgemm_status clg_replace_file(const char *path, const void *bytes, size_t size)
{
    char real[CLG_MAX_PATH], temporary[CLG_MAX_PATH];
    CLG_TRY(check_replaceable(path));
    CLG_TRY(clg_real_path(real, path));
    int descriptor = create_temporary(temporary, real);
    if (descriptor < 0)
        return file_error("write", path);
    size_t done = 0;
    for (ssize_t count; done < size; done += (size_t)count)
        if ((count = write(descriptor, (const char *)bytes + done, size - done)) <= 0)
            break;
    bool written = done == size && fsync(descriptor) == 0;
    written = close(descriptor) == 0 && written;
    if (written && rename(temporary, real) == 0)
        return CLGEMM_SUCCESS;
    clgemm_status status = file_error("write", path);
    unlink(temporary);
    return status;
}

static bool is_still_named(const struct file_lock *lock)
{
    struct stat held, named;
    return fstat(lock->descriptor, &held) == 0 && stat(lock->path, &named) == 0 &&
           held.st_ino == named.st_ino;
}

/* The file itself is replaced by renaming, so a lock on it would not last. The lock is a file
 * beside it that each holder removes, so that none stays behind with an outdated owner or mode. */
clgemm_status clg_lock_file(struct file_lock *lock, const char *path)
{
    char real[CLG_MAX_PATH];
    CLG_TRY(check_replaceable(path));
    CLG_TRY(clg_real_path(real, path));
    *lock->path = '\0';
    clg_append(lock->path, CLG_MAX_PATH, "%.*s.%s.lock", name_offset(real), real,
               real + name_offset(real));
    for (;;) {
        lock->descriptor = create_like(lock->path, real);
        if (lock->descriptor < 0 && errno == EEXIST) {
            lock->descriptor = open(lock->path, O_RDWR | O_NOFOLLOW | O_CLOEXEC);
            if (lock->descriptor < 0 && errno == ENOENT)
                continue;
        }
        if (lock->descriptor < 0)
            return file_error("lock", lock->path);
        clgemm_status status =
            flock(lock->descriptor, LOCK_EX) ? file_error("lock", lock->path) : CLGEMM_SUCCESS;
        if (!status && is_still_named(lock))
            return CLGEMM_SUCCESS;
        close(lock->descriptor);
        CLG_TRY(status);
    }
}

void clg_unlock_file(struct file_lock *lock)
{
    unlink(lock->path);
    close(lock->descriptor);
}

size_t clg_bom_length(const char *text)
{
    return strncmp(text, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0;
}
