/* The caller's buffers for one launch, checked against its plan. */
#ifndef CLG_OPERANDS_H
#define CLG_OPERANDS_H

#include "runtime/plan.h"

struct bound_operands {
    /* By clgemm_buffer; NULL and 0 for those that the launch does not touch. */
    cl_mem buffers[CLG_BUFFERS];
    cl_long offsets[CLG_BUFFERS]; /* in bytes */
    /* As struct arguments has them. */
    cl_ulong alpha[2], beta[2], scalars[CLGEMM_MAX_SCALARS], low, high;
    struct reciprocal out_factor;
    float out_zero;
    bool reads_inputs, reads_c;
    bool aligned; /* as far as the plan cares */
};

/* The bits of a value of a result's type. Integers saturate. */
cl_ulong clg_scalar_bits(double value, clgemm_type type);

/* Fills in what is not a buffer. */
clgemm_status clg_bind_scalars(struct bound_operands *bound, const clgemm_plan *plan,
                               const clgemm_operands *operands);

clgemm_status clg_bind_operands(struct bound_operands *bound, const clgemm_plan *plan,
                                const clgemm_operands *operands);

#endif
