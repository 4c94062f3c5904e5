#include "stand.h"

#include "tooling.h"

#include <math.h>

enum { ROUNDS = 3 };
#define HICCUP_SECONDS 3.0 /* that a busy machine may stall for */
#define SLOWEST_FACTOR 20  /* times what is expected: a hang, or as good as one */
#define HOPELESS 3.0       /* times the best, in one launch */
#define LAUNCH_JITTER 500  /* microseconds */
#define HOST_BOUND 60      /* microseconds, below which a GPU may be waiting for the host */

static clgemm_status ask(struct stand *stand, enum verb verb, struct reply *reply, double seconds)
{
    stand->request.verb = verb;
    return process_ask(&stand->worker, &stand->request, reply,
                       fmin(seconds, stand->end - seconds_now()));
}

clgemm_status stand_open(struct stand *stand, double patience)
{
    struct reply reply;
    *stand = (struct stand){.patience = patience, .end = INFINITY};
    CLG_TRY(ask(stand, DESCRIBE, &reply, fmax(patience, 60)));
    stand->device = reply.device;
    stand->forced = reply.forced;
    return CLGEMM_SUCCESS;
}

clgemm_status stand_read_databases(struct databases *databases, const struct stand *stand)
{
    CLG_TRY(clg_database_load(&databases->user, &stand->device));
    return clg_database_load_shipped(&databases->shipped, &databases->architecture, &stand->device);
}

clgemm_status stand_load(struct stand *stand, const struct problem *problem)
{
    struct reply reply;
    stand->request.problem = *problem;
    stand->request.choice.family = NULL;
    CLG_TRY(ask(stand, PREPARE, &reply, fmax(stand->patience, 60)));
    stand->sets = reply.sets;
    return CLGEMM_SUCCESS;
}

static clgemm_status mount(struct stand *stand, const struct choice *choice)
{
    struct reply reply;
    if (!stand->worker.id)
        CLG_TRY(stand_load(stand, &stand->request.problem));
    if (clg_choice_equal(choice, &stand->request.choice))
        return CLGEMM_SUCCESS;
    stand->request.choice = *choice;
    clgemm_status status = ask(stand, PLAN, &reply, stand->patience);
    stand->request.choice.family = status ? NULL : choice->family;
    return status;
}

clgemm_status stand_time(double *microseconds, struct stand *stand, const struct choice *choice,
                         int launches, double expected)
{
    struct reply reply;
    CLG_TRY(mount(stand, choice));
    stand->request.launches = launches;
    if (stand->builders)
        builders_settle(stand->builders, stand->end);
    /* Beside a compiler on its core's other thread, a launch takes the host half as long again. */
    bool needs_quiet = stand->builders && expected < HOST_BOUND;
    if (needs_quiet)
        builders_pause(stand->builders, true);
    clgemm_status status =
        ask(stand, TIME, &reply, HICCUP_SECONDS + SLOWEST_FACTOR * launches * expected * 1e-6);
    if (needs_quiet)
        builders_pause(stand->builders, false);
    CLG_TRY(status);
    *microseconds = reply.microseconds;
    return CLGEMM_SUCCESS;
}

clgemm_status stand_verify(struct stand *stand, const struct choice *choice)
{
    struct reply reply;
    CLG_TRY(mount(stand, choice));
    clgemm_status status = ask(stand, VERIFY, &reply, stand->patience);
    if (status) /* it may have written over the inputs too */
        process_kill(&stand->worker);
    return status;
}

/* A CPU shares its cores with the rest of the system, so it needs longer to settle. */
double burst_seconds(const struct device *device)
{
    return device->is_cpu ? 0.02 : 0.002;
}

clgemm_status stand_measure(double *microseconds, struct stand *stand, const struct choice *choice,
                            double best, double estimate)
{
    double burst = burst_seconds(&stand->device), one, times[ROUNDS];
    /* With nothing to compare to, the estimate may be far too low. */
    CLG_TRY(stand_time(&one, stand, choice, 1, isfinite(best) ? best : 10 * estimate + 1e5));
    if (one > HOPELESS * best + LAUNCH_JITTER)
        CLG_TRY(stand_time(&one, stand, choice, 1, one));
    *microseconds = one;
    if (one > HOPELESS * best + LAUNCH_JITTER)
        return CLGEMM_SUCCESS;
    /* A lone launch of a short kernel is mostly overhead, and would make the bursts too short. */
    one = fmin(one, fmax(fmax(best, estimate), one - LAUNCH_JITTER));
    /* The first launch with each set of buffers may prepare for it. */
    if (one * stand->sets < burst * 1e6)
        CLG_TRY(stand_time(&one, stand, choice, stand->sets, one));
    int rounds = 0;
    do {
        double expected = rounds ? times[0] : one;
        CLG_TRY(stand_time(&times[rounds], stand, choice, launches_in(burst, expected), expected));
    } while (times[rounds++] < CLEARLY_SLOWER * best && rounds < ROUNDS);
    *microseconds = median(times, rounds);
    return CLGEMM_SUCCESS;
}
