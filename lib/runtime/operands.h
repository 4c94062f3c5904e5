/* The caller's buffers for one launch, checked against its plan. */
#ifndef CLG_OPERANDS_H
#define CLG_OPERANDS_H

#include "runtime/plan.h"

/* Fills in what is not a buffer. */
clgemm_status clg_bind_scalars(struct bound_operands *bound, const clgemm_plan *plan,
                               const clgemm_operands *operands);

clgemm_status clg_bind_operands(struct bound_operands *bound, const clgemm_plan *plan,
                                const clgemm_operands *operands);

/* Only the constant operands, to prepare them. */
clgemm_status clg_bind_constants(struct bound_operands *bound, const clgemm_plan *plan,
                                 const clgemm_operands *operands);

#endif
