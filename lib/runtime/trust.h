/* Tries what rests on undocumented behaviour, or on hardware that was only emulated, with a small
 * product whose answers are known: a probe. A success is remembered for the driver. */
#ifndef CLG_TRUST_H
#define CLG_TRUST_H

#include "solvers/solver.h"

/* Whether the solver has a probe that can run on the device, with inputs of `type`. */
bool clg_has_probe(const struct device *device, const struct solver *solver, clgemm_type type);

clgemm_status clg_probe(const clgemm_context *context, const struct solver *solver,
                        clgemm_type type);

/* Whether the solver's probe, if it has one, gives the right product on the context's driver. */
bool clg_solver_trusted(clgemm_context *context, const struct solver *solver);

/* The same, and for each further instruction of the matrix unit that the schedule uses. */
bool clg_trusted_in(clgemm_context *context, const struct solver *solver,
                    const struct schedule *schedule);

#endif
