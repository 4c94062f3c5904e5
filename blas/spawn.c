/* Starts the worker so that the program cannot tell: it gets no SIGCHLD, wait() finds no child of
 * ours, and none of its files stays open.
 *
 * A child that clone() gives no exit signal is hidden in that way, until it calls exec(). So a
 * hidden launcher spawns the worker, and leaves it to init. */
#include "worker.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum { LAUNCHER_STACK_BYTES = 64 << 10 };

/* clone(), under the name that sanitizers do not take for a fork. */
int clone_unwatched(int (*run)(void *), void *stack, int flags, void *argument,
                    ...) __asm__("__clone");

static char path[PATH_MAX + sizeof "/" PACKAGE "/" WORKER_NAME];

/* Installed, the worker is in a folder beside this library; in the build tree, it is right beside
 * it. The library's path may be relative, so this cannot wait until the program has changed
 * folders. */
__attribute__((constructor)) static void find_worker(void)
{
    Dl_info library;
    char folder[PATH_MAX];
    if (!dladdr(path, &library) || !realpath(library.dli_fname, folder))
        return;
    *strrchr(folder, '/') = '\0';
    int callers_errno = errno;
    snprintf(path, sizeof path, "%s/" WORKER_NAME, folder);
    if (access(path, X_OK) != 0)
        snprintf(path, sizeof path, "%s/" PACKAGE "/" WORKER_NAME, folder);
    errno = callers_errno;
}

const char *worker_path(void)
{
    return path;
}

/* As a container's first process does. The worker would come back to it as an ordinary child. */
static bool adopts_orphans(void)
{
    int is_subreaper = 0;
    prctl(PR_GET_CHILD_SUBREAPER, &is_subreaper);
    return is_subreaper || getpid() == 1;
}

struct launch {
    int socket; /* the worker's end */
    bool stays; /* as the worker's parent */
};

/* Shares the program's memory, but has its own descriptors. A process group of its own keeps the
 * terminal's signals from the worker, and one that came before stays blocked here. */
static int run_launcher(void *argument)
{
    const struct launch *launch = argument;
    setpgid(0, 0);
    dup2(launch->socket, STDIN_FILENO);
    closefrom(STDIN_FILENO + 1);
    dup2(open("/dev/null", O_WRONLY), STDERR_FILENO);
    sigset_t all, none;
    sigfillset(&all);
    sigemptyset(&none);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK);
    pid_t worker;
    if (posix_spawn(&worker, path, NULL, &attributes, (char *[]){path, NULL}, environ) == 0 &&
        launch->stays)
        waitpid(worker, NULL, 0);
    return 0;
}

/* The launcher borrows this thread's stack and errno, and the thread sleeps until it has ended. */
static void *lend_thread(void *argument)
{
    struct launch *launch = argument;
    _Alignas(16) char stack[LAUNCHER_STACK_BYTES];
    pid_t launcher =
        clone_unwatched(run_launcher, stack + sizeof stack, CLONE_VM | CLONE_VFORK, launch);
    if (launcher > 0)
        waitpid(launcher, NULL, __WCLONE);
    close(launch->socket);
    free(launch);
    return NULL;
}

/* A program that has closed its standard streams must not write into our socket. */
static int above_standard_streams(int descriptor)
{
    int moved = fcntl(descriptor, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    close(descriptor);
    return moved;
}

/* Returns an error number. No handler of the program's may run in the launcher. */
static int start_launcher(int socket)
{
    struct launch *launch = malloc(sizeof *launch);
    if (!launch)
        return ENOMEM;
    const bool stays = adopts_orphans();
    *launch = (struct launch){socket, stays};
    sigset_t all, callers;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &callers);
    pthread_t thread;
    int error = pthread_create(&thread, NULL, lend_thread, launch);
    pthread_sigmask(SIG_SETMASK, &callers, NULL);
    if (error)
        free(launch);
    else if (stays)
        pthread_detach(thread);
    else
        pthread_join(thread, NULL);
    return error;
}

int spawn_worker(void)
{
    int ends[2];
    if (access(path, X_OK) != 0 || socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return -1;
    int ours = above_standard_streams(ends[0]), theirs = above_standard_streams(ends[1]);
    int error = ours < 0 || theirs < 0 ? EMFILE : start_launcher(theirs);
    if (!error)
        return ours;
    close(ours);
    close(theirs);
    errno = error;
    return -1;
}
