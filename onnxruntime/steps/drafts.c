/* Gives steps their buffers. */
#include "steps/steps.h"

struct operand_fields fields_of(clgemm_operands *operands, int slot)
{
    switch (slot) {
    case A:
        return (struct operand_fields){&operands->a, &operands->a_offset};
    case B:
        return (struct operand_fields){&operands->b, &operands->b_offset};
    case RESIDUAL:
        return (struct operand_fields){&operands->c, &operands->c_offset};
    case BIAS:
        return (struct operand_fields){&operands->bias, &operands->bias_offset};
    case SCALE_A:
        return (struct operand_fields){&operands->scale_a, &operands->scale_a_offset};
    case SCALE_B:
        return (struct operand_fields){&operands->scale_b, &operands->scale_b_offset};
    case ZERO_A:
        return (struct operand_fields){&operands->zero_a, &operands->zero_a_offset};
    case ZERO_B:
        return (struct operand_fields){&operands->zero_b, &operands->zero_b_offset};
    case OUT_SLOT:
        return (struct operand_fields){&operands->out, &operands->out_offset};
    default:
        return (struct operand_fields){&operands->extra[slot - EXTRA],
                                       &operands->extra_offset[slot - EXTRA]};
    }
}

struct holding *add_holding(struct builder *builder)
{
    struct program *program = builder->program;
    struct holding *holding = NEW(&program->pool, struct holding, 1);
    holding->next = program->holdings;
    return program->holdings = holding;
}

/* A CPU reads the model's constants where they are. */
cl_mem upload_known(const struct device *device, const struct buffer *buffer)
{
    if (!buffer->bytes) /* OpenCL has no empty buffers */
        return create_buffer(device, CL_MEM_READ_ONLY, sizeof(int64_t), NULL);
    cl_mem_flags how =
        buffer->constant && device->is_cpu ? CL_MEM_USE_HOST_PTR : CL_MEM_COPY_HOST_PTR;
    return create_buffer(device, CL_MEM_READ_ONLY | how, buffer->bytes, (void *)buffer->data);
}

static void use_buffer(struct builder *builder, struct buffer *buffer)
{
    if (!buffer->data) {
        buffer->last_step = (int)larger(buffer->last_step, builder->step_count);
    } else if (!buffer->memory) {
        cl_mem *kept = buffer->constant ? &buffer->constant->memory : &add_holding(builder)->memory;
        if (!*kept)
            *kept = upload_known(builder->device, buffer);
        buffer->memory = *kept;
    }
}

struct draft *add_draft(struct builder *builder, const struct view *views, int count)
{
    struct draft *draft = NEW(&builder->trace.pool, struct draft, 1);
    draft->step = NEW(&builder->program->pool, struct step, 1);
    draft->step->node = builder->value->node;
    draft->count = count;
    for (int i = 0; i < count; i++) {
        draft->views[i] = views[i];
        if (views[i].buffer)
            use_buffer(builder, views[i].buffer);
    }
    if (builder->last) {
        builder->last->next = draft;
        builder->last->step->next = draft->step;
    } else {
        builder->first = draft;
        builder->program->steps = draft->step;
    }
    builder->step_count++;
    return builder->last = draft;
}

static int64_t final_offset(const struct view *view)
{
    size_t start = view->buffer ? view->buffer->arena_offset / types[view->type].bytes : 0;
    return (int64_t)start + view->offset;
}

static void bind_plan(const struct draft *draft)
{
    for (int slot = 0; slot < draft->count; slot++) {
        const struct view *view = &draft->views[slot];
        if (!view->buffer)
            continue;
        struct operand_fields fields = fields_of(&draft->step->operands, slot);
        *fields.memory = view->buffer->memory;
        *fields.offset = (size_t)final_offset(view);
        draft->step->in_arena |= (unsigned)!view->buffer->memory << slot;
    }
}

static void bind_kernel(struct draft *draft)
{
    struct step *step = draft->step;
    cl_uint argument = 0;
    for (int i = 0; i < draft->count; i++) {
        const struct buffer *buffer = draft->views[i].buffer;
        draft->walk.operands[i].offset = final_offset(&draft->views[i]);
        if (buffer && buffer->memory)
            OPENCL(clSetKernelArg, step->kernel, argument++, sizeof(cl_mem), &buffer->memory);
        else if (buffer)
            step->in_arena |= 1U << argument++;
    }
    size_t bytes = offsetof(struct walk, operands) + (size_t)draft->count * sizeof(struct operand);
    OPENCL(clSetKernelArg, step->kernel, argument, bytes, &draft->walk);
}

void bind_drafts(struct builder *builder)
{
    for (struct draft *draft = builder->first; draft; draft = draft->next)
        if (draft->step->plan)
            bind_plan(draft);
        else
            bind_kernel(draft);
}
