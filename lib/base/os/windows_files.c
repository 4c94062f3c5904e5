#include "base/files.h"
#include "base/os/windows_api.h"
#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <io.h>
#include <math.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

#define SHARE_ALL (FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE)

/* A file that another process has open, if only a virus scanner, can be neither replaced nor
 * locked. One that is being removed is "denied" for a moment. */
#define BUSY_SECONDS 5.0
#define DENIED_SECONDS 0.1
#define RETRY_SECONDS 0.001

enum { MOST_WRITTEN_AT_ONCE = 1 << 30, MOST_SECURITY_BYTES = 1 << 16 };

const char clg_separators[] = "\\/", clg_home_variable[] = "LOCALAPPDATA";

size_t clg_root_length(const char *path)
{
    size_t length = *path && path[1] == ':' ? 2 : 0;
    if (strspn(path, clg_separators) == 2) /* \\server\share */
        for (int part = 0; part < 2; part++) {
            length += strspn(path + length, clg_separators);
            length += strcspn(path + length, clg_separators);
        }
    return length + strspn(path + length, clg_separators);
}

void clg_user_folder(char path[CLG_MAX_PATH], enum user_folder which)
{
    const char *base = clg_environment(clg_home_variable);
    path[0] = '\0';
    if (base)
        clg_append(path, CLG_MAX_PATH, "%s\\clgemm\\%s", base,
                   which == USER_DATA ? "databases" : "cache");
}

/* Waits a little, unless the failure in errno will last. */
static bool is_worth_retrying(double start, double busy_seconds, double denied_seconds)
{
    double patience = errno == EBUSY ? busy_seconds : errno == EACCES ? denied_seconds : 0;
    if (clg_seconds_now() >= start + patience)
        return false;
    clg_sleep(RETRY_SECONDS);
    return true;
}

/* NULL on failure. */
static HANDLE open_once(const char *path, DWORD access, DWORD sharing, DWORD creation, DWORD flags)
{
    wchar_t wide[CLG_MAX_PATH];
    if (!clg_to_windows_path(wide, path))
        return NULL;
    HANDLE file = CreateFileW(wide, access, sharing, NULL, creation, flags, NULL);
    return file != INVALID_HANDLE_VALUE || clg_windows_failure() ? file : NULL;
}

static HANDLE open_patiently(const char *path, DWORD access, DWORD sharing, DWORD creation)
{
    HANDLE file;
    double start = clg_seconds_now();
    while (!(file = open_once(path, access, sharing, creation, 0)) &&
           is_worth_retrying(start, BUSY_SECONDS, DENIED_SECONDS))
        continue;
    return file;
}

/* A folder too. */
static HANDLE open_existing(const char *path, DWORD access)
{
    return open_once(path, access, SHARE_ALL, OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS);
}

static int descriptor_of(HANDLE file, int flags)
{
    int descriptor = file ? _open_osfhandle((intptr_t)file, flags | _O_BINARY | _O_NOINHERIT) : -1;
    if (file && descriptor < 0)
        CloseHandle(file);
    return descriptor;
}

struct file_facts clg_file_facts(const char *path)
{
    struct file_facts facts = {.kind = SPECIAL_FILE};
    BY_HANDLE_FILE_INFORMATION found;
    HANDLE file = open_existing(path, FILE_READ_ATTRIBUTES);
    if (!file)
        return (struct file_facts){.kind = NO_FILE};
    if (GetFileType(file) == FILE_TYPE_DISK && GetFileInformationByHandle(file, &found))
        facts = (struct file_facts){
            found.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY ? FOLDER : REGULAR_FILE,
            (int64_t)found.nFileSizeHigh << 32 | found.nFileSizeLow,
            (int64_t)found.ftLastWriteTime.dwHighDateTime << 32 |
                found.ftLastWriteTime.dwLowDateTime};
    CloseHandle(file);
    return facts;
}

