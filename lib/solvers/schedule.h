/* The launches that carry out a choice:
 *
 *     [flip the filter] [repack A] [repack B] multiply [add the slices of k] */
#ifndef CLG_SCHEDULE_H
#define CLG_SCHEDULE_H

#include "solvers/choice.h"

enum step_role { STEP_PACK, STEP_MULTIPLY, STEP_REDUCE };

struct step {
    enum step_role role;
    struct contraction contraction; /* what this step reads and writes */
    struct launch launch;
};

enum { CLG_MAX_STEPS = 5 };

struct schedule {
    struct step steps[CLG_MAX_STEPS];
    int count;
    int64_t workspace_bytes;
    int64_t kept_bytes; /* see launch.keeps_scratch and counter_bytes */
    double microseconds;
};

/* A pure function. Returns why the choice cannot serve, or NULL. */
const char *clg_schedule(struct schedule *schedule, const struct device *device,
                         const struct contraction *contraction, const struct choice *choice);

/* The step that multiplies. Every schedule has one, unless it was refused or its output is empty.
 */
const struct step *clg_main_step(const struct schedule *schedule);

/* ---- Between schedule.c and packing.c -------------------------------------------------------- */

struct step *clg_add_step(struct schedule *schedule, enum step_role role,
                          const struct contraction *contraction);

/* Moves `operand` to the next free bytes of the workspace. */
void clg_place_in_workspace(struct schedule *schedule, struct operand *operand, int64_t bytes);

/* For helper kernels, whose work-items are independent. */
static inline int64_t helper_group_size(const struct device *device)
{
    return min64(device->max_group_size, 256);
}

/* A helper's view of `operand`, one of the product's: as its A, with nothing else of the product
 * but its batch. */
struct contraction clg_helper_of(const struct contraction *product, const struct operand *operand);

/* Adds the step that a data gradient's filter needs, and points `contraction` at its result. */
const char *clg_add_flip(struct schedule *schedule, const struct device *device,
                         struct contraction *contraction);

/* Adds the steps that the PACK_A, PACK_B and FOLD values ask for, and points `contraction` at their
 * results. Returns why it cannot, or NULL. */
const char *clg_add_packing(struct schedule *schedule, const struct device *device,
                            struct contraction *contraction, const struct choice *choice);

#endif
