#include "base/signals.h"

#include "base/numbers.h"

#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

static struct sigaction programs_sigfpe, drivers_sigfpe;

/* A program may have loaded these two without starting them, as Mesa's OpenGL does LLVM. */
static bool is_drivers_library(const char *path)
{
    return strstr(path, "/libLLVM") || strstr(path, "/libpocl");
}

#ifdef __ELF__
#include <link.h>

/* The shared objects that were loaded before any driver, which come first in the loader's list. */
static int programs_objects;

static int count_object(struct dl_phdr_info *object, size_t size, void *count)
{
    (void)object, (void)size;
    ++*(int *)count;
    return 0;
}

static void count_programs_objects(void)
{
    dl_iterate_phdr(count_object, &programs_objects);
}

struct code_search {
    uintptr_t address;
    int objects_seen;
    bool is_drivers;
};

static int search_object(struct dl_phdr_info *object, size_t size, void *data)
{
    struct code_search *search = data;
    (void)size;
    search->objects_seen++;
    for (int i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        if (segment->p_type != PT_LOAD ||
            search->address - (object->dlpi_addr + segment->p_vaddr) >= segment->p_memsz)
            continue;
        search->is_drivers =
            search->objects_seen > programs_objects || is_drivers_library(object->dlpi_name);
        return 1;
    }
    return 0;
}

static bool is_drivers_code(uintptr_t address)
{
    struct code_search search = {.address = address};
    dl_iterate_phdr(search_object, &search);
    return search.is_drivers;
}
#else
#include <dlfcn.h>

/* Apple's own driver compiles in another process, so the names are enough. */
static void count_programs_objects(void)
{
}

static bool is_drivers_code(uintptr_t address)
{
    Dl_info object;
    return dladdr((void *)address, &object) && is_drivers_library(object.dli_fname);
}
#endif

/* OpenCL lets a kernel divide an integer by zero, so a CPU driver's handler steps over those. Any
 * other SIGFPE is the program's. */
static void share_sigfpe(int number, siginfo_t *cause, void *context)
{
    const struct sigaction *programs = &programs_sigfpe;
    bool is_division = cause->si_code == FPE_INTDIV || cause->si_code == FPE_INTOVF;
    bool is_fault = cause->si_code > 0; /* which cannot be ignored */
    if (is_division && is_drivers_code((uintptr_t)cause->si_addr)) {
        drivers_sigfpe.sa_sigaction(number, cause, context);
    } else if (programs->sa_handler != SIG_DFL && programs->sa_handler != SIG_IGN) {
        if (programs->sa_flags & SA_RESETHAND)
            signal(number, SIG_DFL);
        if (programs->sa_flags & SA_SIGINFO)
            programs->sa_sigaction(number, cause, context);
        else
            programs->sa_handler(number);
    } else if (programs->sa_handler == SIG_DFL || is_fault) {
        signal(number, SIG_DFL);
        raise(number);
    }
}

static void take_back(int number, struct sigaction programs, const struct sigaction *drivers)
{
    /* LLVM's own handler runs once, to clean up before the end. */
    bool resumes_kernels =
        number == SIGFPE && drivers->sa_flags & SA_SIGINFO && !(drivers->sa_flags & SA_RESETHAND);
    if (resumes_kernels && programs.sa_sigaction != share_sigfpe) {
        programs_sigfpe = programs;
        drivers_sigfpe = *drivers;
        programs.sa_sigaction = share_sigfpe;
        programs.sa_flags = (programs.sa_flags | SA_SIGINFO) & (int)~SA_RESETHAND;
    }
    sigaction(number, &programs, NULL);
}

void clg_call_keeping_signals(void (*call)(void *argument), void *argument)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, count_programs_objects);
    struct sigaction saved[NSIG] = {0}, now;
    stack_t stack;
    for (int number = 1; number < NSIG; number++)
        sigaction(number, NULL, &saved[number]);
    sigaltstack(NULL, &stack);
    call(argument);
    for (int number = 1; number < NSIG; number++)
        if (sigaction(number, NULL, &now) == 0 && now.sa_handler != saved[number].sa_handler &&
            is_drivers_code((uintptr_t)now.sa_handler))
            take_back(number, saved[number], &now);
    sigaltstack(&stack, NULL);
}

void clg_call_deferring_signals(void (*call)(void *argument), void *argument)
{
    static const int faults[] = {SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGSYS, SIGTRAP};
    sigset_t deferred, before;
    sigfillset(&deferred);
    for (size_t i = 0; i < COUNT_OF(faults); i++)
        sigdelset(&deferred, faults[i]);
    pthread_sigmask(SIG_BLOCK, &deferred, &before);
    clg_call_keeping_signals(call, argument);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}