/* Only trying tells, since rights come from lists of them. To a folder, this right adds a file. */
bool clg_may_write(const char *path)
{
    HANDLE file = open_existing(path, FILE_WRITE_DATA);
    return file ? CloseHandle(file) : errno == EBUSY;
}

static bool resolve_existing(char real[CLG_MAX_PATH], const char *path)
{
    wchar_t wide[CLG_MAX_PATH];
    HANDLE file = open_existing(path, FILE_READ_ATTRIBUTES);
    if (!file)
        return false;
    DWORD length = GetFinalPathNameByHandleW(file, wide, CLG_MAX_PATH, 0);
    CloseHandle(file);
    /* Some virtual disks cannot say, and have no links either. */
    return ((length && length < CLG_MAX_PATH) || clg_to_windows_path(wide, path)) &&
           clg_from_windows_path(real, wide);
}

bool clg_resolve_path(char real[CLG_MAX_PATH], const char *path)
{
    wchar_t wide[CLG_MAX_PATH];
    char whole[CLG_MAX_PATH], folder[CLG_MAX_PATH];
    if (resolve_existing(real, path))
        return true;
    if (errno != ENOENT || !clg_to_windows_path(wide, path) || !clg_from_windows_path(whole, wide))
        return false;
    snprintf(folder, sizeof folder, "%.*s", clg_name_offset(whole), whole);
    if (!resolve_existing(real, folder))
        return false;
    clg_append(real, CLG_MAX_PATH, "%s%s", real[clg_name_offset(real)] ? "\\" : "",
               whole + clg_name_offset(whole));
    return true;
}

bool clg_create_folder(const char *path)
{
    wchar_t wide[CLG_MAX_PATH];
    if (clg_file_exists(path)) { /* a share's own folders would be "denied" */
        errno = EEXIST;
        return false;
    }
    return clg_to_windows_path(wide, path) &&
           (CreateDirectoryW(wide, NULL) || clg_windows_failure());
}

bool clg_list_folder(const char *path, void (*visit)(const char *name, void *argument),
                     void *argument)
{
    char name[CLG_MAX_PATH];
    wchar_t pattern[CLG_MAX_PATH];
    WIN32_FIND_DATAW found;
    clg_join_path(name, path, "*");
    if (!clg_to_windows_path(pattern, name))
        return false;
    HANDLE search = FindFirstFileW(pattern, &found);
    if (search == INVALID_HANDLE_VALUE)
        return clg_windows_failure();
    do
        if (clg_from_windows_path(name, found.cFileName))
            visit(name, argument);
    while (FindNextFileW(search, &found));
    FindClose(search);
    return true;
}

FILE *clg_open_to_read(const char *path)
{
    int descriptor =
        descriptor_of(open_patiently(path, GENERIC_READ, SHARE_ALL, OPEN_EXISTING), _O_RDONLY);
    FILE *file = descriptor < 0 ? NULL : _fdopen(descriptor, "rb");
    if (!file && descriptor >= 0)
        _close(descriptor);
    return file;
}

void clg_touch_file(const char *path)
{
    FILETIME now;
    HANDLE file = open_existing(path, FILE_WRITE_ATTRIBUTES);
    if (!file)
        return;
    GetSystemTimeAsFileTime(&now);
    SetFileTime(file, NULL, NULL, &now);
    CloseHandle(file);
}

bool clg_remove_file(const char *path)
{
    wchar_t wide[CLG_MAX_PATH];
    return clg_to_windows_path(wide, path) && (DeleteFileW(wide) || clg_windows_failure());
}

static bool write_all(HANDLE file, const char *bytes, size_t size)
{
    for (DWORD count; size; bytes += count, size -= count)
        if (!WriteFile(file, bytes, (DWORD)min(size, MOST_WRITTEN_AT_ONCE), &count, NULL))
            return clg_windows_failure();
    return true;
}

