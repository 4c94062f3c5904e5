/* Softmax, norm and running sums, which work on whole rows. */
#include "steps/steps.h"

/* A norm without a scale or a shift gets 1 or 0, so that one program serves all. */
static struct view parameter(struct builder *builder, const struct value *value, int slot)
{
    struct view view;
    if (value->inputs[slot]) {
        view = view_of(builder, value->inputs[slot]);
    } else {
        void *data;
        view = host_view(&builder->trace.pool, value->type, NO_AXES, &data);
        store_number(value->type, data, 0, (union number){.real = slot == NORM_SCALE});
    }
    return broadcast_view(&view, value->shape);
}

/* As the input lies, but with the rows' own axis last. */
static struct order rows_last(const struct view *input, int axis)
{
    struct order given = order_of(input), order = row_major();
    int count = 0;
    for (int i = 0; i < input->shape.rank; i++)
        if (given.axis[i] != axis)
            order.axis[count++] = given.axis[i];
    order.axis[count] = axis;
    return order;
}

static bool fits_registers(const struct launch *launch)
{
    int last = launch->views->shape.rank - 1;
    bool fits = launch->piece % WIDTH == 0 &&
                launch->piece <= (int64_t)launch->team * VECTORS_FOR_A_MEMBER * WIDTH;
    for (int i = 0; i < launch->count; i++) {
        const struct view *view = &launch->views[i];
        if (i > 1 && is_uniform(view))
            continue;
        fits &= view->stride[last] == 1 && view->offset % WIDTH == 0;
        for (int axis = 0; axis < last; axis++)
            fits &= view->stride[axis] % WIDTH == 0;
    }
    return fits;
}

struct view emit_rows(struct builder *builder, const struct value *value)
{
    const struct normalisation *how = &value->normalisation;
    struct view views[1 + NORM_INPUTS] = {[1] = view_of(builder, value->inputs[0])};
    struct order order = rows_last(&views[1], how->axis);
    for (int slot = NORM_SCALE; slot < value->input_count; slot++)
        views[1 + slot] = parameter(builder, value, slot);
    struct view result = views[0] =
        new_tensor(builder, value->type, value->shape, value->is_output ? row_major() : order);
    int64_t length = value->shape.size[how->axis];
    struct launch launch = {.source = source_rows,
                            .views = views,
                            .count = 1 + value->input_count,
                            .piece = length,
                            .team = team_for(builder->device, ceil_div(length, WIDTH))};
    for (int i = 0; i < launch.count; i++)
        views[i] = permuted_view(&views[i], order);
    const struct norm_arguments for_norm = {(float)how->epsilon, how->is_centred,
                                            fits_registers(&launch)};
    const struct softmax_arguments for_softmax = {how->is_logarithmic};
    launch.name = value->kind == NORM ? "norm" : "softmax";
    launch.arguments = value->kind == NORM ? (const void *)&for_norm : &for_softmax;
    launch.argument_bytes = value->kind == NORM ? sizeof for_norm : sizeof for_softmax;
    add_launch(builder, launch);
    return result;
}

struct view emit_scan(struct builder *builder, const struct value *value)
{
    struct order order = with_innermost(value->axis, value->shape.rank);
    struct view input = view_of(builder, value->inputs[0]);
    struct view result = new_tensor(builder, value->type, value->shape, order_for(value, &input));
    const struct view views[] = {permuted_view(&result, order), permuted_view(&input, order)};
    add_launch(builder, (struct launch){.name = "scan",
                                        .source = source_scan,
                                        .views = views,
                                        .count = COUNT_OF(views),
                                        .piece = value->shape.size[value->axis]});
    return result;
}
