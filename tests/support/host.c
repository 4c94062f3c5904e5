#include "support/suite.h"

#include <locale.h>
#include <signal.h>
#include <stdarg.h>
#include <sys/resource.h>
#include <sys/wait.h>

void write_text(const char *path, const char *text)
{
    assert_ok(clg_replace_file(path, text, strlen(text)));
}

const char *read_text(const char *path)
{
    static char *text;
    size_t size;
    fflush(stderr);
    free(text);
    assert_ok(clg_read_file(path, SIZE_MAX, &text, &size));
    return text;
}

const glob_t *files_matching(const char *pattern)
{
    static glob_t found;
    globfree(&found);
    found = (glob_t){0};
    glob(pattern, 0, NULL, &found);
    return &found;
}

void capture_log(void)
{
    setenv("CLGEMM_LOG", "1", 1);
    ck_assert_ptr_nonnull(freopen("log", "w", stderr));
}

void limit_file_size(size_t bytes)
{
    struct rlimit limit;
    signal(SIGXFSZ, SIG_IGN);
    getrlimit(RLIMIT_FSIZE, &limit);
    limit.rlim_cur = bytes < limit.rlim_max ? bytes : limit.rlim_max;
    setrlimit(RLIMIT_FSIZE, &limit);
}

int run(const char *format, ...)
{
    char given[CLG_MAX_PATH], command[2 * CLG_MAX_PATH];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(given, sizeof given, format, arguments);
    va_end(arguments);
    snprintf(command, sizeof command, "exec >out 2>err </dev/null; %s", given);
    int status = system(command);
    ck_assert_msg(WIFEXITED(status), "%s died of signal %d", given, WTERMSIG(status));
    return WEXITSTATUS(status);
}

bool enter_locale(const char *name, const char *charset)
{
    if (run("localedef -i %s -f %s ./compiled", name, charset) != 0) {
        skip_part("a test needs the source of the locale %s (Debian: locales).", name);
        return false;
    }
    setenv("LOCPATH", ".", 1);
    ck_assert_ptr_nonnull(setlocale(LC_ALL, "compiled"));
    return true;
}
