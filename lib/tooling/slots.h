/* The fields of clgemm_operands, by clgemm_buffer. */
#ifndef CLG_SLOTS_H
#define CLG_SLOTS_H

#include "problem/problem.h"

static inline void set_operand(clgemm_operands *operands, clgemm_buffer role, cl_mem buffer,
                               size_t offset)
{
    size_t unused;
    cl_mem *const buffers[CLG_BUFFERS] = {
        &operands->a,        &operands->b,         &operands->c,       &operands->bias,
        &operands->out,      &operands->workspace, &operands->scale_a, &operands->scale_b,
        &operands->zero_a,   &operands->zero_b,    &operands->counts,  &operands->extra[0],
        &operands->extra[1], &operands->extra[2]};
    size_t *const offsets[CLG_BUFFERS] = {
        &operands->a_offset,        &operands->b_offset,       &operands->c_offset,
        &operands->bias_offset,     &operands->out_offset,     &unused,
        &operands->scale_a_offset,  &operands->scale_b_offset, &operands->zero_a_offset,
        &operands->zero_b_offset,   &operands->counts_offset,  &operands->extra_offset[0],
        &operands->extra_offset[1], &operands->extra_offset[2]};
    *buffers[role] = buffer;
    *offsets[role] = offset;
}

#endif
