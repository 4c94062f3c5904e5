/* A child is the same program again, which finds its pipes in a variable. Windows maps a program
 * that is running to the same address in every process. */
#include "base/child.h"
#include "base/numbers.h"
#include "base/os/windows_api.h"
#include "base/system.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define VARIABLE "CLGEMM_PARENT"

enum { LONGEST_VARIABLE = 8192, MILLISECONDS_TO_END = 1000 };

NTSYSAPI LONG NTAPI NtSuspendProcess(HANDLE process);
NTSYSAPI LONG NTAPI NtResumeProcess(HANDLE process);

/* Nothing can wait for such pipes, so each child sets this event when it has written. */
static HANDLE news;
static bool is_child;

static bool make_pipe(HANDLE *reading, HANDLE *writing)
{
    return CreatePipe(reading, writing, NULL, CLG_CHANNEL_BYTES) || clg_windows_failure();
}

static void let_inherit(HANDLE handle, bool inherits)
{
    SetHandleInformation(handle, HANDLE_FLAG_INHERIT, inherits ? HANDLE_FLAG_INHERIT : 0);
}

static bool tell_next_child(HANDLE in, HANDLE out, const char *argument)
{
    char text[LONGEST_VARIABLE];
    let_inherit(in, true), let_inherit(out, true), let_inherit(news, true);
    snprintf(text, sizeof text, "%p %p %p %p %s%s", in, out, news, (void *)&news,
             argument ? "=" : "", argument ? argument : "");
    wchar_t *wide = clg_to_utf16(text);
    bool is_told = wide && (SetEnvironmentVariableW(L"" VARIABLE, wide) || clg_windows_failure());
    free(wide);
    return is_told;
}

/* A group of its own keeps Ctrl-C away from it. NULL on failure. */
static HANDLE start_again(void)
{
    wchar_t program[CLG_MAX_PATH];
    HANDLE error = GetStdHandle(STD_ERROR_HANDLE);
    STARTUPINFOW start = {.cb = sizeof start,
                          .dwFlags = STARTF_USESTDHANDLES,
                          .hStdOutput = error,
                          .hStdError = error};
    PROCESS_INFORMATION started;
    if (!GetModuleFileNameW(NULL, program, CLG_MAX_PATH) ||
        !CreateProcessW(program, NULL, NULL, NULL, TRUE, CREATE_NEW_PROCESS_GROUP, NULL, NULL,
                        &start, &started)) {
        clg_windows_failure();
        return NULL;
    }
    CloseHandle(started.hThread);
    return started.hProcess;
}

/* Its processes end when its handle closes, as that does when the parent is killed. */
static HANDLE job_of(HANDLE process)
{
    JOBOBJECT_EXTENDED_LIMIT_INFORMATION limits = {.BasicLimitInformation.LimitFlags =
                                                       JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE};
    HANDLE job = CreateJobObjectW(NULL, NULL);
    SetInformationJobObject(job, JobObjectExtendedLimitInformation, &limits, sizeof limits);
    AssignProcessToJobObject(job, process);
    return job;
}

static void close_any(HANDLE handle)
{
    if (handle)
        CloseHandle(handle);
}

bool clg_child_start(struct child_process *child, child_main *serve, const char *argument)
{
    (void)serve;
    HANDLE in = NULL, out = NULL, childs_in = NULL, childs_out = NULL, process = NULL;
    if (!news && !(news = CreateEventW(NULL, FALSE, FALSE, NULL)))
        return clg_windows_failure();
    if (make_pipe(&childs_in, &out) && make_pipe(&in, &childs_out) &&
        tell_next_child(childs_in, childs_out, argument))
        process = start_again();
    clg_unset_environment(VARIABLE);
    close_any(childs_in), close_any(childs_out);
    if (!process) {
        close_any(in), close_any(out);
        return false;
    }
    *child = (struct child_process){.id = (intptr_t)process,
                                    .group = (intptr_t)job_of(process),
                                    .channel = {(intptr_t)in, (intptr_t)out}};
    return true;
}

/* At once, with neither a dialog nor a debugger. */
static LONG WINAPI end_on_exception(EXCEPTION_POINTERS *exception)
{
    TerminateProcess(GetCurrentProcess(), exception->ExceptionRecord->ExceptionCode);
    return EXCEPTION_EXECUTE_HANDLER;
}

