/* Gives steps their buffers. */
#include "steps/steps.h"

struct operand_fields fields_of(clgemm_operands *operands, int slot)
{
#define FIELDS(name) ((struct operand_fields){&operands->name, &operands->name##_offset})
    if (slot >= EXTRA && slot < SLOTS)
        return (struct operand_fields){&operands->extra[slot - EXTRA],
                                       &operands->extra_offset[slot - EXTRA]};
    return slot == A          ? FIELDS(a)
           : slot == B        ? FIELDS(b)
           : slot == RESIDUAL ? FIELDS(c)
           : slot == BIAS     ? FIELDS(bias)
           : slot == SCALE_A  ? FIELDS(scale_a)
           : slot == SCALE_B  ? FIELDS(scale_b)
           : slot == ZERO_A   ? FIELDS(zero_a)
           : slot == ZERO_B   ? FIELDS(zero_b)
                              : FIELDS(out);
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
    cl_mem_flags how = !buffer->bytes                       ? 0
                       : buffer->constant && device->is_cpu ? CL_MEM_USE_HOST_PTR
                                                            : CL_MEM_COPY_HOST_PTR;
    return create_buffer(device, CL_MEM_READ_ONLY | how, how ? buffer->bytes : sizeof(int64_t),
                         how ? (void *)buffer->data : NULL);
}

static void use_buffer(struct builder *builder, struct buffer *buffer)
{
    if (!buffer->data) {
        buffer->last_step = (int)larger(buffer->last_step, builder->step_count);
    } else if (!buffer->memory) {
        cl_mem *kept = buffer->constant ? &buffer->constant->memory : &add_holding(builder)->memory;
        *kept = *kept ? *kept : upload_known(builder->device, buffer);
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
    *(builder->last ? &builder->last->next : &builder->first) = draft;
    *(builder->last ? &builder->last->step->next : &builder->program->steps) = draft->step;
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
