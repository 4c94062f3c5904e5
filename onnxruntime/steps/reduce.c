#include "steps/steps.h"

/* The input's axes in the order of its memory, those that are kept before those that are reduced.
 */
static struct order reduced_last(const struct view *input, unsigned axes)
{
    struct order given = order_of(input), order = row_major();
    int count = 0;
    for (unsigned is_reduced = 0; is_reduced < 2; is_reduced++)
        for (int i = 0; i < input->shape.rank; i++)
            if ((axes >> given.axis[i] & 1) == is_reduced)
                order.axis[count++] = given.axis[i];
    return order;
}

struct view emit_reduction(struct builder *builder, const struct value *value)
{
    const struct reduction *reduction = &value->reduction;
    struct view input = view_of(builder, value->inputs[0]);
    struct order order = reduced_last(&input, reduction->axes);
    int kept = input.shape.rank - __builtin_popcount(reduction->axes);
    int64_t length = element_count(input.shape) / element_count(value->shape);
    input = permuted_view(&input, order);
    input =
        reshaped(builder, input, joined_shapes(axes_between(input.shape, 0, kept), SHAPE(length)));
    const struct reduce_arguments arguments = {(int)length, (int)input.stride[kept],
                                               reduction->is_mean};

    struct view result = new_tensor(builder, value->type, value->shape, order);
    struct view views[] = {permuted_view(&result, order), input};
    views[0].shape.rank = views[1].shape.rank = kept;
    merge_axes(views, COUNT_OF(views));
    bool is_across = arguments.stride != 1 && views[1].stride[views->shape.rank - 1] == 1;
    int piece = is_across ? WIDTH : 1;
    const char *definitions = format_text(
        &builder->trace.pool, "#define COMBINATION (%s)\n#define NEUTRAL %s",
        function_text(reduction->function, value->type),
        vector_text(builder, value->type, neutral_element(reduction->function, value->type)));
    add_launch(builder,
               (struct launch){
                   .name = "reduce",
                   .source = source_reduce,
                   .definitions = definitions,
                   .views = views,
                   .count = COUNT_OF(views),
                   .piece = piece,
                   .team = team_for(builder->device, is_across ? length : ceil_div(length, WIDTH)),
                   ARGUMENTS(arguments)});
    return result;
}
