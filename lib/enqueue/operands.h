/* The caller's buffers for one launch, checked against its plan. */
#ifndef CLG_OPERANDS_H
#define CLG_OPERANDS_H

#include "plan/plan.h"

struct bound_operands {
    /* By clgemm_buffer; NULL and 0 for those that the launch does not touch. */
    cl_mem buffers[CLGEMM_BUFFER_WORKSPACE + 1];
    cl_long offsets[CLGEMM_BUFFER_WORKSPACE + 1];
    cl_ulong alpha, beta, one; /* the bits of the accumulator's type */
    bool reads_inputs;
    bool aligned; /* as far as the plan cares */
};

clgemm_status clg_bind_operands(struct bound_operands *bound, const clgemm_plan *plan,
                                const clgemm_operands *operands);

#endif
