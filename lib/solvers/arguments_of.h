/* A step as the device gets it. */
#ifndef CLG_ARGUMENTS_OF_H
#define CLG_ARGUMENTS_OF_H

#include "solvers/schedule.h"

/* What the kernel's pointers into A and B step by, and how many steps `count` elements are. */
clgemm_type clg_input_type(const struct contraction *contraction);
int64_t clg_input_units(const struct contraction *contraction, clgemm_type type, int64_t count);

/* Returns how many of the slots are the kernel's parameters: the bias alone, or all. */
int clg_aux_slots(struct aux slots[AUX_SLOTS], const struct contraction *contraction);

/* All that is known before a launch. Offsets are those within the workspace, else 0. */
struct arguments clg_arguments_of(const struct step *step);

static inline size_t argument_bytes(const struct step *step)
{
    return step->launch.sm_90a ? sizeof(struct arguments) : offsetof(struct arguments, box);
}

#endif
