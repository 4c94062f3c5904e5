#include "base/os/windows_api.h"

#include <errno.h>
#include <stdlib.h>
#include <wchar.h>

#define LONG_DRIVE L"\\\\?\\"
#define LONG_SHARE L"\\\\?\\UNC\\"

/* A folder's path must leave room for a short name. */
enum { LONGEST_PLAIN_PATH = MAX_PATH - 13, PREFIX_ROOM = 8 };

static int errno_of(DWORD error)
{
    switch (error) {
    case ERROR_FILE_NOT_FOUND:
    case ERROR_PATH_NOT_FOUND:
    case ERROR_INVALID_NAME:
    case ERROR_INVALID_DRIVE:
    case ERROR_BAD_PATHNAME:
    case ERROR_BAD_NETPATH:
    case ERROR_BAD_NET_NAME:
        return ENOENT;
    case ERROR_DIRECTORY:
        return ENOTDIR;
    case ERROR_FILE_EXISTS:
    case ERROR_ALREADY_EXISTS:
        return EEXIST;
    case ERROR_ACCESS_DENIED:
    case ERROR_PRIVILEGE_NOT_HELD:
        return EACCES;
    case ERROR_SHARING_VIOLATION:
    case ERROR_LOCK_VIOLATION:
        return EBUSY;
    case ERROR_WRITE_PROTECT:
        return EROFS;
    case ERROR_DISK_FULL:
    case ERROR_HANDLE_DISK_FULL:
        return ENOSPC;
    case ERROR_NOT_ENOUGH_MEMORY:
    case ERROR_OUTOFMEMORY:
        return ENOMEM;
    case ERROR_FILENAME_EXCED_RANGE:
    case ERROR_INSUFFICIENT_BUFFER:
        return ENAMETOOLONG;
    case ERROR_NO_UNICODE_TRANSLATION:
        return EILSEQ;
    default:
        return EIO;
    }
}

bool clg_windows_failure(void)
{
    errno = errno_of(GetLastError());
    return false;
}

wchar_t *clg_to_utf16(const char *text)
{
    int count = MultiByteToWideChar(CP_UTF8, 0, text, -1, NULL, 0);
    wchar_t *wide = calloc((size_t)count + 1, sizeof *wide);
    if (wide)
        MultiByteToWideChar(CP_UTF8, 0, text, -1, wide, count);
    return wide;
}

char *clg_to_utf8(const wchar_t *text)
{
    int size = WideCharToMultiByte(CP_UTF8, 0, text, -1, NULL, 0, NULL, NULL);
    char *narrow = calloc((size_t)size + 1, 1);
    if (narrow)
        WideCharToMultiByte(CP_UTF8, 0, text, -1, narrow, size, NULL, NULL);
    return narrow;
}

static bool starts_with(const wchar_t *text, const wchar_t *start)
{
    return wcsncmp(text, start, wcslen(start)) == 0;
}

bool clg_to_windows_path(wchar_t wide[CLG_MAX_PATH], const char *path)
{
    wchar_t given[CLG_MAX_PATH];
    if (!MultiByteToWideChar(CP_UTF8, MB_ERR_INVALID_CHARS, path, -1, given, CLG_MAX_PATH))
        return clg_windows_failure();
    DWORD length = GetFullPathNameW(given, CLG_MAX_PATH - PREFIX_ROOM, wide, NULL);
    if (!length || length >= CLG_MAX_PATH - PREFIX_ROOM) {
        errno = length ? ENAMETOOLONG : ENOENT;
        return false;
    }
    if (length <= LONGEST_PLAIN_PATH || starts_with(wide, LONG_DRIVE))
        return true;
    bool is_share = starts_with(wide, L"\\\\");
    wcscat(wcscpy(given, is_share ? LONG_SHARE : LONG_DRIVE), wide + (is_share ? 2 : 0));
    wcscpy(wide, given);
    return true;
}

bool clg_from_windows_path(char path[CLG_MAX_PATH], const wchar_t *wide)
{
    int start = 0;
    if (starts_with(wide, LONG_SHARE)) {
        path[start++] = '\\';
        wide += wcslen(LONG_SHARE) - 1;
    } else if (starts_with(wide, LONG_DRIVE)) {
        wide += wcslen(LONG_DRIVE);
    }
    return WideCharToMultiByte(CP_UTF8, 0, wide, -1, path + start, CLG_MAX_PATH - start, NULL,
                               NULL) ||
           clg_windows_failure();
}
