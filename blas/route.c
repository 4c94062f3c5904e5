/* Decides which calls go to the process's one device, and lets them take turns at it. */
#include "call.h"

#include <errno.h>
#include <fenv.h>
#include <pthread.h>
#include <signal.h>

#ifdef __SSE__
#include <xmmintrin.h>
#endif

#define FLOP_PER_COPIED_BYTE 32 /* below this, the host is done before the copies are */

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct device device;
static enum { UNTRIED, WORKING, BROKEN } state;
static bool is_forked;

/* No driver survives a fork. */
static void note_fork(void)
{
    is_forked = true;
    forget_worker();
}

__attribute__((constructor)) static void watch_for_forks(void)
{
    pthread_atfork(NULL, NULL, note_fork);
}

/* On x86, fegetround() and fegetexcept() read only the x87's state, and intrinsics set only SSE's.
 */
static bool rounds_to_nearest(void)
{
#ifdef __SSE__
    if (_MM_GET_ROUNDING_MODE() != _MM_ROUND_NEAREST)
        return false;
#endif
    return fegetround() == FE_TONEAREST;
}

static bool traps_or_flushes_to_zero(void)
{
#if defined __SSE__
    enum { DENORMALS_ARE_ZERO = 1 << 6 };
    if ((_mm_getcsr() ^ _MM_MASK_MASK) & (_MM_MASK_MASK | _MM_FLUSH_ZERO_MASK | DENORMALS_ARE_ZERO))
        return true;
#elif defined __aarch64__
    enum { FLUSH_TO_ZERO = 1 << 24 };
    uint64_t control;
    __asm__ volatile("mrs %0, fpcr" : "=r"(control));
    if (control & FLUSH_TO_ZERO)
        return true;
#endif
    return fegetexcept() > 0;
}

/* BLAS forbids it, yet some programs rely on what their own BLAS then does. Blocks of one array, as
 * LAPACK passes them, interleave without sharing. */
static bool may_share_with_c(const struct call *call, int which)
{
    if (!is_read(call, which))
        return false;
    const struct matrix input = matrix_of(call, which), c = matrix_of(call, C);
    const uintptr_t input_at = (uintptr_t)input.start, c_at = (uintptr_t)c.start;
    if (input_at >= c_at + span_bytes(call, C) || c_at >= input_at + span_bytes(call, which))
        return false;
    const size_t size = element_bytes(call), pitch = c.ld * size;
    const size_t shift = (input_at % pitch + pitch - c_at % pitch) % pitch;
    return input.ld != c.ld || shift < c.rows * size || shift + input.rows * size > pitch;
}

/* Some drivers start threads with each queue. Those inherit this mask, and so take no signal that
 * is meant for the program's threads. */
static void start_device(void)
{
    static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS};
    sigset_t blocked, callers;
    sigfillset(&blocked);
    for (size_t i = 0; i < sizeof faults / sizeof *faults; i++)
        sigdelset(&blocked, faults[i]);
    pthread_sigmask(SIG_BLOCK, &blocked, &callers);
    const char *failure = device_start(&device);
    if (failure)
        warn_line("leaving every call to the host: %s", failure);
    state = failure ? BROKEN : WORKING;
    pthread_sigmask(SIG_SETMASK, &callers, NULL);
}

static bool is_worth_copying(const struct call *call)
{
    double elements = 0;
    for (int which = A; which < MATRICES; which++) {
        const struct matrix matrix = matrix_of(call, which);
        int trips = (which == C) + is_read(call, which);
        elements += trips * (double)matrix.rows * (double)matrix.columns;
    }
    return (double)flop_of(call) >= FLOP_PER_COPIED_BYTE * elements * (double)element_bytes(call);
}

/* Returns how many pieces are done. */
static size_t try_device(struct pieces *pieces, const struct host *host, const struct call *call)
{
    if (state == UNTRIED)
        start_device();
    bool insists = settings()->has_min_flop || !host->function;
    if (state != WORKING || !(insists || device.works_in_place || is_worth_copying(call)))
        return 0;
    *pieces = cut_into_pieces(&device, call);
    if (!pieces->count)
        return 0;
    /* A problem is recorded when it is planned. */
    return has_kernels(pieces, insists || settings()->records) ? run_on_device(&device, pieces) : 0;
}

/* Cost estimates and drivers raise floating-point flags, which NumPy would blame on the product. A
 * thread that was cancelled in here would keep the lock. */
static size_t take_turn(struct pieces *pieces, const struct host *host, const struct call *call)
{
    fenv_t callers_environment;
    int callers_errno = errno, cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    pthread_mutex_lock(&lock);
    fegetenv(&callers_environment);
    fesetenv(FE_DFL_ENV);
    size_t done = try_device(pieces, host, call);
    fesetenv(&callers_environment);
    pthread_mutex_unlock(&lock);
    pthread_setcancelstate(cancel_state, NULL);
    errno = callers_errno;
    return done;
}

bool offload(struct host *host, const struct call *call)
{
    if (is_forked || (host->function && flop_of(call) < settings()->min_flop) || !is_valid(call) ||
        does_nothing(call) || is_called_back())
        return false;
    /* Plain loops are too slow for anything but a result that would be wrong. */
    if (!rounds_to_nearest() || (host->function && traps_or_flushes_to_zero()))
        return false;
    if (host->function &&
        (may_share_with_c(call, A) || may_share_with_c(call, B) || !has_32_bit_integers(host)))
        return false;
    struct pieces pieces;
    size_t done = take_turn(&pieces, host, call);
    if (!done)
        return false;
    for (; done < pieces.count; done++) {
        const struct call piece = piece_at(&pieces, done);
        run_on_host(host, &piece);
    }
    return true;
}
