/* Times the plan that a user gets today, then starting points in the order of their estimates,
 * then neighbours of the fastest. Last, the best few are timed again in alternation. */
#include "search.h"

#include "builds.h"
#include "candidates.h"
#include "context.h"
#include "harness/timing.h"
#include "harness/trial.h"
#include "plan/plan.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_IN_A_BATCH = 32, ROUNDS = 3, FINALISTS = 4, FINAL_ROUNDS = 5 };
#define SEED_SHARE 0.45     /* of the time */
#define CLEARLY_SLOWER 1.15 /* one burst is enough to drop such a candidate */
#define MEASURABLY_FASTER 0.99
#define COMPILE_SECONDS 1.0 /* roughly, on any driver */
#define BATCH_GRACE_SECONDS 0.3

struct search {
    const struct search_request *request;
    clgemm_context *context;
    struct outcome *outcome;
    struct trial trial;
    struct candidates candidates;
    double burst_seconds;
};

/* A wrong candidate drops out. Only a failure of the device ends the search. */
static clgemm_status verify(struct search *search, struct candidate *candidate, clgemm_plan *plan)
{
    clgemm_status status =
        candidate->verified ? CLGEMM_SUCCESS : trial_verify(&search->trial, plan);
    candidate->verified = status == CLGEMM_SUCCESS;
    if (status != CLGEMM_INVALID)
        return status;
    complain("%s: rejecting %s: %s", plan->problem_text, plan->kernel_text, clgemm_error_message());
    candidate->microseconds = INFINITY;
    search->outcome->rejected++;
    return CLGEMM_SUCCESS;
}

static clgemm_status time_burst(double *microseconds, struct search *search, clgemm_plan *plan,
                                double expected)
{
    return trial_time(microseconds, &search->trial, plan,
                      launches_in(search->burst_seconds, expected));
}

static clgemm_status try_plan(struct search *search, struct candidate *candidate, clgemm_plan *plan)
{
    double best = search->outcome->after, first, times[ROUNDS];
    int rounds = 0;
    search->outcome->tried++;
    /* A first launch may compile, and the first with each set of buffers may prepare for it. */
    CLG_TRY(trial_time(&first, &search->trial, plan, 1));
    if (first * search->trial.sets < search->burst_seconds * 1e6)
        CLG_TRY(trial_time(&first, &search->trial, plan, search->trial.sets));
    do {
        CLG_TRY(time_burst(&times[rounds], search, plan, fmin(rounds ? times[0] : best, first)));
    } while (times[rounds++] < CLEARLY_SLOWER * best && rounds < ROUNDS);
    candidate->microseconds = median(times, rounds);
    if (candidate->microseconds < best)
        CLG_TRY(verify(search, candidate, plan));
    search->outcome->after = fmin(best, candidate->microseconds);
    clg_log("%.2f us (estimated %.2f): %s", candidate->microseconds, candidate->estimate,
            plan->kernel_text);
    return CLGEMM_SUCCESS;
}

static clgemm_status try_current(struct search *search, struct candidate **current)
{
    clgemm_plan *plan;
    CLG_TRY(clg_plan_create(&plan, search->context, &search->request->job->problem));
    *current = candidates_add(&search->candidates, &plan->choice);
    (*current)->proposed = (*current)->tried = true;
    clgemm_status status = try_plan(search, *current, plan);
    search->outcome->before = (*current)->microseconds;
    clgemm_plan_destroy(plan);
    return status;
}

static void add_seeds(struct search *search)
{
    const struct search_request *request = search->request;
    struct candidates *candidates = &search->candidates;
    for (size_t i = 0; i < request->earlier_count; i++)
        if (request->earlier[i].choice.family)
            candidates_seed(candidates, request->earlier[i].choice);
    for (const struct family *const *family = clg_families; *family; family++)
        for (int i = 0; i < (*family)->preset_count; i++)
            candidates_seed(candidates, clg_choice_preset(*family, i));
}

