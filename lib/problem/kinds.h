/* The kinds of problem. What differs between them is one row of a table. */
#ifndef CLG_KINDS_H
#define CLG_KINDS_H

#include "problem/contraction.h"
#include "problem/keys.h"

struct problem_kind {
    const char *name; /* the first word of its text */
    const struct key *keys;
    const char *leader;                    /* the key whose axes the others follow; or NULL */
    const struct sized_struct *descriptor; /* NULL if its text is only ever printed */
    /* Where the descriptor lies in struct problem, and the bytes there that the formula leaves. */
    size_t descriptor_at, sizes_at, sizes_end;

    /* Copies and checks a problem as its text gave it. */
    clgemm_status (*check)(struct problem *problem, const struct problem *given);
    /* Sets the defaults that depend on the problem's other values. It may be NULL. */
    void (*imply)(struct problem *implied, const struct problem *problem);
    struct stored_matrix (*matrix)(const struct problem *problem, clgemm_buffer buffer);
    /* Completes a contraction that has what the formula gives. */
    void (*lower)(struct contraction *contraction, const struct problem *problem);
};

/* By operation, and from OPERATION_BLAS on by routine. A NULL name ends it. */
extern const struct problem_kind clg_kinds[];

static inline const struct problem_kind *clg_kind_of(const struct problem *problem)
{
    bool is_blas = problem->operation == OPERATION_BLAS;
    return &clg_kinds[problem->operation + (is_blas ? problem->blas.routine : 0)];
}

/* The kind's problem with every default, and no sizes. */
void clg_problem_init(struct problem *problem, const struct problem_kind *kind, clgemm_type type);

#endif
