#include "candidates.h"

#include "tooling.h"

#include <math.h>

enum { PARENTS = 4, ATTEMPTS = 600 };

/* The estimate can be wrong, but not by this much. One launch of such a kernel can take seconds. */
#define HOPELESS_SEED 4.0
#define HOPELESS_NEIGHBOUR 1.6
#define WITHIN_REACH 1.15 /* of the best, for a kernel that is launched another way */

/* Candidates that differ in their compiled parameters. */
static bool are_different_kernels(const struct choice *a, const struct choice *b)
{
    bool differ = a->solver != b->solver;
    for (int i = 0; i < CLG_MAX_PARAMETERS; i++)
        differ |= a->solver->parameters[i].role == COMPILED && a->values[i] != b->values[i];
    return differ;
}

struct candidate *candidates_add(struct candidates *candidates, const struct choice *choice)
{
    for (int i = 0; i < candidates->count; i++)
        if (clg_choice_equal(&candidates->all[i].choice, choice))
            return &candidates->all[i];
    const struct query *query = &candidates->query;
    struct schedule schedule;
    if (candidates->count == MOST_CANDIDATES || clg_estimate(&schedule, query, choice))
        return NULL;
    struct candidate *added = &candidates->all[candidates->count++];
    *added = (struct candidate){.choice = *choice,
                                .estimate = schedule.microseconds,
                                .rank = schedule.microseconds,
                                .microseconds = INFINITY};
    return added;
}

void candidates_seed(struct candidates *candidates, struct choice choice, double trust)
{
    struct candidate *seed =
        isfinite(clg_fit(&choice, &candidates->query)) ? candidates_add(candidates, &choice) : NULL;
    if (seed)
        seed->rank = fmin(seed->rank, seed->estimate / trust);
}

static bool is_compiled(const struct candidates *candidates, const struct candidate *candidate)
{
    return builders_readiness(candidates->builders, &candidates->query, &candidate->choice) ==
           READY;
}

struct candidate *candidates_next_seed(struct candidates *candidates, bool compiled)
{
    struct candidate *next = NULL, *end = candidates->all + candidates->count;
    double lowest = INFINITY;
    for (struct candidate *each = candidates->all; each < end; each++) {
        if (each->stage != TRIED || isfinite(each->microseconds))
            lowest = fmin(lowest, each->estimate);
        if (each->stage == SEED && (!next || each->rank < next->rank) &&
            (!compiled || is_compiled(candidates, each)))
            next = each;
    }
    if (!next || next->rank > HOPELESS_SEED * lowest)
        return NULL;
    next->stage = PROPOSED;
    return next;
}

int candidates_fastest(struct candidates *candidates, struct candidate **fastest, int wanted)
{
    int count = 0;
    for (struct candidate *each = candidates->all; each < candidates->all + candidates->count;
         each++) {
        if (isinf(each->microseconds))
            continue;
        int place = count;
        count += count < wanted;
        for (; place && fastest[place - 1]->microseconds > each->microseconds; place--)
            if (place < wanted)
                fastest[place] = fastest[place - 1];
        if (place < wanted)
            fastest[place] = each;
    }
    return count;
}

static int draw(struct candidates *candidates, int count)
{
    return (int)(next_random(&candidates->random) % (uint64_t)count);
}

/* Moves one parameter, mostly to the next value up or down. */
static void mutate(struct candidates *candidates, struct choice *choice)
{
    int which = draw(candidates, CLG_MAX_PARAMETERS), at = 0;
    while (!choice->solver->parameters[which].name)
        which = draw(candidates, CLG_MAX_PARAMETERS);
    const struct parameter *parameter = &choice->solver->parameters[which];
    while (parameter->values[at] != choice->values[which])
        at++;
    at =
        draw(candidates, 4) ? at + 2 * draw(candidates, 2) - 1 : draw(candidates, parameter->count);
    choice->values[which] = parameter->values[max64(0, min64(at, parameter->count - 1))];
}

/* NULL if the choice is tried already, or its estimate is above `limit`. */
static struct candidate *propose(struct candidates *candidates, struct choice choice, double limit,
                                 bool compiled)
{
    if (!clg_choice_restrict(&choice, &candidates->query.filter))
        return NULL;
    int known = candidates->count;
    struct candidate *next = candidates_add(candidates, &choice);
    if (next && next->stage == SEED && next->estimate <= limit &&
        (!compiled || is_compiled(candidates, next))) {
        next->stage = PROPOSED;
        return next;
    }
    candidates->count = known;
    return NULL;
}

/* The fastest way to launch each of the fastest kernels, so that one kernel does not crowd out the
 * rest. */
static int find_parents(struct candidates *candidates, struct candidate *parents[PARENTS])
{
    struct candidate *fastest[64];
    int count = 0, timed = candidates_fastest(candidates, fastest, COUNT_OF(fastest));
    for (int i = 0; i < timed && count < PARENTS; i++) {
        bool is_new = true;
        for (int j = 0; j < count; j++)
            is_new &= are_different_kernels(&fastest[i]->choice, &parents[j]->choice);
        if (is_new)
            parents[count++] = fastest[i];
    }
    return count;
}

struct candidate *candidates_next_neighbour(struct candidates *candidates, bool compiled)
{
    struct candidate *parents[PARENTS], *next = NULL;
    int count = find_parents(candidates, parents);
    while (compiled && count > 1 &&
           parents[count - 1]->microseconds > WITHIN_REACH * parents[0]->microseconds)
        count--;
    /* Early attempts stay next to the best; later ones, which found that exhausted, go further. */
    for (int attempt = 0; count && !next && attempt < ATTEMPTS; attempt++) {
        const struct candidate *parent = parents[draw(candidates, 2) ? 0 : draw(candidates, count)];
        struct choice choice = parent->choice;
        for (int moves = 1 + !draw(candidates, 4) + attempt / 100; moves; moves--)
            mutate(candidates, &choice);
        /* A new kernel is dear, so it has to look as good as its parent. */
        double slack = compiled ? HOPELESS_NEIGHBOUR : 1.05 + attempt * 0.001;
        next = propose(candidates, choice, slack * parent->estimate, compiled);
    }
    return next;
}

struct candidate *candidates_next_random(struct candidates *candidates, bool compiled)
{
    struct candidate *next = NULL;
    int solvers = 0;
    while (clg_solvers[solvers])
        solvers++;
    for (int attempt = 0; solvers && !next && attempt < 10 * ATTEMPTS; attempt++) {
        struct choice choice = {.solver = clg_solvers[draw(candidates, solvers)]};
        for (int i = 0; i < CLG_MAX_PARAMETERS; i++) {
            const struct parameter *parameter = &choice.solver->parameters[i];
            if (parameter->name)
                choice.values[i] = parameter->values[draw(candidates, parameter->count)];
        }
        next = propose(candidates, choice, INFINITY, compiled);
    }
    return next;
}
