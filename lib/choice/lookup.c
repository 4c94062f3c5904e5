#include "choice/lookup.h"

#include "plan/schedule.h"

#include <math.h>
#include <string.h>

/* A measured neighbour is worth more than the estimate's own favourite, and less the further off.
 */
enum { NEIGHBOURS = 4 };
#define PRESET_PENALTY 1.15
#define PENALTY_PER_DOUBLING 0.02

void clg_query_ask(struct query *query, const struct problem *problem)
{
    clg_lower(&query->contraction, problem);
    struct problem plain = *problem;
    clg_drop_expressions(&plain);
    clg_problem_print(&plain, query->tuned_as[0]);
    clg_drop_epilogue(&plain);
    clg_problem_print(&plain, query->tuned_as[1]);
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
    if (is_rejected(choice, query) ||
        clg_schedule(&schedule, query->device, &query->contraction, choice))
        return INFINITY;
    return schedule.microseconds;
}

static bool is_free(const struct choice *choice, const struct query *query, int parameter)
{
    return choice->family->parameters[parameter].role == SWEPT &&
           (!query->filter.family || query->filter.values[parameter] == ANY_VALUE);
}

double clg_fit(struct choice *choice, const struct query *query)
{
    if (!clg_choice_restrict(choice, &query->filter))
        return INFINITY;
    const struct parameter *parameters = choice->family->parameters;
    int combinations = 1;
    for (int i = 0; i < CLG_MAX_PARAMETERS; i++)
        combinations *= is_free(choice, query, i) ? parameters[i].count : 1;
    struct choice trial = *choice;
    double best = INFINITY;
    for (int combination = 0; combination < combinations; combination++) {
        for (int i = 0, rest = combination; i < CLG_MAX_PARAMETERS; i++)
            if (is_free(choice, query, i)) {
                trial.values[i] = parameters[i].values[rest % parameters[i].count];
                rest /= parameters[i].count;
            }
        double microseconds = estimate(&trial, query);
        if (microseconds < best) {
            best = microseconds;
            *choice = trial;
        }
    }
    return best;
}

/* A problem may have an entry for each family. */
static bool find_exact(struct choice *choice, const struct database *database,
                       const struct query *query, const char *problem)
{
    double best = INFINITY;
    for (size_t i = 0; i < database->count; i++) {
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

static double doublings(int64_t a, int64_t b)
{
    return fabs(log2((double)(a + 1) / (double)(b + 1)));
}

static double distance(const struct contraction *a, const struct contraction *b)
{
    if (type_bytes(a->a.type) != type_bytes(b->a.type) || sum_type(a) != sum_type(b) ||
        a->math != b->math)
        return INFINITY;
    int differences = (a->a.type != b->a.type) + 2 * (a->b.type != b->b.type) +
                      2 * (a->window.on_b != b->window.on_b) + (a->a.k_major != b->a.k_major) +
                      (a->b.k_major != b->b.k_major) + (!a->window.rank != !b->window.rank);
    return doublings(a->m, b->m) + doublings(a->n, b->n) + doublings(a->k, b->k) / 2 +
           doublings(a->batch, b->batch) + differences;
}

struct best {
    struct choice choice;
    double score;
    const char *source;
};

static void consider(struct best *best, struct choice choice, const struct query *query,
                     double penalty, const char *source)
{
    double score = clg_fit(&choice, query) * penalty;
    if (score < best->score)
        *best = (struct best){choice, score, source};
}

static void consider_neighbours(struct best *best, const struct database *database,
                                const struct query *query, const char *source)
{
    struct neighbour {
        const struct choice *choice;
        double distance;
    } nearest[NEIGHBOURS + 1];
    int count = 0;
    for (size_t i = 0; i < database->count; i++) {
        const struct entry *entry = &database->entries[i];
        struct neighbour next = {&entry->choice,
                                 distance(&entry->contraction, &query->contraction)};
        if (isinf(next.distance) ||
            (query->filter.family && query->filter.family != entry->choice.family))
            continue;
        int place = count;
        for (; place && nearest[place - 1].distance > next.distance; place--)
            nearest[place] = nearest[place - 1];
        nearest[place] = next;
        count += count < NEIGHBOURS;
    }
    for (int i = 0; i < count; i++)
        consider(best, *nearest[i].choice, query, 1 + PENALTY_PER_DOUBLING * nearest[i].distance,
                 source);
}

const char *clg_lookup(struct choice *choice, const struct databases *databases,
                       const struct query *query)
{
    for (size_t i = 0; i < COUNT_OF(query->tuned_as); i++) {
        if (find_exact(choice, &databases->user, query, query->tuned_as[i]))
            return "user";
        if (find_exact(choice, &databases->shipped, query, query->tuned_as[i]))
            return "shipped";
    }
    struct best best = {.score = INFINITY};
    consider_neighbours(&best, &databases->user, query, "nearest");
    consider_neighbours(&best, &databases->shipped, query, "nearest");
    if (!best.source)
        consider_neighbours(&best, &databases->architecture, query, "architecture");
    const struct family *last = query->filter.family;
    for (const struct family *const *family = clg_families; *family; family++) {
        for (int i = 0; i < (*family)->preset_count; i++)
            consider(&best, clg_choice_preset(*family, i), query, PRESET_PENALTY, "estimate");
        last = query->filter.family ? last : *family;
    }
    *choice = best.choice;
    if (best.source || !last)
        return best.source;
    struct schedule schedule;
    struct choice example = clg_choice_preset(last, last->preset_count - 1);
    clg_choice_restrict(&example, &query->filter);
    const char *refusal = clg_schedule(&schedule, query->device, &query->contraction, &example);
    clg_set_message("%s declines: %s", last->name, refusal ? refusal : "it failed on this driver");
    return NULL;
}
