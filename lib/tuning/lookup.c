#include "tuning/lookup.h"

#include "solvers/weights.h"

#include <math.h>
#include <string.h>

/* A measured neighbour is worth more than the estimate's own favourite, and less the further off.
 */
enum { NEIGHBOURS = 4 };
#define PRESET_PENALTY 1.15
#define AS_GOOD_AS_TUNED 0.9F

/* The sweep of split_k ends after so many values in a row that are refused or clearly slower. */
enum { MOST_MISSES = 4 };
#define CLEAR_MISS 1.1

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
    query.filter.family = NULL;
    clg_query_ask(&query, query.device, problem);
    if (!clg_lookup(&choice, &query))
        return "no family serves its child problem";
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
        return clg_fail(CLGEMM_UNSUPPORTED, "%s declines: %s", choice->family->name, refusal);
    CLG_TRY(clg_restart_described(schedule));
    solve(schedule, query, choice);
    return CLGEMM_SUCCESS;
}

static bool is_rejected(const struct choice *choice, const struct query *query)
{
    for (int i = 0; i < query->rejected_count; i++) {
        struct choice restricted = *choice;
        if (clg_choice_restrict(&restricted, &query->rejected[i]) &&
            clg_choice_equal(&restricted, choice))
            return true;
    }
    return false;
}

static double estimate(const struct choice *choice, const struct query *query)
{
    struct schedule schedule;
    if (is_rejected(choice, query) || clg_estimate(&schedule, query, choice))
        return INFINITY;
    return schedule.microseconds;
}

static bool is_free(const struct choice *choice, const struct query *query, int parameter)
{
    return choice->family->parameters[parameter].role == SWEPT &&
           (!query->filter.family || query->filter.values[parameter] == ANY_VALUE);
}

struct fit {
    struct choice choice;
    double microseconds;
};

/* More slices cost more and more once the device is full, and soon the workspace or k runs out. */
static void sweep_slices(struct fit *best, struct choice trial, const struct query *query)
{
    const struct parameter *slices = &trial.family->parameters[SPLIT_K];
    bool sweeps = is_free(&trial, query, SPLIT_K);
    double least = INFINITY;
    for (int i = 0, misses = 0; i < (sweeps ? slices->count : 1) && misses < MOST_MISSES; i++) {
        struct schedule schedule;
        trial.values[SPLIT_K] = sweeps ? slices->values[i] : trial.values[SPLIT_K];
        const char *refusal = clg_estimate(&schedule, query, &trial);
        if (refusal == clg_needs_slices)
            continue;
        if (refusal && i == 0)
            return;
        misses = refusal || schedule.microseconds > CLEAR_MISS * least ? misses + 1 : 0;
        least = refusal ? least : fmin(least, schedule.microseconds);
        if (!refusal && schedule.microseconds < best->microseconds && !is_rejected(&trial, query))
            *best = (struct fit){trial, schedule.microseconds};
    }
}

double clg_fit(struct choice *choice, const struct query *query)
{
    if (!clg_choice_restrict(choice, &query->filter))
        return INFINITY;
    const struct parameter *parameters = choice->family->parameters;
    int combinations = 1;
    for (int i = SPLIT_K + 1; i < CLG_MAX_PARAMETERS; i++)
        combinations *= is_free(choice, query, i) ? parameters[i].count : 1;
    struct fit best = {*choice, INFINITY};
    for (int combination = 0; combination < combinations; combination++) {
        for (int i = SPLIT_K + 1, rest = combination; i < CLG_MAX_PARAMETERS; i++)
            if (is_free(choice, query, i)) {
                choice->values[i] = parameters[i].values[rest % parameters[i].count];
                rest /= parameters[i].count;
            }
        sweep_slices(&best, *choice, query);
    }
    *choice = best.choice;
    return best.microseconds;
}

/* A problem may have an entry for each family. */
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
                    stored.family->name);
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
            (query->filter.family && query->filter.family != choice->family))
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
    bool is_near; /* a neighbour is so close that no preset is worth estimating */
};

/* Such a kernel is for the tuner to try, or for a user who asks for its parameters. */
static bool may_not_build(const struct choice *choice, const struct query *query)
{
    struct schedule schedule;
    for (int i = FIRST_OWN_PARAMETER; query->filter.family && i < CLG_MAX_PARAMETERS; i++)
        if (choice->family->parameters[i].name && query->filter.values[i] != ANY_VALUE)
            return false;
    return clg_estimate(&schedule, query, choice) || schedule.may_not_build;
}

/* Returns whether the choice can run. */
static bool consider(struct best *best, struct choice choice, const struct query *query,
                     double penalty, const char *source)
{
    double score = clg_fit(&choice, query) * penalty;
    if (score < best->score && may_not_build(&choice, query))
        return false;
    if (score < best->score)
        *best = (struct best){choice, score, source, best->is_near};
    return isfinite(score);
}

static void consider_neighbours(struct best *best, const struct database *database,
                                const struct query *query, const char *source)
{
    struct neighbour nearest[NEIGHBOURS];
    int count = clg_nearest(nearest, NEIGHBOURS, database, query);
    for (int i = 0; i < count; i++) {
        bool is_repeat = false;
        for (int j = 0; j < i; j++)
            is_repeat |= clg_choice_equal(nearest[i].choice, nearest[j].choice);
        if (!is_repeat && consider(best, *nearest[i].choice, query,
                                   distance_penalty(&nearest[i], query->device), source))
            best->is_near |= nearest[i].distance < AS_GOOD_AS_TUNED;
    }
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
    struct best best = {.score = INFINITY};
    consider_neighbours(&best, &databases->user, query, "nearest");
    consider_neighbours(&best, &databases->application, query, "nearest");
    consider_neighbours(&best, &databases->shipped, query, "nearest");
    if (!best.source)
        consider_neighbours(&best, &databases->architecture, query, "architecture");
    const struct family *last = query->filter.family;
    for (const struct family *const *family = clg_families; *family && !best.is_near; family++) {
        for (int i = 0; i < (*family)->preset_count; i++)
            consider(&best, clg_choice_preset(*family, i), query, PRESET_PENALTY, "estimate");
        last = query->filter.family ? last : *family;
    }
    *choice = best.choice;
    if (!best.source && last)
        clg_set_message("%s declines: %s", last->name, clg_refusal_of(last, query));
    return best.source;
}

const char *clg_refusal_of(const struct family *family, const struct query *query)
{
    struct schedule schedule;
    struct choice example = clg_choice_preset(family, family->preset_count - 1);
    /* Where repacking was open to it, the lack of that is not the reason. */
    for (int i = PACK_A; i <= PACK_B; i++)
        example.values[i] = family->parameters[i].name != NULL;
    clg_choice_restrict(&example, &query->filter);
    const char *refusal = clg_estimate(&schedule, query, &example);
    return refusal ? refusal : "it failed on this driver";
}
