#include "steps/steps.h"

struct view emit_gather(struct builder *builder, const struct value *value)
{
    struct pool *pool = &builder->trace.pool;
    struct view data = view_of(builder, value->inputs[0]);
    struct view views[MOST_OPERANDS] = {[1] = gathered_view(value, &data)};
    struct gather_arguments arguments = {0};
    const char *definitions = "#define EACH_INDEX(apply)";
    int count = 2, first = value->lookup.first_axis;
    for (int i = 1; i < value->input_count; i++, count++) {
        struct view indices = view_of(builder, value->inputs[i]);
        views[count] = broadcast_view(&indices, value->shape);
        arguments.size[i - 1] = (int)data.shape.size[first + i - 1];
        arguments.stride[i - 1] = (int)data.stride[first + i - 1];
        definitions = format_text(pool, "%s apply(%d)", definitions, count);
    }
    /* The axes of the indices take the place in memory of the axis that they select from. */
    struct view like = views[1];
    for (int axis = 0; axis < like.shape.rank; axis++)
        if (value->lookup.data_axis[axis] < 0)
            like.stride[axis] = arguments.stride[0];
    struct view result = views[0] =
        new_tensor(builder, value->type, value->shape, order_for(value, &like));
    follow_output(views, count);
    add_launch(builder, (struct launch){.name = "gather",
                                        .source = source_gather,
                                        .definitions = definitions,
                                        .views = views,
                                        .count = count,
                                        ARGUMENTS(arguments),
                                        .fault = "an index is out of range"});
    return result;
}
