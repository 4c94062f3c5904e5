/* clgemm-blas-worker: compiles the drop-in BLAS's kernels into the caches, outside the program.
 *
 * This process never starts a driver; its children, the builders, do. A builder that has compiled
 * anything ends, and a fresh one tries the same shape. So a shape is ready only once it has run
 * from the caches alone, as it will in the program. A request stays on the socket until it is
 * answered. */
#include "worker.h"

#include <err.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum { IDLE_MILLISECONDS = 10000, FOREVER = -1, NICENESS = 10 };

/* One for the source, one for what the driver makes of its binary, and one that compiles nothing.
 */
enum { MOST_ATTEMPTS = 3 };

/* Of the first request on the socket. Builders share it. */
static struct progress {
    int attempts;
    bool is_rehearsing;
} * progress;

/* Requests outlast the program, so that a short one finds its kernels when it runs again. */
static bool peek(struct shape *shape, int milliseconds)
{
    if (poll(&(struct pollfd){STDIN_FILENO, POLLIN, 0}, 1, milliseconds) <= 0)
        return false;
    ssize_t size = recv(STDIN_FILENO, shape, sizeof *shape, MSG_PEEK);
    if (size < 0) /* once, if the program ended with replies unread */
        size = recv(STDIN_FILENO, shape, sizeof *shape, MSG_PEEK);
    return size == sizeof *shape;
}

static void answer(enum verdict verdict, const char *reason)
{
    struct reply reply = {.verdict = verdict};
    snprintf(reply.reason, sizeof reply.reason, "%.*s", (int)strcspn(reason, "\n"), reason);
    peek(&reply.shape, 0);
    recv(STDIN_FILENO, &reply.shape, sizeof reply.shape, 0);
    send(STDIN_FILENO, &reply, sizeof reply, MSG_NOSIGNAL);
    *progress = (struct progress){0};
}

/* Ends when it is idle too, and so gives back the device's memory. */
static void build(void)
{
    struct device device;
    const char *failure = device_start(&device);
    if (failure) {
        answer(UNSHARED, failure);
        return;
    }
    enum compiling compiling = COMPILED_NOTHING;
    for (struct shape shape; !compiling && peek(&shape, IDLE_MILLISECONDS);) {
        *progress = (struct progress){progress->attempts + 1, true};
        failure = rehearse(&compiling, &device, &shape);
        progress->is_rehearsing = false;
        if (failure)
            answer(REFUSED, failure);
        else if (!compiling)
            answer(READY, "");
        else if (compiling == COMPILED_SOURCE && progress->attempts > 1)
            answer(UNSHARED,
                   "compiled kernels are not kept; set CLGEMM_CACHE to a writable folder");
        else if (progress->attempts == MOST_ATTEMPTS)
            answer(UNSHARED, "the driver compiles at each launch; turn its own cache on");
    }
}

static void prepare_process(void)
{
    /* The program records what it runs. */
    unsetenv("CLGEMM_RECORD");
    /* PoCL looks for its linker on the PATH. */
    char *path;
    if (getenv("PATH") && asprintf(&path, "%s:/usr/bin:/bin", getenv("PATH")) >= 0) {
        setenv("PATH", path, 1);
        free(path);
    }
    setenv("PATH", "/usr/bin:/bin", 0);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    /* The host's BLAS works meanwhile, unless the program waits for us. */
    if (!settings()->has_min_flop)
        setpriority(PRIO_PROCESS, 0, getpriority(PRIO_PROCESS, 0) + NICENESS);
}

int main(void)
{
    int type;
    if (getsockopt(STDIN_FILENO, SOL_SOCKET, SO_TYPE, &type, &(socklen_t){sizeof type}) != 0)
        errx(EXIT_FAILURE, "this program is for libclgemm_blas to start");
    prepare_process();
    progress =
        mmap(NULL, sizeof *progress, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (progress == MAP_FAILED)
        return EXIT_FAILURE;
    for (struct shape shape; peek(&shape, FOREVER);) {
        pid_t builder = fork();
        if (builder == 0) {
            build();
            _exit(EXIT_SUCCESS);
        }
        int status;
        if (builder < 0 || waitpid(builder, &status, 0) < 0)
            return EXIT_FAILURE;
        if (status && !progress->is_rehearsing)
            return EXIT_FAILURE;
        if (status)
            answer(REFUSED, "the driver crashed in " WORKER_NAME);
    }
    return EXIT_SUCCESS;
}
