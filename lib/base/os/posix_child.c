#include "base/child.h"
#include "base/system.h"

#include <fcntl.h>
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

/* Elsewhere than on Linux, an orphan ends when it next uses its channel. */
static void leave_parent(void)
{
#ifdef __linux__
    prctl(PR_SET_PDEATHSIG, SIGKILL);
#endif
    setpgid(0, 0);
    signal(SIGINT, SIG_DFL);
    signal(SIGTERM, SIG_DFL);
    signal(SIGXFSZ, SIG_DFL);
    dup2(STDERR_FILENO, STDOUT_FILENO);
}

/* A group of its own keeps Ctrl-C away from it, and lets signals reach a driver's linker too. */
bool clg_child_start(struct child_process *child, child_main *serve, const char *argument)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) != 0)
        return false;
    for (int i = 0; i < 2; i++) {
        fcntl(ends[i], F_SETFD, FD_CLOEXEC);
        /* macOS's usual buffer is too small for what a paused child is sent. */
        setsockopt(ends[i], SOL_SOCKET, SO_SNDBUF, &(int){CLG_CHANNEL_BYTES}, sizeof(int));
        setsockopt(ends[i], SOL_SOCKET, SO_RCVBUF, &(int){CLG_CHANNEL_BYTES}, sizeof(int));
    }
    fflush(NULL);
    pid_t id = fork();
    if (id == 0) {
        leave_parent();
        close(ends[0]);
        serve(&(struct channel){ends[1], ends[1]}, argument);
        _exit(EXIT_SUCCESS);
    }
    close(ends[1]);
    if (id < 0) {
        close(ends[0]);
        return false;
    }
    setpgid(id, id);
    *child = (struct child_process){.id = id, .group = id, .channel = {ends[0], ends[0]}};
    return true;
}

void clg_child_enter(child_main *serve)
{
    (void)serve;
}

bool clg_channel_send(const struct channel *channel, const void *bytes, size_t size)
{
    return send((int)channel->out, bytes, size, MSG_NOSIGNAL) == (ssize_t)size;
}

bool clg_channel_receive(const struct channel *channel, void *bytes, size_t size)
{
    return recv((int)channel->in, bytes, size, MSG_WAITALL) == (ssize_t)size;
}

int clg_children_await(const struct child_process *const *children, int count, double seconds)
{
    struct pollfd sockets[CLG_MOST_AWAITED];
    for (int i = 0; i < count; i++)
        sockets[i] = (struct pollfd){.fd = (int)children[i]->channel.in, .events = POLLIN};
    if (poll(sockets, (nfds_t)count, (int)ceil(seconds * 1000)) > 0)
        for (int i = 0; i < count; i++)
            if (sockets[i].revents)
                return i;
    return -1;
}

void clg_child_pause(struct child_process *child, bool paused)
{
    kill(-(pid_t)child->group, paused ? SIGSTOP : SIGCONT);
    child->is_paused = paused;
}

void clg_child_end(struct child_process *child, struct child_ending *ending)
{
    pid_t id = (pid_t)child->id;
    kill(-(pid_t)child->group, SIGKILL);
    close((int)child->channel.in);
    *child = (struct child_process){0};
    if (!ending)
        return;
    int status = 0;
    for (int i = 0; i < 200 && waitpid(id, &status, WNOHANG) == 0; i++)
        clg_sleep(0.005);
    int number = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    ending->is_fault = number == SIGSEGV || number == SIGILL || number == SIGFPE;
    snprintf(ending->cause, sizeof ending->cause, "%s",
             number ? strsignal(number) : "it called exit");
}