void clg_child_enter(child_main *serve)
{
    const char *text = clg_environment(VARIABLE);
    HANDLE in, out;
    void *parents_address;
    if (!text || sscanf(text, "%p %p %p %p", &in, &out, &news, &parents_address) != 4)
        return;
    if (parents_address != &news) {
        fputs("clgemm: Windows loaded a worker at another address than its parent\n", stderr);
        TerminateProcess(GetCurrentProcess(), EXIT_FAILURE);
    }
    is_child = true;
    clg_unset_environment(VARIABLE);
    let_inherit(in, false), let_inherit(out, false);
    SetErrorMode(SEM_FAILCRITICALERRORS | SEM_NOGPFAULTERRORBOX);
    SetUnhandledExceptionFilter(end_on_exception);
    const char *argument = strchr(text, '=');
    serve(&(struct channel){(intptr_t)in, (intptr_t)out}, argument ? argument + 1 : NULL);
    TerminateProcess(GetCurrentProcess(), EXIT_SUCCESS);
}

bool clg_channel_send(const struct channel *channel, const void *bytes, size_t size)
{
    DWORD count;
    bool is_sent = WriteFile((HANDLE)channel->out, bytes, (DWORD)size, &count, NULL);
    if (is_child)
        SetEvent(news);
    return is_sent && count == size;
}

bool clg_channel_receive(const struct channel *channel, void *bytes, size_t size)
{
    DWORD count;
    for (size_t done = 0; done < size; done += count)
        if (!ReadFile((HANDLE)channel->in, (char *)bytes + done, (DWORD)(size - done), &count,
                      NULL))
            return false;
    return true;
}

static int first_with_news(const struct child_process *const *children, int count)
{
    for (int i = 0; i < count; i++) {
        DWORD bytes;
        if (!PeekNamedPipe((HANDLE)children[i]->channel.in, NULL, 0, NULL, &bytes, NULL) || bytes)
            return i;
    }
    return -1;
}

int clg_children_await(const struct child_process *const *children, int count, double seconds)
{
    int ready = first_with_news(children, count);
    if (ready >= 0)
        return ready;
    HANDLE awaited[MAXIMUM_WAIT_OBJECTS] = {news};
    DWORD known = 1;
    for (int i = 0; i < count && known < MAXIMUM_WAIT_OBJECTS; i++)
        awaited[known++] = (HANDLE)children[i]->id;
    WaitForMultipleObjects(known, awaited, FALSE, (DWORD)ceil(seconds * 1000));
    return first_with_news(children, count);
}

/* Windows counts suspensions. */
void clg_child_pause(struct child_process *child, bool paused)
{
    if (paused != child->is_paused)
        (paused ? NtSuspendProcess : NtResumeProcess)((HANDLE)child->id);
    child->is_paused = paused;
}

static void describe_ending(struct child_ending *ending, DWORD code)
{
    static const struct {
        DWORD code;
        const char *name;
    } faults[] = {
        {EXCEPTION_ACCESS_VIOLATION, "Access violation"},
        {EXCEPTION_STACK_OVERFLOW, "Stack overflow"},
        {EXCEPTION_ILLEGAL_INSTRUCTION, "Illegal instruction"},
        {EXCEPTION_INT_DIVIDE_BY_ZERO, "Division by zero"},
    };
    ending->is_fault = false;
    snprintf(ending->cause, sizeof ending->cause, "exit code 0x%lX", code);
    for (size_t i = 0; i < COUNT_OF(faults); i++)
        if (code == faults[i].code) {
            ending->is_fault = true;
            snprintf(ending->cause, sizeof ending->cause, "%s", faults[i].name);
        }
}

void clg_child_end(struct child_process *child, struct child_ending *ending)
{
    HANDLE process = (HANDLE)child->id;
    TerminateProcess(process, EXIT_FAILURE);
    close_any((HANDLE)child->group);
    CloseHandle((HANDLE)child->channel.in), CloseHandle((HANDLE)child->channel.out);
    *child = (struct child_process){0};
    if (ending) {
        DWORD code = 0;
        WaitForSingleObject(process, MILLISECONDS_TO_END);
        GetExitCodeProcess(process, &code);
        describe_ending(ending, code);
    }
    CloseHandle(process);
}
