#include "candidates.h"

#include "plan/schedule.h"

#include <math.h>

enum { PARENTS = 4, RELAUNCHED = 8, ATTEMPTS = 600 };

/* The estimate can be wrong, but not by this much. One launch of such a kernel can take seconds. */
#define HOPELESS_SEED 4.0
#define HOPELESS_NEIGHBOUR 1.6
#define WITHIN_REACH 1.15 /* of the best, for a kernel that is launched another way */

struct candidate *candidates_add(struct candidates *candidates, const struct choice *choice)
{
    for (int i = 0; i < candidates->count; i++)
        if (clg_choice_equal(&candidates->all[i].choice, choice))
            return &candidates->all[i];
    const struct query *query = &candidates->query;
    struct schedule schedule;
    if (candidates->count == MOST_CANDIDATES ||
        clg_schedule(&schedule, query->device, &query->contraction, choice))
        return NULL;
    struct candidate *added = &candidates->all[candidates->count++];
    *added = (struct candidate){
        .choice = *choice, .estimate = schedule.microseconds, .microseconds = INFINITY};
    return added;
}

void candidates_seed(struct candidates *candidates, struct choice choice)
{
    if (isfinite(clg_fit(&choice, &candidates->query)))
        candidates_add(candidates, &choice);
}

struct candidate *candidates_next_seed(struct candidates *candidates)
{
    struct candidate *next = NULL;
    double lowest = INFINITY;
    for (struct candidate *each = candidates->all; each < candidates->all + candidates->count;
         each++) {
        if (!each->tried || isfinite(each->microseconds))
            lowest = fmin(lowest, each->estimate);
        if (!each->proposed && (!next || each->estimate < next->estimate))
            next = each;
    }
    if (!next || next->estimate > HOPELESS_SEED * lowest)
        return NULL;
    next->proposed = true;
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
    while (!choice->family->parameters[which].name)
        which = draw(candidates, CLG_MAX_PARAMETERS);
    const struct parameter *parameter = &choice->family->parameters[which];
    while (parameter->values[at] != choice->values[which])
        at++;
    at =
        draw(candidates, 4) ? at + 2 * draw(candidates, 2) - 1 : draw(candidates, parameter->count);
    choice->values[which] = parameter->values[max64(0, min64(at, parameter->count - 1))];
}

/* NULL if the choice is tried already, or cannot be near its parent's speed. */
static struct candidate *propose(struct candidates *candidates, struct choice choice,
                                 const struct candidate *parent)
{
    clg_choice_restrict(&choice, &candidates->query.filter);
    int known = candidates->count;
    struct candidate *next = candidates_add(candidates, &choice);
    if (next && !next->proposed && next->estimate <= HOPELESS_NEIGHBOUR * parent->estimate) {
        next->proposed = true;
        return next;
    }
    candidates->count = known;
    return NULL;
}

static struct candidate *relaunch(struct candidates *candidates, const struct candidate *parent)
{
    struct candidate *next = NULL;
    for (int which = 0; which < CLG_MAX_PARAMETERS; which++) {
        const struct parameter *parameter = &parent->choice.family->parameters[which];
        struct choice choice = parent->choice;
        for (int i = 0; parameter->role == RUN_TIME && i < parameter->count && !next; i++) {
            choice.values[which] = parameter->values[i];
            next = propose(candidates, choice, parent);
        }
    }
    return next;
}

struct candidate *candidates_next_launch(struct candidates *candidates)
{
    struct candidate *parents[RELAUNCHED], *next = NULL;
    int count = candidates_fastest(candidates, parents, RELAUNCHED);
    for (int i = 0; i < count && !next; i++)
        if (parents[i]->microseconds < WITHIN_REACH * parents[0]->microseconds)
            next = relaunch(candidates, parents[i]);
    return next;
}

struct candidate *candidates_next_neighbour(struct candidates *candidates)
{
    struct candidate *parents[PARENTS], *next = NULL;
    int count = candidates_fastest(candidates, parents, PARENTS);
    /* Early attempts stay next to the best; later ones, which found that exhausted, go further. */
    for (int attempt = 0; count && !next && attempt < ATTEMPTS; attempt++) {
        const struct candidate *parent = parents[draw(candidates, 2) ? 0 : draw(candidates, count)];
        struct choice choice = parent->choice;
        for (int moves = 1 + !draw(candidates, 4) + attempt / 100; moves; moves--)
            mutate(candidates, &choice);
        next = propose(candidates, choice, parent);
    }
    return next;
}
