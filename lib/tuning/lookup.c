#include "tuning/lookup.h"

#include "solvers/weights.h"
#include "tuning/sharing.h"
#include "tuning/sweep.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A measured neighbour is worth more than the estimate's own favourite, and less the further off.
 */
enum { NEIGHBOURS = 4 };
#define PRESET_PENALTY 1.15
#define GENERAL_PRESET_PENALTY 1.08 /* where shapes share kernels */
#define FITTED_PENALTY 1.03         /* the most for any, where the costs are fitted */
#define AS_GOOD_AS_TUNED 0.9F

void clg_adopt_costs(struct device *device, const struct databases *databases)
{
    device->costs = databases->user.costs.exist          ? databases->user.costs
                    : databases->application.costs.exist ? databases->application.costs
                                                         : databases->shipped.costs;
}

void clg_query_ask(struct query *query, const struct device *device, const struct problem *problem)
{
    query->device = device;
    clg_task_init(&query->task, device, problem);
    struct problem plain = *problem;
    clg_drop_expressions(&plain);
    clg_problem_print(&plain, query->tuned_as[0]);
    clg_drop_epilogue(&plain);
    clg_problem_print(&plain, query->tuned_as[1]);
    *query->tuned_as[2] = '\0';
    if (clg_has_constant_b(problem) && clg_as_plain_b(&plain, &query->task.contraction))
        clg_problem_print(&plain, query->tuned_as[2]);
}

/* What has failed for the parent is not tried for the child, and what is forced is not forced. */
static const char *solve_child(struct schedule *schedule, const struct problem *problem)
{
    struct query query = *(const struct query *)schedule->planner;
    struct choice choice;
    query.filter.solver = NULL;
    clg_query_ask(&query, query.device, problem);
    if (!clg_recall_child(&choice, query.children, problem)) {
        if (!clg_lookup(&choice, &query))
            return "no family serves its child problem";
        clg_remember_child(query.children, problem, &choice);
    }
    return clg_solve(schedule, &query.task, &choice);
}

static const char *solve(struct schedule *schedule, const struct query *query,
                         const struct choice *choice)
{
    const char *refusal = clg_solve(schedule, &query->task, choice);
    return refusal ? refusal : clg_finish_schedule(schedule);
}

const char *clg_estimate(struct schedule *schedule, const struct query *query,
                         const struct choice *choice)
{
    *schedule =
        (struct schedule){.device = query->device, .solve_child = solve_child, .planner = query};
    return solve(schedule, query, choice);
}

clgemm_status clg_describe(struct schedule *schedule, const struct query *query,
                           const struct choice *choice)
{
    const char *refusal = clg_estimate(schedule, query, choice);
    if (refusal)
        return clg_fail(CLGEMM_UNSUPPORTED, "%s declines: %s", choice->solver->name, refusal);
    CLG_TRY(clg_restart_described(schedule));
    solve(schedule, query, choice);
    return CLGEMM_SUCCESS;
}

static double estimate(const struct choice *choice, const struct query *query)
{
    struct schedule schedule;
    if (clg_is_rejected(choice, query) || clg_estimate(&schedule, query, choice))
        return INFINITY;
    return schedule.microseconds;
}

/* A problem may have an entry for each solver. */
static bool find_exact(struct choice *choice, const struct database *database,
                       const struct query *query, const char *problem)
{
    double best = INFINITY;
    uint32_t hash = clg_text_hash(problem);
    for (size_t i = 0; i < database->count; i++) {
        if (database->keys[i].hash != hash)
            continue;
        const struct entry *entry = &database->entries[i];
        struct choice stored = entry->choice;
        if (strcmp(entry->problem, problem) != 0 || entry->microseconds >= best ||
            !clg_choice_restrict(&stored, &query->filter))
            continue;
        if (isinf(estimate(&stored, query))) {
            clg_log("%s: skipping its %s entry, which cannot run here", query->problem,
                    stored.solver->name);
            continue;
        }
        best = entry->microseconds;
        *choice = stored;
    }
    return isfinite(best);
}

int clg_nearest(struct neighbour *nearest, int wanted, const struct database *database,
                const struct query *query)
{
    const struct traits traits = traits_of(&query->task.contraction);
    float farthest = INFINITY;
    int count = 0;
    for (size_t i = 0; i < database->count; i++) {
        float distance = distance_between(&database->keys[i].traits, &traits);
        const struct choice *choice = &database->entries[i].choice;
        if (distance >= farthest ||
            (query->filter.solver && query->filter.solver != choice->solver))
            continue;
        count += count < wanted;
        int place = count - 1;
        for (; place && nearest[place - 1].distance > distance; place--)
            nearest[place] = nearest[place - 1];
        nearest[place] = (struct neighbour){choice, distance};
        farthest = count < wanted ? INFINITY : nearest[count - 1].distance;
    }
    return count;
}

struct best {
    struct choice choice;
    double score;
    const char *source;
    unsigned needless; /* the packings, for the solver whose presets are under way */
    bool is_near;      /* a neighbour is so close that only general presets are worth estimating */
};

/* Such a kernel is for the tuner to try, or for a user who asks for its parameters. */
static bool may_not_build(const struct choice *choice, const struct query *query)
{
    struct schedule schedule;
    for (int i = FIRST_OWN_PARAMETER; query->filter.solver && i < CLG_MAX_PARAMETERS; i++)
        if (choice->solver->parameters[i].name && query->filter.values[i] != ANY_VALUE)
            return false;
    return clg_estimate(&schedule, query, choice) || schedule.may_not_build;
}

