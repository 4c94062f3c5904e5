#include "tuning/children.h"

#include <stdlib.h>

struct known_child {
    struct known_child *next;
    struct problem problem;
    struct choice choice;
};

bool clg_recall_child(struct choice *choice, const struct children *children,
                      const struct problem *problem)
{
    for (struct known_child *child = children ? children->first : NULL; child; child = child->next)
        if (clg_problem_equal(&child->problem, problem)) {
            *choice = child->choice;
            return true;
        }
    return false;
}

void clg_remember_child(struct children *children, const struct problem *problem,
                        const struct choice *choice)
{
    struct known_child *child = children ? malloc(sizeof *child) : NULL;
    if (!child)
        return;
    *child = (struct known_child){children->first, *problem, *choice};
    children->first = child;
}

void clg_forget_children(struct children *children)
{
    for (struct known_child *child; (child = children->first); free(child))
        children->first = child->next;
}
