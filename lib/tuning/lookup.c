#include "tuning/lookup.h"

#include "solvers/weights.h"
#include "tuning/sharing.h"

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

/* The sweep of split_k ends after so many values in a row that are refused or clearly slower. */
enum { MOST_MISSES = 4 };
#define CLEAR_MISS 1.1
#define NEEDLESS 1.05

/* A workspace that exceeds the operands by more than this is a last resort. */
enum { SPARE_WORKSPACE_BYTES = 32 << 20 };
#define WORKSPACE_PENALTY 100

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
        return clg_fail(CLGEMM_UNSUPPORTED, "%s declines: %s", choice->solver->name, refusal);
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
    return choice->solver->parameters[parameter].role == SWEPT &&
           (!query->filter.solver || query->filter.values[parameter] == ANY_VALUE);
}

struct fit {
    struct choice choice;
    double score;  /* the estimated microseconds, with any penalty */
    double cutoff; /* no score above it is of use */
    bool counts_compiling;
    enum generality generality;
};

/* A GPU's memory is scarce. Inputs that are split into terms or transformed cannot help it. */
static bool is_extravagant(const struct schedule *schedule, const struct task *task)
{
    const struct contraction *product = &task->contraction;
    if (schedule->workspace_bytes <= SPARE_WORKSPACE_BYTES || schedule->device->is_cpu ||
        product->math != CLGEMM_MATH_PLAIN || is_coded(&product->a) || is_coded(&product->b) ||
        type_bytes(product->a.type) == 1 || product->a.type != product->b.type)
        return false;
    int64_t operands = saturating_add(clg_problem_bytes(task->problem, CLGEMM_BUFFER_A),
                                      clg_problem_bytes(task->problem, CLGEMM_BUFFER_B));
    operands = saturating_add(operands, clg_problem_bytes(task->problem, CLGEMM_BUFFER_OUT));
    return schedule->workspace_bytes - SPARE_WORKSPACE_BYTES > operands;
}

/* More slices cost more and more once the device is full, and soon the workspace or k runs out.
 * Returns the least estimate. */
static double sweep_slices(struct fit *best, struct choice trial, const struct query *query)
{
    const struct parameter *slices = &trial.solver->parameters[SPLIT_K];
    bool sweeps = is_free(&trial, query, SPLIT_K);
    double least = INFINITY;
    for (int i = 0, misses = 0; i < (sweeps ? slices->count : 1) && misses < MOST_MISSES; i++) {
        struct schedule schedule;
        trial.values[SPLIT_K] = sweeps ? slices->values[i] : trial.values[SPLIT_K];
        const char *refusal = clg_estimate(&schedule, query, &trial);
        if (refusal == clg_needs_slices)
            continue;
        if (refusal && i == 0)
            break;
        misses = refusal || schedule.microseconds > CLEAR_MISS * least ? misses + 1 : 0;
        if (refusal)
            continue;
        least = fmin(least, schedule.microseconds);
        double penalty = best->counts_compiling ? clg_compile_penalty(best->generality, &trial,
                                                                      query->device, &query->task)
                                                : 1;
        penalty *= is_extravagant(&schedule, &query->task) ? WORKSPACE_PENALTY : 1;
        if (schedule.microseconds * penalty < best->score && !is_rejected(&trial, query)) {
            best->choice = trial;
            best->score = schedule.microseconds * penalty;
        }
        if (i == 0 && (schedule.microseconds - schedule.idle_microseconds) * penalty >=
                          fmin(best->score, best->cutoff))
            break;
    }
    return least;
}

/* The ways of repacking are numbered by a bit for each of their parameters. */
enum { PACKINGS = 8 };

static int packing_of(const struct choice *choice)
{
    return choice->values[PACK_A] | choice->values[PACK_B] << 1 | choice->values[FOLD] << 2;
}

/* The set of those that do all that the best does and more, and are clearly slower for it. */
static unsigned needless_packings(const double least[PACKINGS])
{
    int best = 0;
    unsigned needless = 0;
    for (int packing = 1; packing < PACKINGS; packing++)
        best = least[packing] < least[best] ? packing : best;
    for (int packing = 1; packing < PACKINGS; packing++)
        needless |= (unsigned)((packing & best) == best && least[packing] > NEEDLESS * least[best])
                    << packing;
    return needless;
}

/* What is `*needless` for one kernel of a solver is not tried for its others. */
static double fit(struct fit *best, const struct query *query, unsigned *needless)
{
    struct choice trial = best->choice;
    if (!clg_choice_restrict(&trial, &query->filter))
        return INFINITY;
    const struct parameter *parameters = trial.solver->parameters;
    int combinations = 1;
    double least[PACKINGS];
    for (int i = SPLIT_K + 1; i < CLG_MAX_PARAMETERS; i++)
        combinations *= is_free(&trial, query, i) ? parameters[i].count : 1;
    for (int packing = 0; packing < PACKINGS; packing++)
        least[packing] = INFINITY;
    best->choice = trial;
    best->score = INFINITY;
    best->generality = clg_generality(&trial, query->device, &query->task);
    for (int combination = 0; combination < combinations; combination++) {
        for (int i = SPLIT_K + 1, rest = combination; i < CLG_MAX_PARAMETERS; i++) {
            if (is_free(&trial, query, i)) {
                trial.values[i] = parameters[i].values[rest % parameters[i].count];
                rest /= parameters[i].count;
            }
        }
        const int packing = packing_of(&trial);
        if (!(*needless >> packing & 1))
            least[packing] = fmin(least[packing], sweep_slices(best, trial, query));
    }
    *needless |= needless_packings(least);
    return best->score;
}

double clg_fit(struct choice *choice, const struct query *query)
{
    struct fit best = {*choice, .cutoff = INFINITY};
    double score = fit(&best, query, &(unsigned){0});
    *choice = best.choice;
    return score;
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
    double score = fit(&fitted, query, &best->needless) * penalty;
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

static const struct solver *last_resort(void)
{
    for (const struct solver *const *solver = clg_solvers; *solver; solver++)
        if ((*solver)->is_last_resort)
            return *solver;
    abort();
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
    const struct solver *last = query->filter.solver ? query->filter.solver : last_resort();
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
