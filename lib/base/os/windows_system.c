#include "base/os/windows_api.h"
#include "base/signals.h"
#include "base/system.h"

#include <stdlib.h>
#include <string.h>

enum { LONGEST_VARIABLE = 32768 };

/* Callers keep what getenv() gives, so each value that was ever read lasts. */
static const char *lasting(char *value)
{
    static SRWLOCK lock = SRWLOCK_INIT;
    static struct kept {
        struct kept *next;
        char *value;
    } * all;
    AcquireSRWLockExclusive(&lock);
    struct kept *kept = all;
    while (kept && strcmp(kept->value, value) != 0)
        kept = kept->next;
    if (!kept && (kept = malloc(sizeof *kept))) {
        *kept = (struct kept){all, value};
        all = kept;
    } else {
        free(value);
    }
    ReleaseSRWLockExclusive(&lock);
    return kept ? kept->value : NULL;
}

/* The C library's copy is in the local code page, and misses what another C library has set. */
const char *clg_environment(const char *name)
{
    if (GetEnvironmentVariableA(name, NULL, 0) <= 1)
        return NULL;
    wchar_t *wide_name = clg_to_utf16(name), *wide = calloc(LONGEST_VARIABLE, sizeof *wide);
    bool is_set = wide_name && wide && GetEnvironmentVariableW(wide_name, wide, LONGEST_VARIABLE);
    char *value = is_set ? clg_to_utf8(wide) : NULL;
    free(wide_name);
    free(wide);
    return value ? lasting(value) : NULL;
}

void clg_unset_environment(const char *name)
{
    SetEnvironmentVariableA(name, NULL);
}

double clg_seconds_now(void)
{
    LARGE_INTEGER ticks, frequency;
    QueryPerformanceCounter(&ticks);
    QueryPerformanceFrequency(&frequency);
    return (double)ticks.QuadPart / (double)frequency.QuadPart;
}

void clg_sleep(double seconds)
{
    Sleep((DWORD)(seconds * 1000));
}

int clg_core_count(void)
{
    return (int)GetActiveProcessorCount(ALL_PROCESSOR_GROUPS);
}

/* GetVersionEx() answers with the version that the program was made for. */
NTSYSAPI LONG NTAPI RtlGetVersion(OSVERSIONINFOW *version);

void clg_describe_system(char *text, size_t capacity)
{
    OSVERSIONINFOW version = {.dwOSVersionInfoSize = sizeof version};
    const char *processor = clg_environment("PROCESSOR_ARCHITECTURE");
    RtlGetVersion(&version);
    snprintf(text, capacity, "Windows %lu.%lu.%lu, %s", version.dwMajorVersion,
             version.dwMinorVersion, version.dwBuildNumber, processor ? processor : "unknown");
}

/* There are no signals for a driver to take. */
void clg_call_keeping_signals(void (*call)(void *argument), void *argument)
{
    call(argument);
}

void clg_call_deferring_signals(void (*call)(void *argument), void *argument)
{
    call(argument);
}