/* With the access rights of `model`, or as a new file if there is none. NULL on failure. */
static HANDLE create_like(const wchar_t *path, const wchar_t *model)
{
    DWORD size;
    SECURITY_ATTRIBUTES rights = {sizeof rights, malloc(MOST_SECURITY_BYTES), FALSE};
    bool has_rights = rights.lpSecurityDescriptor &&
                      GetFileSecurityW(model, DACL_SECURITY_INFORMATION,
                                       rights.lpSecurityDescriptor, MOST_SECURITY_BYTES, &size);
    HANDLE file = CreateFileW(path, GENERIC_WRITE, 0, has_rights ? &rights : NULL, CREATE_NEW,
                              FILE_ATTRIBUTE_NORMAL, NULL);
    DWORD error = GetLastError();
    free(rights.lpSecurityDescriptor);
    SetLastError(error);
    return file != INVALID_HANDLE_VALUE || clg_windows_failure() ? file : NULL;
}

static HANDLE create_temporary(wchar_t temporary[CLG_MAX_PATH], const char *real,
                               const wchar_t *model)
{
    static atomic_uint serial;
    HANDLE file;
    do {
        char path[2 * CLG_MAX_PATH];
        snprintf(path, sizeof path, "%s.%lu-%u", real, GetCurrentProcessId(),
                 atomic_fetch_add(&serial, 1));
        file = clg_to_windows_path(temporary, path) ? create_like(temporary, model) : NULL;
    } while (!file && errno == EEXIST);
    return file;
}

/* ReplaceFile() would leave a moment without any file. */
static bool rename_over(const wchar_t *from, const wchar_t *to)
{
    double start = clg_seconds_now();
    while (!MoveFileExW(from, to, MOVEFILE_REPLACE_EXISTING | MOVEFILE_WRITE_THROUGH))
        if (!clg_windows_failure() && !is_worth_retrying(start, BUSY_SECONDS, BUSY_SECONDS))
            return false;
    return true;
}

bool clg_swap_file(const char *real, const void *bytes, size_t size)
{
    wchar_t target[CLG_MAX_PATH], temporary[CLG_MAX_PATH];
    HANDLE file =
        clg_to_windows_path(target, real) ? create_temporary(temporary, real, target) : NULL;
    if (!file)
        return false;
    bool written =
        write_all(file, bytes, size) && (FlushFileBuffers(file) || clg_windows_failure());
    CloseHandle(file);
    if (written && rename_over(temporary, target))
        return true;
    DeleteFileW(temporary);
    return false;
}

/* The lock is a file that is not shared, which the system removes even if its holder is killed. */
bool clg_take_lock(struct file_lock *lock, const char *guarded)
{
    (void)guarded;
    HANDLE file;
    double start = clg_seconds_now();
    while (!(file = open_once(lock->path, GENERIC_WRITE | DELETE, 0, OPEN_ALWAYS,
                              FILE_FLAG_DELETE_ON_CLOSE)) &&
           is_worth_retrying(start, INFINITY, BUSY_SECONDS))
        start = errno == EBUSY ? clg_seconds_now() : start;
    return (lock->descriptor = descriptor_of(file, _O_WRONLY)) >= 0;
}

void clg_unlock_file(struct file_lock *lock)
{
    _close(lock->descriptor);
}

int clg_open_to_append(const char *path)
{
    return descriptor_of(open_patiently(path, GENERIC_WRITE, FILE_SHARE_READ, OPEN_ALWAYS),
                         _O_WRONLY);
}

bool clg_append_to_file(int descriptor, const char *text)
{
    HANDLE file = (HANDLE)_get_osfhandle(descriptor);
    LARGE_INTEGER end;
    if (!SetFilePointerEx(file, (LARGE_INTEGER){.QuadPart = 0}, &end, FILE_END))
        return clg_windows_failure();
    if (write_all(file, text, strlen(text)))
        return true;
    if (SetFilePointerEx(file, end, NULL, FILE_BEGIN))
        SetEndOfFile(file);
    return false;
}

void clg_close_file(int descriptor)
{
    _close(descriptor);
}