/* Returns whether the choice can run. */
static bool consider(struct best *best, struct choice choice, const struct query *query,
                     double penalty, const char *source, bool counts_compiling)
{
    if (has_fitted_costs(query->device))
        penalty = fmin(penalty, FITTED_PENALTY);
    struct fit fitted = {choice, .cutoff = best->score / penalty,
                         .counts_compiling = counts_compiling};
    double score = clg_sweep(&fitted, query, &best->needless) * penalty;
    if (score < best->score && may_not_build(&fitted.choice, query))
        return false;
    if (score < best->score) {
        best->choice = fitted.choice;
        best->score = score;
        best->source = source;
    }
    return isfinite(score);
}

static void consider_neighbours(struct best *best, const struct database *database,
                                const struct query *query, const char *source,
                                bool counts_compiling)
{
    struct neighbour nearest[NEIGHBOURS];
    int count = clg_nearest(nearest, NEIGHBOURS, database, query);
    for (int i = 0; i < count; i++) {
        bool is_repeat = false;
        best->needless = 0;
        for (int j = 0; j < i; j++)
            is_repeat |= clg_choice_equal(nearest[i].choice, nearest[j].choice);
        if (!is_repeat &&
            consider(best, *nearest[i].choice, query, distance_penalty(&nearest[i], query->device),
                     source, counts_compiling))
            best->is_near |= nearest[i].distance < AS_GOOD_AS_TUNED;
    }
}

static void consider_presets(struct best *best, const struct query *query, bool shares)
{
    /* No preset is tried where a near neighbour has a kernel that costs nothing. */
    if (best->is_near &&
        (!shares || clg_compile_penalty(clg_generality(&best->choice, query->device, &query->task),
                                        &best->choice, query->device, &query->task) == 1))
        return;
    for (const struct solver *const *solver = clg_solvers; *solver; solver++)
        for (int i = 0; i < (*solver)->preset_count; i++) {
            const struct choice preset = clg_choice_preset(*solver, i);
            best->needless = i ? best->needless : 0;
            bool is_general = shares && (*solver)->presets[i].generality &&
                              clg_generality(&preset, query->device, &query->task);
            if (is_general || !best->is_near)
                consider(best, preset, query, is_general ? GENERAL_PRESET_PENALTY : PRESET_PENALTY,
                         "estimate", shares);
        }
}

static const struct solver *last_resort(const struct task *task)
{
    for (const struct solver *const *solver = clg_solvers; *solver; solver++)
        if ((*solver)->is_last_resort &&
            (*solver)->is_for_attention == task->contraction.is_attention)
            return *solver;
    abort();
}

/* A decoder's cache grows at each call, and no length may need another kernel. So it gets that of a
 * usual length, and only its launch is fitted. */
static const char *look_up_as_cache(struct choice *choice, const struct query *query)
{
    enum { MOST_QUERIES = 16, USUAL_KEYS = 4000 };
    const clgemm_attention *attention = &query->task.problem->attention;
    if (!query->task.contraction.is_attention || attention->queries > MOST_QUERIES ||
        attention->keys == USUAL_KEYS)
        return NULL;
    struct problem usual = *query->task.problem;
    struct query other = *query;
    usual.attention.keys = USUAL_KEYS;
    clg_query_ask(&other, query->device, &usual);
    const char *source = clg_lookup(choice, &other);
    return source && isfinite(clg_fit(choice, query)) ? source : NULL;
}

const char *clg_lookup(struct choice *choice, const struct query *query)
{
    static const struct databases none;
    const struct databases *databases = query->databases ? query->databases : &none;
    for (size_t i = 0; i < COUNT_OF(query->tuned_as) && *query->tuned_as[i]; i++) {
        if (find_exact(choice, &databases->user, query, query->tuned_as[i]))
            return "user";
        if (find_exact(choice, &databases->application, query, query->tuned_as[i]))
            return "application";
        if (find_exact(choice, &databases->shipped, query, query->tuned_as[i]))
            return "shipped";
    }
    const char *as_cache = look_up_as_cache(choice, query);
    if (as_cache)
        return as_cache;
    struct best best = {.score = INFINITY};
    /* Whoever tuned a kernel has compiled it already, and wants it. */
    consider_neighbours(&best, &databases->user, query, "nearest", false);
    consider_neighbours(&best, &databases->application, query, "nearest", false);
    bool shares = clg_prefers_shared(query->device, &query->task) && !best.is_near;
    bool is_near_own = best.is_near;
    consider_neighbours(&best, &databases->shipped, query, "nearest", shares);
    if (!best.source) {
        consider_neighbours(&best, &databases->architecture, query, "architecture", shares);
        best.is_near &= !query->device->is_cpu; /* another has other cores and instructions */
    }
    if (has_fitted_costs(query->device))
        best.is_near = is_near_own;
    consider_presets(&best, query, shares);
    const struct solver *last =
        query->filter.solver ? query->filter.solver : last_resort(&query->task);
    *choice = best.choice;
    if (!best.source)
        clg_set_message("%s declines: %s", last->name, clg_refusal_of(last, query));
    return best.source;
}

const char *clg_refusal_of(const struct solver *solver, const struct query *query)
{
    struct schedule schedule;
    struct choice example = clg_choice_preset(solver, solver->preset_count - 1);
    /* Where repacking was open to it, the lack of that is not the reason. */
    for (int i = PACK_A; i <= PACK_B; i++)
        example.values[i] = solver->parameters[i].name != NULL;
    clg_choice_restrict(&example, &query->filter);
    const char *refusal = clg_estimate(&schedule, query, &example);
    return refusal ? refusal : "it failed on this driver";
}
