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

/* Of the input's last axis. The output has the others. */
static void launch_reduction(struct builder *builder, const struct reduction *reduction,
                             struct view output, struct view input)
{
    int kept = input.shape.rank - 1;
    int64_t length = input.shape.size[kept];
    const struct reduce_arguments arguments = {(int)length, (int)input.stride[kept],
                                               reduction->is_mean};
    struct view views[] = {output, input};
    views[0].shape.rank = views[1].shape.rank = kept;
    merge_axes(views, COUNT_OF(views));
    bool is_across = arguments.stride != 1 && views[1].stride[views->shape.rank - 1] == 1;
    const char *definitions = format_text(
        &builder->trace.pool, "#define COMBINATION (%s)\n#define NEUTRAL %s",
        function_text(reduction->function, output.type),
        vector_text(builder, output.type, neutral_element(reduction->function, output.type)));
    add_launch(builder,
               (struct launch){
                   .name = "reduce",
                   .source = source_reduce,
                   .definitions = definitions,
                   .views = views,
                   .count = COUNT_OF(views),
                   .piece = is_across ? WIDTH : 1,
                   .team = team_for(builder->device, is_across ? length : ceil_div(length, WIDTH)),
                   ARGUMENTS(arguments)});
}

/* A few long rows leave most of a GPU idle, and a core that walks down columns reads each cache
 * line twice. So they are cut into equal parts, where their length allows. */
static int64_t parts_for(int64_t rows, int64_t length)
{
    enum { LONG_ROW = 2048, MANY_ROWS = 4096, SHORT_PART = 256 };
    if (length < LONG_ROW || rows >= MANY_ROWS)
        return 1;
    int64_t parts = smaller(length / SHORT_PART, MANY_ROWS);
    while (length % parts)
        parts--;
    return parts;
}

/* Returns what is left to reduce: the result of each part. */
static struct view reduce_parts(struct builder *builder, const struct reduction *reduction,
                                struct view input, int64_t parts)
{
    int kept = input.shape.rank - 1;
    struct shape rows = axes_between(input.shape, 0, kept);
    input.shape.size[kept] /= parts;
    struct view cut = broadcast_view(&input, joined_shapes(SHAPE(parts), input.shape));
    cut.stride[0] = input.stride[kept] * input.shape.size[kept];
    struct view results = new_tensor(builder, is_real(input.type) ? F32 : input.type,
                                     joined_shapes(SHAPE(parts), rows), row_major());
    launch_reduction(builder, reduction, results, cut);
    return permuted_view(&results, with_innermost(0, kept + 1));
}

struct view emit_reduction(struct builder *builder, const struct value *value)
{
    const struct reduction *reduction = &value->reduction;
    struct view input = view_of(builder, value->inputs[0]);
    struct order order = reduced_last(&input, reduction->axes);
    int kept = input.shape.rank - __builtin_popcount(reduction->axes);
    int64_t rows = element_count(value->shape), length = element_count(input.shape) / rows;
    input = permuted_view(&input, order);
    input =
        reshaped(builder, input, joined_shapes(axes_between(input.shape, 0, kept), SHAPE(length)));
    int64_t parts = input.shape.rank < MAX_RANK ? parts_for(rows, length) : 1;
    if (parts > 1)
        input = reduce_parts(builder, reduction, input, parts);
    struct view result = new_tensor(builder, value->type, value->shape, order);
    launch_reduction(builder, reduction, permuted_view(&result, order), input);
    return result;
}
