#include "base/console.h"

#include <signal.h>
#include <stddef.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum { USUAL_COLUMNS = 80 };

static volatile sig_atomic_t noted_signal;

void clg_console_begin(int *argc, char ***argv) /* NOLINT(readability-non-const-parameter) */
{
    (void)argc, (void)argv;
    signal(SIGXFSZ, SIG_IGN);
}

int clg_terminal_columns(void)
{
    struct winsize window;
    if (ioctl(STDERR_FILENO, TIOCGWINSZ, &window) != 0)
        return 0;
    return window.ws_col ? window.ws_col : USUAL_COLUMNS;
}

static void note_signal(int number)
{
    noted_signal = number;
}

void clg_note_interruptions(void)
{
    const struct sigaction action = {.sa_handler = note_signal, .sa_flags = SA_RESTART};
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
}

int clg_interruption(void)
{
    return noted_signal;
}
