/* Knows which shapes have their kernels, and asks the worker for the others. A compiler takes
 * seconds, and PoCL's aborts its process if a linker is missing, interrupted or reaped by another.
 */
#include "worker.h"

#include <errno.h>
#include <math.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

enum { KNOWN_SHAPES = 1024, MOST_PENDING = 32, CORNERS = 8, FOREVER = -1 };

/* A factorisation has another shape at each call, but few kernels. An idle worker says at once that
 * they will do, which is worth a small part of the time that a fast host would take. */
#define FLOP_PER_MILLISECOND_OF_WAITING 1e9
#define MOST_MILLISECONDS_OF_WAITING 10

/* The newest replace the oldest. */
static struct known {
    struct shape shape;
    enum verdict verdict;
} known[KNOWN_SHAPES];
static size_t asked, answered;

static enum { UNSTARTED, RUNNING, LOST } state;
static int worker = -1;
static struct stat worker_facts;

/* A daemon closes descriptors that it never opened, and the number may then be another file's. */
static bool is_connected(void)
{
    struct stat facts;
    return fstat(worker, &facts) == 0 && facts.st_dev == worker_facts.st_dev &&
           facts.st_ino == worker_facts.st_ino;
}

void forget_worker(void)
{
    if (state == RUNNING && is_connected())
        close(worker);
    state = LOST;
}

static bool may_compile_here(void)
{
    return settings()->min_flop == 0;
}

static void lose_worker(const char *subject, const char *reason)
{
    warn_line("%s: %s: %s",
              may_compile_here() ? "compiling within the program"
                                 : "leaving new shapes to the host",
              subject, reason);
    forget_worker();
}

static void connect_to_worker(void)
{
    if (state == RUNNING && !is_connected()) {
        state = UNSTARTED;
        for (; answered < asked; answered++)
            known[answered % KNOWN_SHAPES] = (struct known){0};
    }
    if (state != UNSTARTED)
        return;
    if ((worker = spawn_worker()) >= 0 && fstat(worker, &worker_facts) == 0)
        state = RUNNING;
    else
        lose_worker(worker_path(), strerror(errno));
}

/* Whether a reply came within that time. */
static bool receive(int milliseconds)
{
    if (state != RUNNING || answered == asked)
        return false;
    int ready;
    while ((ready = poll(&(struct pollfd){worker, POLLIN, 0}, 1, milliseconds)) < 0 &&
           errno == EINTR && milliseconds == FOREVER)
        continue;
    if (ready <= 0)
        return false;
    struct reply reply;
    if (recv(worker, &reply, sizeof reply, MSG_DONTWAIT) != sizeof reply) {
        lose_worker(worker_path(), "it has ended");
        return false;
    }
    known[answered++ % KNOWN_SHAPES].verdict = reply.verdict;
    if (reply.verdict == UNSHARED)
        lose_worker(WORKER_NAME, reply.reason);
    else if (reply.verdict == REFUSED)
        log_line("leaving %d x %d x %d to the host: %s", reply.shape.m, reply.shape.n,
                 reply.shape.k, reply.reason);
    return true;
}

/* NULL if the shape is new, and the worker takes no more. */
static const struct known *find_or_ask(const struct shape *shape, bool waits)
{
    for (size_t age = 1; age <= asked && age <= KNOWN_SHAPES; age++)
        if (memcmp(&known[(asked - age) % KNOWN_SHAPES].shape, shape, sizeof *shape) == 0)
            return &known[(asked - age) % KNOWN_SHAPES];
    while (waits && asked - answered == MOST_PENDING && receive(FOREVER))
        continue;
    if (state != RUNNING || asked - answered == MOST_PENDING)
        return NULL;
    if (send(worker, shape, sizeof *shape, MSG_NOSIGNAL | MSG_DONTWAIT) != sizeof *shape) {
        lose_worker(worker_path(), "it has ended");
        return NULL;
    }
    struct known *entry = &known[asked++ % KNOWN_SHAPES];
    *entry = (struct known){*shape, PENDING};
    return entry;
}

/* Only the last piece along each axis differs from the first. */
static struct shape shape_at(const struct pieces *pieces, int corner)
{
    const struct extent counts = pieces->counts;
    size_t n = corner & 1 ? counts.n - 1 : 0, m = corner & 2 ? counts.m - 1 : 0,
           k = corner & 4 ? counts.k - 1 : 0;
    const struct call piece = piece_at(pieces, (k * counts.m + m) * counts.n + n);
    return shape_of(&piece, pieces->is_in_place);
}

/* The worst of the corners'. */
static enum verdict verdict_on(const struct pieces *pieces, bool waits)
{
    enum verdict worst = READY;
    for (int corner = 0; corner < (pieces->count > 1 ? CORNERS : 1); corner++) {
        const struct shape shape = shape_at(pieces, corner);
        const struct known *entry = find_or_ask(&shape, waits);
        if (entry && entry->verdict == REFUSED)
            return REFUSED;
        if (!entry || entry->verdict != READY)
            worst = PENDING;
    }
    return worst;
}

bool has_kernels(const struct pieces *pieces, bool waits)
{
    const struct call *call = pieces->call;
    connect_to_worker();
    while (receive(0))
        continue;
    int patience = 0;
    if (waits)
        patience = FOREVER;
    else if (answered && answered == asked)
        patience = (int)fmin((double)flop_of(call) / FLOP_PER_MILLISECOND_OF_WAITING,
                             MOST_MILLISECONDS_OF_WAITING);
    enum verdict verdict;
    while ((verdict = verdict_on(pieces, waits)) == PENDING && receive(patience))
        continue;
    if (verdict == PENDING && state == RUNNING)
        log_line("%c%s %d x %d x %d: the host serves it until its kernel is ready", call->letter,
                 routines[call->routine].name, call->m, call->n, call->k);
    return verdict == READY || (verdict == PENDING && state == LOST && may_compile_here());
}
