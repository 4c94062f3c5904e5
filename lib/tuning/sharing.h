/* Neighbouring shapes share kernels. Each new one keeps a program waiting for the compiler, so one
 * that few shapes use must be clearly faster than those that many do. That depends on the problem
 * alone, never on what has been compiled, so a problem always gets the same kernel. */
#ifndef CLG_SHARING_H
#define CLG_SHARING_H

#include "solvers/choice.h"

/* That of the preset with the same compiled parameters, if it is native here. */
enum generality clg_generality(const struct choice *choice, const struct device *device,
                               const struct task *task);

/* How many times its estimate a choice of that generality counts as, with these swept values. */
double clg_compile_penalty(enum generality generality, const struct choice *choice,
                           const struct device *device, const struct task *task);

/* Whether the penalty is above 1 for any choice. */
bool clg_prefers_shared(const struct device *device, const struct task *task);

#endif
