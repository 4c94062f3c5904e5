#include "base/files.h"
#include "base/text.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MOST_LINKS = 40 };

const char clg_separators[] = "/", clg_home_variable[] = "HOME";

size_t clg_root_length(const char *path)
{
    return strspn(path, "/");
}

void clg_user_folder(char path[CLG_MAX_PATH], enum user_folder which)
{
    const char *base;
    path[0] = '\0';
    if ((base = clg_environment(which == USER_DATA ? "XDG_DATA_HOME" : "XDG_CACHE_HOME")))
        clg_append(path, CLG_MAX_PATH, "%s/clgemm", base);
    else if ((base = clg_environment(clg_home_variable)))
        clg_append(path, CLG_MAX_PATH, "%s/%s/clgemm", base,
                   which == USER_DATA ? ".local/share" : ".cache");
}

struct file_facts clg_file_facts(const char *path)
{
    struct stat facts;
    if (stat(path, &facts) != 0)
        return (struct file_facts){.kind = NO_FILE};
    return (struct file_facts){S_ISREG(facts.st_mode)   ? REGULAR_FILE
                               : S_ISDIR(facts.st_mode) ? FOLDER
                                                        : SPECIAL_FILE,
                               facts.st_size, facts.st_mtime};
}

bool clg_may_write(const char *path)
{
    return access(path, W_OK | (clg_file_facts(path).kind == FOLDER ? X_OK : 0)) == 0;
}

/* realpath() alone fails on a link whose file is yet to be written. */
bool clg_resolve_path(char real[CLG_MAX_PATH], const char *path)
{
    char link[PATH_MAX], folder[CLG_MAX_PATH] = "", resolved[PATH_MAX];
    if (access(path, F_OK) != 0 && errno != ENOENT)
        return false;
    snprintf(real, CLG_MAX_PATH, "%s", path);
    ssize_t length;
    for (int i = 0; i < MOST_LINKS && (length = readlink(real, link, sizeof link)) > 0; i++) {
        real[*link == '/' ? 0 : clg_name_offset(real)] = '\0';
        clg_append(real, CLG_MAX_PATH, "%.*s", (int)length, link);
    }
    clg_append(folder, sizeof folder, "%.*s.", clg_name_offset(real), real);
    if (!realpath(folder, resolved))
        return false;
    clg_append(resolved, sizeof resolved, "%s%s", resolved[1] ? "/" : "",
               real + clg_name_offset(real));
    *real = '\0';
    clg_append(real, CLG_MAX_PATH, "%s", resolved);
    return true;
}

/* One sudo must not leave something in a user's folder that the user cannot replace. */
static void give_to_folders_owner(const char *path)
{
    char folder[CLG_MAX_PATH] = "";
    struct stat facts;
    clg_append(folder, sizeof folder, "%.*s.", clg_name_offset(path), path);
    if (geteuid() == 0 && stat(folder, &facts) == 0 && facts.st_uid != 0 &&
        lchown(path, facts.st_uid, facts.st_gid) != 0)
        clg_log("%s stays root's: %s", path, strerror(errno));
}

bool clg_create_folder(const char *path)
{
    if (mkdir(path, 0777) != 0)
        return false;
    give_to_folders_owner(path);
    return true;
}

bool clg_list_folder(const char *path, void (*visit)(const char *name, void *argument),
                     void *argument)
{
    DIR *folder = opendir(path);
    if (!folder)
        return false;
    for (const struct dirent *file; (file = readdir(folder));)
        visit(file->d_name, argument);
    closedir(folder);
    return true;
}

FILE *clg_open_to_read(const char *path)
{
    return fopen(path, "rbe");
}

void clg_touch_file(const char *path)
{
    utimensat(AT_FDCWD, path, NULL, 0);
}

bool clg_remove_file(const char *path)
{
    return unlink(path) == 0;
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

static bool write_all(int descriptor, const char *bytes, size_t size)
{
    for (ssize_t count; size; bytes += count, size -= (size_t)count)
        if ((count = write(descriptor, bytes, size)) <= 0)
            return false;
    return true;
}

bool clg_swap_file(const char *real, const void *bytes, size_t size)
{
    char temporary[CLG_MAX_PATH];
    int descriptor = create_temporary(temporary, real);
    if (descriptor < 0)
        return false;
    bool written = write_all(descriptor, bytes, size) && fsync(descriptor) == 0;
    written = close(descriptor) == 0 && written;
    if (written && rename(temporary, real) == 0)
        return true;
    int reason = errno;
    unlink(temporary);
    errno = reason;
    return false;
}

/* Closes the file if it fails. */
static bool hold(int descriptor)
{
    if (descriptor < 0)
        return false;
    if (flock(descriptor, LOCK_EX) == 0)
        return true;
    int reason = errno;
    close(descriptor);
    errno = reason;
    return false;
}

static bool is_still_named(const struct file_lock *lock)
{
    struct stat held, named;
    return fstat(lock->descriptor, &held) == 0 && stat(lock->path, &named) == 0 &&
           held.st_ino == named.st_ino;
}

/* Each holder removes the file, so that none stays behind with an outdated owner or mode. */
bool clg_take_lock(struct file_lock *lock, const char *guarded)
{
    for (;;) {
        lock->descriptor = create_like(lock->path, guarded);
        if (lock->descriptor < 0 && errno == EEXIST) {
            lock->descriptor = open(lock->path, O_RDWR | O_NOFOLLOW | O_CLOEXEC);
            if (lock->descriptor < 0 && errno == ENOENT)
                continue;
        }
        if (!hold(lock->descriptor))
            return false;
        if (is_still_named(lock))
            return true;
        close(lock->descriptor);
    }
}

void clg_unlock_file(struct file_lock *lock)
{
    unlink(lock->path);
    close(lock->descriptor);
}

int clg_open_to_append(const char *path)
{
    int descriptor = open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC | O_NONBLOCK, 0666);
    return hold(descriptor) ? descriptor : -1;
}

bool clg_append_to_file(int descriptor, const char *text)
{
    off_t end = lseek(descriptor, 0, SEEK_END);
    if (write_all(descriptor, text, strlen(text)))
        return true;
    int reason = errno;
    if (ftruncate(descriptor, end) == 0)
        errno = reason;
    return false;
}

void clg_close_file(int descriptor)
{
    close(descriptor);
}
