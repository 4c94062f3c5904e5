#include "enqueue/operands.h"

#include "context.h"

#include <string.h>

enum { ALIGNMENT = 16 };

static const char *const names[] = {"a", "b", "c", "bias", "out (c in BLAS)", "workspace"};

void clgemm_operands_init(clgemm_operands *operands, size_t struct_size)
{
    static const clgemm_operands defaults = {.alpha = 1};
    clg_init_sized(operands, struct_size, &defaults, sizeof defaults);
}

static cl_ulong scalar_bits(double value, clgemm_type type)
{
    cl_ulong wide;
    cl_uint narrow;
    float single = (float)value;
    memcpy(&wide, &value, sizeof wide);
    memcpy(&narrow, &single, sizeof narrow);
    return type == CLGEMM_F64 ? wide : narrow;
}

static bool is_zero(double value, clgemm_type type)
{
    return type == CLGEMM_F64 ? value == 0 : (float)value == 0;
}

static int element_bytes(const clgemm_plan *plan, clgemm_buffer role)
{
    return type_bytes(role <= CLGEMM_BUFFER_B ? plan->contraction.type
                                              : plan->contraction.out_type);
}

static clgemm_status bind_buffer(struct bound_operands *bound, const clgemm_plan *plan,
                                 clgemm_buffer role, cl_mem buffer, size_t offset)
{
    const char *name = names[role];
    size_t needed = plan->bytes[role], size;
    if (!needed)
        return CLGEMM_SUCCESS;
    if (!buffer)
        return clg_fail(CLGEMM_INVALID, "the buffer %s is NULL; %s needs %zu bytes there", name,
                        plan->problem_text, needed);
    cl_context owner;
    if (clGetMemObjectInfo(buffer, CL_MEM_SIZE, sizeof size, &size, NULL) ||
        clGetMemObjectInfo(buffer, CL_MEM_CONTEXT, sizeof(cl_context), &owner, NULL))
        return clg_fail(CLGEMM_INVALID, "%s is not an OpenCL buffer", name);
    if (owner != plan->context->cl)
        return clg_fail(CLGEMM_INVALID, "the buffer %s belongs to another OpenCL context", name);
    size_t element = (size_t)element_bytes(plan, role);
    if (needed > size || offset > (size - needed) / element)
        return clg_fail(CLGEMM_INVALID,
                        "the buffer %s is too short: it has %zu bytes, and %s needs %zu after an "
                        "offset of %zu elements",
                        name, size, plan->problem_text, needed, offset);
    bound->buffers[role] = buffer;
    bound->offsets[role] = (cl_long)offset;
    if (!plan->needs_alignment && role != CLGEMM_BUFFER_WORKSPACE)
        return CLGEMM_SUCCESS;
    /* A device may work in the caller's own memory, wherever that starts. */
    void *host = NULL;
    CLG_TRY(CLG_CALL(clGetMemObjectInfo, buffer, CL_MEM_HOST_PTR, sizeof host, &host, NULL));
    if (role == CLGEMM_BUFFER_WORKSPACE && (uintptr_t)host % ALIGNMENT)
        return clg_fail(CLGEMM_INVALID, "the workspace's host pointer is not a multiple of 16");
    bound->aligned &= ((uintptr_t)host | offset * element) % ALIGNMENT == 0;
    return CLGEMM_SUCCESS;
}

/* Blocks of one matrix may interleave, so only a shared first element is sure to be a mistake. */
static clgemm_status check_apart(const struct bound_operands *bound, const clgemm_plan *plan)
{
    cl_mem out = bound->buffers[CLGEMM_BUFFER_OUT];
    cl_mem workspace = bound->buffers[CLGEMM_BUFFER_WORKSPACE];
    cl_long start = bound->offsets[CLGEMM_BUFFER_OUT] * element_bytes(plan, CLGEMM_BUFFER_OUT);
    for (clgemm_buffer role = CLGEMM_BUFFER_A; role <= CLGEMM_BUFFER_OUT; role++) {
        if (workspace && bound->buffers[role] == workspace)
            return clg_fail(CLGEMM_INVALID, "the workspace is also %s; give it a buffer of its own",
                            names[role]);
        bool is_input = role != CLGEMM_BUFFER_C && role != CLGEMM_BUFFER_OUT;
        if (is_input && out && bound->buffers[role] == out &&
            bound->offsets[role] * element_bytes(plan, role) == start)
            return clg_fail(CLGEMM_INVALID, "the output overlaps %s; write it somewhere else",
                            names[role]);
    }
    return CLGEMM_SUCCESS;
}

clgemm_status clg_bind_operands(struct bound_operands *bound, const clgemm_plan *plan,
                                const clgemm_operands *operands)
{
    clgemm_operands own;
    CLG_TRY(clg_copy_sized(&own, sizeof own, operands, "clgemm_operands"));
    clgemm_type type = plan->contraction.type;
    bool reads_inputs = plan->contraction.k && !is_zero(own.alpha, type);
    *bound = (struct bound_operands){
        .alpha = scalar_bits(reads_inputs ? own.alpha : 0, type),
        .beta = scalar_bits(own.beta, type),
        .one = scalar_bits(1, type),
        .reads_inputs = reads_inputs,
        .aligned = true,
    };
    if (reads_inputs) {
        CLG_TRY(bind_buffer(bound, plan, CLGEMM_BUFFER_A, own.a, own.a_offset));
        CLG_TRY(bind_buffer(bound, plan, CLGEMM_BUFFER_B, own.b, own.b_offset));
    }
    CLG_TRY(bind_buffer(bound, plan, CLGEMM_BUFFER_OUT, own.out, own.out_offset));
    CLG_TRY(bind_buffer(bound, plan, CLGEMM_BUFFER_BIAS, own.bias, own.bias_offset));
    if (!is_zero(own.beta, type))
        CLG_TRY(bind_buffer(bound, plan, CLGEMM_BUFFER_C, own.c ? own.c : own.out,
                            own.c ? own.c_offset : own.out_offset));
    if (own.workspace)
        CLG_TRY(bind_buffer(bound, plan, CLGEMM_BUFFER_WORKSPACE, own.workspace, 0));
    return check_apart(bound, plan);
}
