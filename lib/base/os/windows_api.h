/* Between our UTF-8 and errno, and the UTF-16 and error codes of Windows. */
#ifndef CLG_WINDOWS_API_H
#define CLG_WINDOWS_API_H

#include "base/file_system.h"

#define WIN32_LEAN_AND_MEAN
#include <windows.h>

/* Sets errno from GetLastError(), and returns false. */
bool clg_windows_failure(void);

/* The caller frees these. NULL if memory runs out. */
wchar_t *clg_to_utf16(const char *text);
char *clg_to_utf8(const wchar_t *text);

/* Absolute, and in the form that may be longer than MAX_PATH if it is. Fails with errno. */
bool clg_to_windows_path(wchar_t wide[CLG_MAX_PATH], const char *path);
bool clg_from_windows_path(char path[CLG_MAX_PATH], const wchar_t *wide);

#endif
