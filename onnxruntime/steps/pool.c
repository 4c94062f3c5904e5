#include "steps/steps.h"

/* With three axes of pixels, and the channels last. */
static struct view as_volumes(struct view view)
{
    int rank = view.shape.rank;
    view = permuted_view(&view, with_innermost(1, rank));
    struct shape pixels = with_rank(axes_between(view.shape, 1, rank), CLGEMM_MAX_RANK + 1);
    try_reshape(&view, joined_shapes(SHAPE(view.shape.size[0]), pixels));
    return view;
}

struct view emit_pool(struct builder *builder, const struct value *value)
{
    const struct window *window = &value->pooling.window;
    struct view input = as_volumes(view_of(builder, value->inputs[0]));
    struct view result =
        new_tensor(builder, value->type, value->shape, with_innermost(1, value->shape.rank));
    struct pool_arguments arguments = {.counts_padding = value->pooling.counts_padding};
    for (int i = 0; i < CLGEMM_MAX_RANK; i++) {
        int axis = window->rank - 1 - i, own = CLGEMM_MAX_RANK - i;
        arguments.axes[i].input = (int)input.shape.size[own];
        arguments.axes[i].pitch = (int)input.stride[own];
        arguments.axes[i].size = axis < 0 ? 1 : (int)window->size[axis];
        arguments.axes[i].stride = axis < 0 ? 1 : (int)window->stride[axis];
        arguments.axes[i].dilation = axis < 0 ? 1 : (int)window->dilation[axis];
        arguments.axes[i].before = axis < 0 ? 0 : (int)window->before[axis];
        arguments.axes[i].after = axis < 0 ? 0 : (int)window->after[axis];
        input.stride[own] = 0;
    }
    const struct view views[] = {as_volumes(result), input};
    const char *definitions = format_text(
        &builder->trace.pool, "#define IS_MAXIMUM %d\n#define LEAST %s", value->pooling.is_maximum,
        vector_text(builder, value->type, neutral_element(MAXIMUM, value->type)));
    add_launch(builder, (struct launch){.name = "pool",
                                        .source = source_pool,
                                        .definitions = definitions,
                                        .views = views,
                                        .count = COUNT_OF(views),
                                        ARGUMENTS(arguments)});
    return result;
}
