#include "support/skips.h"

#include "support/suite.h"

#include <err.h>
#include <stdarg.h>
#include <sys/mman.h>

static int *skipped_tests; /* shared with the tests' processes */

static struct {
    bool has_plan, is_skipped;
    char reason[CLG_MAX_MESSAGE];
} running;

#define FORMAT_INTO(text, format)                                                                  \
    do {                                                                                           \
        va_list arguments;                                                                         \
        va_start(arguments, format);                                                               \
        vsnprintf(text, sizeof(text), format, arguments);                                          \
        va_end(arguments);                                                                         \
    } while (0)

void skip_test(const char *reason, ...)
{
    FORMAT_INTO(running.reason, reason);
    running.is_skipped = true;
}

void skip_part(const char *reason, ...)
{
    char text[CLG_MAX_MESSAGE];
    FORMAT_INTO(text, reason);
    say("Skipped: %s", text);
}

void note_plan(void)
{
    running.has_plan = true;
}

void note_refusal(const char *reason, ...)
{
    if (!running.is_skipped)
        FORMAT_INTO(running.reason, reason);
}

void skips_open(void)
{
    skipped_tests = mmap(NULL, sizeof *skipped_tests, PROT_READ | PROT_WRITE,
                         MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (skipped_tests == MAP_FAILED)
        err(EXIT_FAILURE, "mmap");
}

void skips_end_test(void)
{
    if (running.is_skipped || (*running.reason && !running.has_plan)) {
        say("Skipped: %s", running.reason);
        ++*skipped_tests;
    }
    memset(&running, 0, sizeof running);
}

int skips_close(void)
{
    int count = *skipped_tests;
    munmap(skipped_tests, sizeof *skipped_tests);
    return count;
}
