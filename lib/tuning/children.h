/* The choices for a plan's child problems. Planning solves a problem many times, and trsm has the
 * same few children over and over. */
#ifndef CLG_CHILDREN_H
#define CLG_CHILDREN_H

#include "solvers/solver.h"

struct children {
    struct known_child *first;
};

/* False if the problem is new, or if `children` is NULL. */
bool clg_recall_child(struct choice *choice, const struct children *children,
                      const struct problem *problem);

/* Without memory, or with NULL, it is looked up again. */
void clg_remember_child(struct children *children, const struct problem *problem,
                        const struct choice *choice);

void clg_forget_children(struct children *children);

#endif
