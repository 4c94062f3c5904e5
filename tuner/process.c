#include "process.h"

#include "tooling.h"

#include <errno.h>
#include <math.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>
#ifdef __linux__
#include <sys/prctl.h>
#endif

enum { MOST_AWAITED = 64 };
#define TICK_SECONDS 0.2

static const char *selector;
static void (*on_tick)(void);
static volatile sig_atomic_t received_signal;

static void note_signal(int number)
{
    received_signal = number;
}

void processes_begin(const char *device_selector, void (*tick)(void))
{
    selector = device_selector;
    on_tick = tick;
    const struct sigaction action = {.sa_handler = note_signal, .sa_flags = SA_RESTART};
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    unsetenv("CLGEMM_RECORD");
}

int interruption(void)
{
    return received_signal;
}

/* A group of its own keeps Ctrl-C away from it, and lets signals reach a driver's linker too. */
static void start(struct process *process)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return;
    fflush(NULL);
    pid_t id = fork();
    if (id == 0) {
#ifdef __linux__
        prctl(PR_SET_PDEATHSIG, SIGKILL);
#endif
        setpgid(0, 0);
        signal(SIGINT, SIG_DFL);
        signal(SIGTERM, SIG_DFL);
        signal(SIGXFSZ, SIG_DFL);
        close(ends[0]);
        dup2(STDERR_FILENO, STDOUT_FILENO); /* what a driver prints must not spoil --json */
        worker_serve(ends[1], selector);
    }
    close(ends[1]);
    if (id < 0) {
        close(ends[0]);
        return;
    }
    setpgid(id, id);
    *process = (struct process){id, ends[0], 0};
}

void process_send(struct process *process, const struct request *request)
{
    if (!process->id)
        start(process);
    if (process->id)
        send(process->socket, request, sizeof *request, MSG_NOSIGNAL);
}

int process_await(struct process *const *processes, int count, double seconds)
{
    struct pollfd sockets[MOST_AWAITED];
    for (int i = 0; i < count; i++) {
        if (!processes[i]->id)
            return i;
        sockets[i] = (struct pollfd){.fd = processes[i]->socket, .events = POLLIN};
    }
    double end = seconds_now() + seconds;
    do {
        if (on_tick)
            on_tick();
        double wait = fmax(0, fmin(end - seconds_now(), TICK_SECONDS));
        if (poll(sockets, (nfds_t)count, (int)ceil(wait * 1000)) > 0)
            for (int i = 0; i < count; i++)
                if (sockets[i].revents)
                    return i;
    } while (!received_signal && seconds_now() < end);
    return -1;
}

void process_dismiss(struct process *process)
{
    if (!process->id)
        return;
    kill(-process->id, SIGKILL);
    close(process->socket);
    process->id = 0;
}

/* Returns its wait status. One that is stuck inside the driver is not waited for long. */
static int reap(struct process *process)
{
    int status = 0;
    pid_t id = process->id;
    process_dismiss(process);
    for (int i = 0; i < 200 && waitpid(id, &status, WNOHANG) == 0; i++)
        usleep(5000);
    return status;
}

void process_kill(struct process *process)
{
    if (process->id)
        reap(process);
}

clgemm_status process_receive(struct process *process, struct reply *reply)
{
    if (!process->id)
        return clg_fail(CLGEMM_DRIVER_ERROR, "cannot start a process: %s", strerror(errno));
    if (recv(process->socket, reply, sizeof *reply, MSG_WAITALL) != sizeof *reply) {
        int status = reap(process);
        process->fatal_signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
        return clg_fail(CLGEMM_DRIVER_ERROR, "the driver crashed (%s)",
                        WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "it called exit");
    }
    if (reply->status == CLGEMM_DRIVER_ERROR)
        process_kill(process);
    return reply->status ? clg_fail(reply->status, "%s", reply->message) : CLGEMM_SUCCESS;
}

clgemm_status process_ask(struct process *process, const struct request *request,
                          struct reply *reply, double seconds)
{
    process_send(process, request);
    if (process_await(&process, 1, seconds) == 0)
        return process_receive(process, reply);
    process_kill(process);
    return clg_fail(CLGEMM_DRIVER_ERROR, "the driver hung for %.3g seconds", seconds);
}

void process_pause(const struct process *process, bool paused)
{
    if (process->id)
        kill(-process->id, paused ? SIGSTOP : SIGCONT);
}
