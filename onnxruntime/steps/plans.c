/* Steps that are the library's, and their prepared weights. */
#include "steps/steps.h"

#ifdef __GLIBC__
#include <malloc.h>
#endif

static const enum slot prepared_slots[] = {B, SCALE_B, ZERO_B};

struct preparation {
    const struct device *device;
    clgemm_plan *plan;
    const struct view *views;
    clgemm_weights **weights;
    clgemm_operands operands;
    struct pool pool;
};

static void prepare(void *argument)
{
    struct preparation *job = argument;
    for (int i = 0; i < COUNT_OF(prepared_slots); i++) {
        struct view view = job->views[prepared_slots[i]];
        if (!view.buffer)
            continue;
        view = is_row_major(&view) ? view : copy_on_host(&job->pool, &view);
        struct operand_fields fields = fields_of(&job->operands, prepared_slots[i]);
        *fields.memory = upload_known(job->device, view.buffer);
        *fields.offset = (size_t)view.offset;
    }
    check_library(clgemm_weights_prepare(job->weights, job->plan, job->device->queue,
                                         &job->operands, 0, NULL));
}

/* Each copy goes before the next layer's is made, so the weights are never in memory twice. */
static void prepare_weights(struct preparation job)
{
    clgemm_operands_init(&job.operands, sizeof job.operands);
    bool succeeded = attempt(prepare, &job);
    for (int i = 0; i < COUNT_OF(prepared_slots); i++)
        if (*fields_of(&job.operands, prepared_slots[i]).memory)
            clReleaseMemObject(*fields_of(&job.operands, prepared_slots[i]).memory);
    empty_pool(&job.pool);
    if (!succeeded)
        fail_again();
    struct constant *constant = job.views[B].buffer->constant;
    if (constant && !--constant->readers)
        release_data(constant);
#ifdef __GLIBC__
    malloc_trim(0); /* the next copy is a little larger, so it would not reuse that room */
#endif
}

void add_plan(struct builder *builder, const char *problem, struct view views[MOST_OPERANDS],
              clgemm_operands operands)
{
    struct holding *holding = add_holding(builder);
    holding->shared = share_plan(builder->compiled, builder->device, problem);
    clgemm_plan *plan = holding->shared->plan;
    clgemm_weights **weights = is_product(builder->value) ? builder->value->product.weights : NULL;
    if (weights && !*weights)
        prepare_weights((struct preparation){builder->device, plan, views, weights});
    for (int i = 0; weights && i < COUNT_OF(prepared_slots); i++)
        views[prepared_slots[i]].buffer = NULL;
    operands.weights = weights ? *weights : NULL;
    struct step *step = add_draft(builder, views, MOST_OPERANDS)->step;
    step->plan = plan;
    step->operands = operands;
}