/* NULL if it cannot be built, and the log says why. */
static clgemm_plan *plan_of(const struct search *search, const struct candidate *candidate)
{
    clgemm_plan *plan = NULL;
    if (clg_plan_with(&plan, search->context, &search->request->job->problem, &candidate->choice)) {
        char text[CLGEMM_MAX_TEXT];
        clg_choice_print(&candidate->choice, text);
        clg_log("%s: %s", text, clgemm_error_message());
    }
    return plan;
}

enum phase { SEEDS, NEIGHBOURS, NO_COMPILING };

static struct candidate *next_candidate(struct candidates *candidates, enum phase phase, int turn)
{
    if (phase == NO_COMPILING)
        return candidates_next_launch(candidates);
    struct candidate *next = phase == SEEDS ? candidates_next_seed(candidates) : NULL;
    next = next || turn % 2 ? next : candidates_next_launch(candidates);
    next = next ? next : candidates_next_neighbour(candidates);
    return next ? next : candidates_next_seed(candidates);
}

struct batch {
    struct candidate *candidates[MOST_IN_A_BATCH];
    int count;
};

/* Takes candidates until every builder has work. */
static struct batch order_batch(struct search *search, enum phase phase)
{
    const struct query *query = &search->candidates.query;
    struct batch batch = {0};
    for (bool room = true; room && batch.count < MOST_IN_A_BATCH;) {
        struct candidate *next =
            next_candidate(&search->candidates, phase, search->outcome->tried + batch.count);
        if (!next)
            break;
        next->tried = !clg_family_trusted(search->context, next->choice.family);
        if (next->tried)
            continue;
        batch.candidates[batch.count++] = next;
        room = builders_order(query->device, &query->contraction, &next->choice);
    }
    return batch;
}

static clgemm_status try_batch(struct search *search, const struct batch *batch)
{
    builders_await();
    /* What is compiled is worth a little overtime, which the later problems make up for. */
    double grace = search->context->device.is_cpu ? 0 : BATCH_GRACE_SECONDS;
    double end = fmax(search->request->deadline, seconds_now() + grace);
    clgemm_status status = CLGEMM_SUCCESS;
    for (int i = 0; i < batch->count && !status && seconds_now() < end; i++) {
        struct candidate *candidate = batch->candidates[i];
        clgemm_plan *plan = candidate->tried ? NULL : plan_of(search, candidate);
        candidate->tried = true;
        status = plan ? try_plan(search, candidate, plan) : CLGEMM_SUCCESS;
        if (status)
            clg_set_message("%s: %s", plan->kernel_text, clgemm_error_message());
        clgemm_plan_destroy(plan);
    }
    return status;
}

/* The first batch is compiled while the host prepares the reference. */
static clgemm_status begin(struct search *search, struct candidate **current)
{
    const struct search_request *request = search->request;
    struct query *query = &search->candidates.query;
    struct choice likely;
    clg_query_init(query, search->context, &request->job->problem, request->job->text);
    if (clg_lookup(&likely, &search->context->databases, query))
        builders_order(query->device, &query->contraction, &likely);
    add_seeds(search);
    struct batch batch = order_batch(search, SEEDS);
    clgemm_status status = trial_init(&search->trial, search->context, request->command->queue,
                                      &request->job->problem);
    builders_await();
    CLG_TRY(status);
    CLG_TRY(try_current(search, current));
    return try_batch(search, &batch);
}

