/* What the environment asks for, and what goes to standard error. */
#include "call.h"

#include <fenv.h>
#include <math.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define DEFAULT_MIN_FLOP 1000000000

static struct settings the_settings;

__attribute__((format(printf, 1, 0))) static void print_line(const char *format, va_list arguments)
{
    char line[1024];
    vsnprintf(line, sizeof line, format, arguments);
    fprintf(stderr, "clgemm_blas: %s\n", line);
}

void warn_line(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print_line(format, arguments);
    va_end(arguments);
}

void log_line(const char *format, ...)
{
    if (!settings()->logs)
        return;
    va_list arguments;
    va_start(arguments, format);
    print_line(format, arguments);
    va_end(arguments);
}

static bool read_number(uint64_t *value, const char *name)
{
    const char *text = getenv(name);
    if (!text || !*text)
        return false;
    char *end;
    double number = strtod(text, &end);
    bool is_number = end > text && !end[strspn(end, " \t\r\n")] && number >= 0;
    if (is_number)
        *value = number < 0x1p64 ? (uint64_t)ceil(number) : UINT64_MAX;
    else
        warn_line("ignoring %s=%s; give a number such as 0 or 1e9", name, text);
    return is_number;
}

static void read_settings(void)
{
    fenv_t callers; /* reading "nan" or "0.1" raises flags */
    feholdexcept(&callers);
    const char *log = getenv("CLGEMM_LOG"), *record = getenv("CLGEMM_RECORD");
    the_settings = (struct settings){.min_flop = DEFAULT_MIN_FLOP,
                                     .most_bytes = UINT64_MAX,
                                     .logs = log && *log && strcmp(log, "0") != 0,
                                     .records = record && *record};
    the_settings.has_min_flop = read_number(&the_settings.min_flop, "CLGEMM_BLAS_MIN_FLOP");
    read_number(&the_settings.most_bytes, "CLGEMM_BLAS_MAX_BYTES");
    fesetenv(&callers);
}

const struct settings *settings(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, read_settings);
    return &the_settings;
}
