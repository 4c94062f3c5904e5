#include "tuning/sweep.h"

#include "tuning/sharing.h"

#include <math.h>

/* The sweep of split_k ends after so many values in a row that are refused or clearly slower. */
enum { MOST_MISSES = 4 };
#define CLEAR_MISS 1.1
#define NEEDLESS 1.05

/* A workspace that exceeds the operands by more than this is a last resort. */
enum { SPARE_WORKSPACE_BYTES = 32 << 20 };
#define WORKSPACE_PENALTY 100

bool clg_is_rejected(const struct choice *choice, const struct query *query)
{
    for (int i = 0; i < query->rejected_count; i++) {
        struct choice restricted = *choice;
        if (clg_choice_restrict(&restricted, &query->rejected[i]) &&
            clg_choice_equal(&restricted, choice))
            return true;
    }
    return false;
}

static bool is_free(const struct choice *choice, const struct query *query, int parameter)
{
    return choice->solver->parameters[parameter].role == SWEPT &&
           (!query->filter.solver || query->filter.values[parameter] == ANY_VALUE);
}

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
        if (schedule.microseconds * penalty < best->score && !clg_is_rejected(&trial, query)) {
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

double clg_sweep(struct fit *best, const struct query *query, unsigned *needless)
{
    struct choice trial = best->choice;
    if (clg_obstacle(trial.solver, query->device, &query->task) ||
        !clg_choice_restrict(&trial, &query->filter))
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
    double score = clg_sweep(&best, query, &(unsigned){0});
    *choice = best.choice;
    return score;
}