static clgemm_status explore(struct search *search, double start)
{
    double seeds_end = start + SEED_SHARE * (search->request->deadline - start);
    for (;;) {
        double now = seconds_now(), best = search->outcome->after * 1e-6;
        double final_seconds =
            (FINALISTS + 1) * FINAL_ROUNDS * fmax(search->burst_seconds, isfinite(best) ? best : 0);
        double left = search->request->deadline - final_seconds - now;
        if (left < 0)
            return CLGEMM_SUCCESS;
        enum phase phase = left < COMPILE_SECONDS ? NO_COMPILING
                           : now < seeds_end      ? SEEDS
                                                  : NEIGHBOURS;
        search->request->report(search->request->job, search->outcome);
        struct batch batch = order_batch(search, phase);
        if (!batch.count)
            return CLGEMM_SUCCESS;
        CLG_TRY(try_batch(search, &batch));
    }
}

static clgemm_status alternate(struct search *search, struct candidate **finalists,
                               clgemm_plan **plans, int count)
{
    double times[FINALISTS + 1][FINAL_ROUNDS];
    for (int round = 0; round < FINAL_ROUNDS; round++)
        for (int turn = 0; turn < count; turn++) {
            int i = (turn + round) % count;
            if (plans[i])
                CLG_TRY(time_burst(&times[i][round], search, plans[i], finalists[i]->microseconds));
        }
    for (int i = 0; i < count; i++)
        finalists[i]->microseconds = plans[i] ? median(times[i], FINAL_ROUNDS) : INFINITY;
    return CLGEMM_SUCCESS;
}

static clgemm_status crown(struct search *search, struct candidate **finalists, clgemm_plan **plans,
                           int count, const struct candidate *current)
{
    for (;;) {
        int winner = -1;
        double lowest = INFINITY;
        for (int i = 0; i < count; i++) {
            double time = finalists[i]->microseconds;
            time *= finalists[i] == current ? MEASURABLY_FASTER : 1;
            winner = time < lowest ? i : winner;
            lowest = fmin(lowest, time);
        }
        if (winner < 0)
            return clg_fail(CLGEMM_UNSUPPORTED, "no kernel gave the right result");
        CLG_TRY(verify(search, finalists[winner], plans[winner]));
        if (finalists[winner]->verified) {
            search->outcome->choice = finalists[winner]->choice;
            search->outcome->before = current->microseconds;
            search->outcome->after = finalists[winner]->microseconds;
            return CLGEMM_SUCCESS;
        }
    }
}

static clgemm_status decide(struct search *search, struct candidate *current)
{
    struct candidate *finalists[FINALISTS + 1];
    clgemm_plan *plans[FINALISTS + 1];
    int count = candidates_fastest(&search->candidates, finalists, FINALISTS);
    while (count &&
           finalists[count - 1]->microseconds > CLEARLY_SLOWER * finalists[0]->microseconds)
        count--;
    bool has_current = false;
    for (int i = 0; i < count; i++)
        has_current |= finalists[i] == current;
    if (!has_current && isfinite(current->microseconds))
        finalists[count++] = current;
    for (int i = 0; i < count; i++)
        plans[i] = plan_of(search, finalists[i]);
    clgemm_status status = count > 1 ? alternate(search, finalists, plans, count) : CLGEMM_SUCCESS;
    if (!status)
        status = crown(search, finalists, plans, count, current);
    for (int i = 0; i < count; i++)
        clgemm_plan_destroy(plans[i]);
    return status;
}

static clgemm_status run(struct search *search)
{
    double start = seconds_now();
    struct candidate *current;
    CLG_TRY(begin(search, &current));
    CLG_TRY(explore(search, start));
    return decide(search, current);
}

clgemm_status search(struct outcome *outcome, const struct search_request *request)
{
    struct search *search = calloc(1, sizeof *search);
    if (!search)
        return clg_out_of_memory();
    *outcome = (struct outcome){.before = INFINITY, .after = INFINITY};
    search->request = request;
    search->context = request->command->context;
    search->outcome = outcome;
    /* A CPU shares its cores with the rest of the system, so it needs longer to settle. */
    search->burst_seconds = search->context->device.is_cpu ? 0.02 : 0.002;
    clgemm_status status = run(search);
    trial_free(&search->trial);
    free(search);
    return status;
}
