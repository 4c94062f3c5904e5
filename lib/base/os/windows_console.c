#include "base/console.h"
#include "base/os/windows_api.h"

#include <shellapi.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>

static atomic_int noted_signal;
static UINT former_code_page;

/* The console outlasts the command. */
static void restore_code_page(void)
{
    SetConsoleOutputCP(former_code_page);
}

void clg_console_begin(int *argc, char ***argv)
{
    if ((former_code_page = GetConsoleOutputCP()) && SetConsoleOutputCP(CP_UTF8))
        atexit(restore_code_page);
    wchar_t **wide = CommandLineToArgvW(GetCommandLineW(), argc);
    *argv = wide ? calloc((size_t)*argc + 1, sizeof **argv) : NULL;
    if (!*argv)
        abort();
    for (int i = 0; i < *argc; i++)
        if (!((*argv)[i] = clg_to_utf8(wide[i])))
            abort();
    LocalFree(wide);
}

/* A console that takes no escape sequences counts as none. */
int clg_terminal_columns(void)
{
    HANDLE console = GetStdHandle(STD_ERROR_HANDLE);
    CONSOLE_SCREEN_BUFFER_INFO screen;
    DWORD mode;
    if (!GetConsoleMode(console, &mode) || !GetConsoleScreenBufferInfo(console, &screen) ||
        !SetConsoleMode(console, mode | ENABLE_VIRTUAL_TERMINAL_PROCESSING))
        return 0;
    return screen.srWindow.Right - screen.srWindow.Left + 1;
}

static BOOL WINAPI note_event(DWORD event)
{
    noted_signal = event == CTRL_C_EVENT ? SIGINT : SIGTERM;
    return TRUE;
}

void clg_note_interruptions(void)
{
    SetConsoleCtrlHandler(note_event, TRUE);
}

int clg_interruption(void)
{
    return noted_signal;
}
