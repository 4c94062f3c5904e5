#include "runner.h"

#include "tooling.h"

#include <math.h>

enum { ROUNDS = 3 };
#define STALL_SECONDS 3.0 /* that a busy machine may stall for */
#define SLOWEST_FACTOR 20 /* times what is expected: a hang, or as good as one */
#define HOPELESS 3.0      /* times the best, in one launch */
#define LAUNCH_JITTER 500 /* microseconds */
#define HOST_BOUND 60     /* microseconds, below which a GPU may be waiting for the host */

static clgemm_status ask(struct runner *runner, enum request_kind kind, struct reply *reply,
                         double seconds)
{
    runner->request.kind = kind;
    return process_ask(&runner->worker, &runner->request, reply,
                       fmin(seconds, runner->end - seconds_now()));
}

clgemm_status runner_open(struct runner *runner, double timeout)
{
    struct reply reply;
    *runner = (struct runner){.timeout = timeout, .end = INFINITY};
    CLG_TRY(ask(runner, DESCRIBE, &reply, fmax(timeout, 60)));
    runner->device = reply.device;
    runner->forced = reply.forced;
    return CLGEMM_SUCCESS;
}

clgemm_status runner_read_databases(struct databases *databases, const struct runner *runner)
{
    CLG_TRY(clg_database_load(&databases->user, &runner->device));
    return clg_database_load_shipped(&databases->shipped, &databases->architecture,
                                     &runner->device);
}

clgemm_status runner_load(struct runner *runner, const struct problem *problem)
{
    struct reply reply;
    runner->request.problem = *problem;
    runner->request.choice.solver = NULL;
    CLG_TRY(ask(runner, PREPARE, &reply, fmax(runner->timeout, 60)));
    runner->sets = reply.sets;
    return CLGEMM_SUCCESS;
}

bool runner_distrusts(struct runner *runner, const struct choice *choice)
{
    struct reply reply;
    runner->request.choice = *choice;
    clgemm_status status = ask(runner, PROBE, &reply, runner->timeout);
    runner->request.choice.solver = NULL;
    return status == CLGEMM_UNSUPPORTED;
}

clgemm_status runner_probe(struct runner *runner, const struct solver *solver, clgemm_type type)
{
    struct reply reply;
    runner->request.choice.solver = solver;
    runner->request.probe_type = type;
    clgemm_status status = ask(runner, PROBE_TYPE, &reply, runner->timeout);
    runner->request.choice.solver = NULL;
    return status;
}

clgemm_status runner_plan(struct runner *runner, const struct choice *choice)
{
    struct reply reply;
    if (!runner->worker.child.id)
        CLG_TRY(runner_load(runner, &runner->request.problem));
    if (clg_choice_equal(choice, &runner->request.choice))
        return CLGEMM_SUCCESS;
    runner->request.choice = *choice;
    clgemm_status status = ask(runner, PLAN, &reply, runner->timeout);
    runner->request.choice.solver = status ? NULL : choice->solver;
    return status;
}

clgemm_status runner_time(double *microseconds, struct runner *runner, const struct choice *choice,
                          int launches, double expected)
{
    struct reply reply;
    CLG_TRY(runner_plan(runner, choice));
    runner->request.launches = launches;
    if (runner->builders)
        builders_await_contexts(runner->builders, runner->end);
    /* Beside a compiler on its core's other thread, a launch takes the host half as long again. */
    bool needs_quiet = runner->builders && expected < HOST_BOUND;
    if (needs_quiet)
        builders_pause(runner->builders, true);
    clgemm_status status =
        ask(runner, TIME, &reply, STALL_SECONDS + SLOWEST_FACTOR * launches * expected * 1e-6);
    if (needs_quiet)
        builders_pause(runner->builders, false);
    CLG_TRY(status);
    *microseconds = reply.microseconds;
    return CLGEMM_SUCCESS;
}

clgemm_status runner_verify(struct runner *runner, const struct choice *choice)
{
    struct reply reply;
    CLG_TRY(runner_plan(runner, choice));
    clgemm_status status = ask(runner, VERIFY, &reply, runner->timeout);
    if (status) /* it may have written over the inputs too */
        process_kill(&runner->worker);
    return status;
}

/* A CPU shares its cores with the rest of the system, so it needs longer to settle. */
double burst_seconds(const struct device *device)
{
    return device->is_cpu ? 0.02 : 0.002;
}

clgemm_status runner_measure(double *microseconds, struct runner *runner,
                             const struct choice *choice, double best, double estimate)
{
    double burst = burst_seconds(&runner->device), one, times[ROUNDS];
    /* With nothing to compare to, the estimate may be far too low. */
    CLG_TRY(runner_time(&one, runner, choice, 1, isfinite(best) ? best : 10 * estimate + 1e5));
    if (one > HOPELESS * best + LAUNCH_JITTER)
        CLG_TRY(runner_time(&one, runner, choice, 1, one));
    *microseconds = one;
    if (one > HOPELESS * best + LAUNCH_JITTER)
        return CLGEMM_SUCCESS;
    /* A lone launch of a short kernel is mostly overhead, and would make the bursts too short. */
    one = fmin(one, fmax(fmax(best, estimate), one - LAUNCH_JITTER));
    /* The first launch with each set of buffers may prepare for it. */
    if (one * runner->sets < burst * 1e6)
        CLG_TRY(runner_time(&one, runner, choice, runner->sets, one));
    int rounds = 0;
    do {
        double expected = rounds ? times[0] : one;
        CLG_TRY(
            runner_time(&times[rounds], runner, choice, launches_in(burst, expected), expected));
    } while (times[rounds++] < CLEARLY_SLOWER * best && rounds < ROUNDS);
    *microseconds = median(times, rounds);
    return CLGEMM_SUCCESS;
}
