/* Softmax and the norms. Their scales and shifts are maps, which fusion takes in again. */
#include "operators/operators.h"

/* With one axis for all from `first` on. */
static struct value *flattened(struct trace *trace, struct value *x, int first)
{
    struct shape shape = axes_between(x->shape, 0, first);
    append_axis(&shape, element_count(axes_between(x->shape, first, x->shape.rank)));
    return reshape(trace, x, shape);
}

static struct value *trace_softmax(struct trace *trace, const struct node *node, struct value **in)
{
    bool flattens = node->version < 13;
    struct value *x = in[0];
    int axis = checked_axis(integer_attribute(node, "axis", flattens ? 1 : -1), x->shape.rank);
    const struct normalisation how = {.axis = axis, .is_logarithmic = node->op->detail};
    return reshape(trace, softmax(trace, flattens ? flattened(trace, x, axis) : x, how), x->shape);
}

static double epsilon_of(const struct node *node)
{
    return real_attribute(node, "epsilon", 1e-5);
}

static struct value *affine(struct trace *trace, struct value *x, struct value *scale,
                            struct value *shift)
{
    x = binary(trace, MULTIPLY, x, scale);
    return shift ? binary(trace, ADD, x, shift) : x;
}

/* Outputs for training, which cost nothing unless they are used. */
static void trace_statistics(struct trace *trace, struct value *x, int first_axis, double epsilon)
{
    const struct reduction average = {ADD, (1U << x->shape.rank) - (1U << first_axis), true};
    x = cast(trace, x, F32);
    struct value *mean = reduce(trace, x, average), *centred = binary(trace, SUBTRACT, x, mean);
    struct value *variance = reduce(trace, binary(trace, MULTIPLY, centred, centred), average);
    struct value *deviation = unary(trace, SQUARE_ROOT, with_number(trace, ADD, variance, epsilon));
    set_output(trace, 1, mean);
    set_output(trace, 2, binary(trace, DIVIDE, scalar(trace, F32, 1), deviation));
}

static struct value *trace_layer(struct trace *trace, const struct node *node, struct value **in)
{
    struct value *x = in[0];
    const struct normalisation how = {
        .axis = checked_axis(integer_attribute(node, "axis", -1), x->shape.rank),
        .is_centred = node->op->detail,
        .epsilon = epsilon_of(node)};
    if (node->outputs.count > 1)
        trace_statistics(trace, x, how.axis, how.epsilon);
    x = reshape(trace, norm(trace, flattened(trace, x, how.axis), how), x->shape);
    return affine(trace, cast(trace, x, output_of(node, 0)->type), in[1], in[2]);
}

static const char *refuse_norm(const struct node *node)
{
    if (integer_attribute(node, "stash_type", 1) != 1)
        return "its stash_type is not f32";
    if (integer_attribute(node, "training_mode", 0) || !integer_attribute(node, "spatial", 1))
        return "it is not one of inference";
    return node->outputs.count > 1 && !node->op->detail ? "its further outputs are not served"
                                                        : NULL;
}

/* Only the centred form has a shift, before its bias. */
static struct value *trace_skip(struct trace *trace, const struct node *node, struct value **in)
{
    enum { SKIP = 1, SCALE, SUM_OUTPUT = 3 };
    const struct normalisation how = {.axis = checked_axis(-1, in[0]->shape.rank),
                                      .is_centred = node->op->detail,
                                      .epsilon = real_attribute(node, "epsilon", 1e-12)};
    struct value *shift = how.is_centred ? in[SCALE + 1] : NULL,
                 *bias = in[SCALE + 1 + how.is_centred];
    struct value *sum =
        binary(trace, ADD, bias ? binary(trace, ADD, in[0], bias) : in[0], in[SKIP]);
    sum = reshape(trace, sum, in[0]->shape);
    set_output(trace, SUM_OUTPUT, sum);
    return affine(trace, norm(trace, sum, how), in[SCALE], shift);
}

static const char *refuse_skip(const struct node *node)
{
    return output_of(node, 1) || output_of(node, 2) ? "its statistics are not served" : NULL;
}

/* Of each group of an image's channels, as batch x groups x 1. */
static struct value *group_means(struct trace *trace, struct value *x, int64_t groups)
{
    const int64_t *size = x->shape.size;
    unsigned pixels = (1U << x->shape.rank) - (1U << 2);
    x = reduce(trace, cast(trace, x, F32), (struct reduction){ADD, pixels, true});
    x = reshape(trace, x, SHAPE(size[0], groups, size[1] / groups));
    return groups == size[1] ? x : reduce(trace, x, (struct reduction){ADD, 1U << 2, true});
}

/* From a number for each group to one that broadcasts over each channel of the image. */
static struct value *for_each_channel(struct trace *trace, struct value *numbers,
                                      struct shape image)
{
    int64_t groups = numbers->shape.size[numbers->shape.rank - 2];
    numbers = expand(trace, numbers, SHAPE(image.size[0], groups, image.size[1] / groups));
    return reshape(trace, numbers,
                   joined_shapes(axes_between(image, 0, 2), with_rank(NO_AXES, image.rank - 2)));
}

/* Reductions and maps leave a large image channels-last, and give the whole device work, which its
 * few long rows would not. The result is f32. */
static struct value *normalise_image(struct trace *trace, struct value *x, int64_t groups)
{
    struct value *mean = for_each_channel(trace, group_means(trace, x, groups), x->shape);
    struct value *centred = binary(trace, SUBTRACT, cast(trace, x, F32), mean);
    struct value *variance = group_means(trace, binary(trace, MULTIPLY, centred, centred), groups);
    variance = with_number(trace, ADD, variance, epsilon_of(trace->node));
    struct value *factor =
        unary(trace, SQUARE_ROOT, binary(trace, DIVIDE, scalar(trace, F32, 1), variance));
    centred = binary(trace, SUBTRACT, cast(trace, x, F32), mean); /* again, so it is never stored */
    return binary(trace, MULTIPLY, centred, for_each_channel(trace, factor, x->shape));
}

static bool is_large_image(struct shape shape)
{
    enum { LEAST_PIXELS = 1024 };
    return element_count(shape) &&
           element_count(axes_between(shape, 2, shape.rank)) >= LEAST_PIXELS;
}

/* PyTorch exports a group norm as an instance norm of an image that is reshaped into its groups. */
static bool is_regrouped(const struct value *x)
{
    if (x->kind != RESHAPE || !is_large_image(x->inputs[0]->shape))
        return false;
    const int64_t *image = x->inputs[0]->shape.size;
    return image[0] == x->shape.size[0] && image[1] % x->shape.size[1] == 0;
}

static struct value *trace_groups(struct trace *trace, const struct node *node, struct value **in)
{
    struct value *x = in[0];
    int64_t channels = x->shape.size[checked_axis(1, x->shape.rank)];
    int64_t groups = integer_attribute(node, "num_groups", channels);
    if (channels % larger(groups, 1) || (groups < 1 && channels))
        fail("num_groups does not divide the channels of %s", print_shape(x->shape).text);
    struct value *image = is_regrouped(x) ? x->inputs[0] : x;
    if (is_large_image(image->shape)) {
        struct value *scale =
            for_each_channel(trace, reshape(trace, in[1], SHAPE(channels, 1)), image->shape);
        struct value *shift =
            for_each_channel(trace, reshape(trace, in[2], SHAPE(channels, 1)), image->shape);
        struct value *y = affine(trace, normalise_image(trace, image, groups), scale, shift);
        return reshape(trace, cast(trace, y, x->type), x->shape);
    }
    int64_t length = element_count(axes_between(x->shape, 1, x->shape.rank)) / larger(groups, 1);
    const struct normalisation how = {.axis = 2, .is_centred = true, .epsilon = epsilon_of(node)};
    x = norm(trace, reshape(trace, x, SHAPE(x->shape.size[0], groups, length)), how);
    x = reshape(trace, x, in[0]->shape);
    return affine(trace, x, along_axis(trace, in[1], x, 1), along_axis(trace, in[2], x, 1));
}

static struct value *trace_batch(struct trace *trace, const struct node *node, struct value **in)
{
    struct value *x = in[0], *given[5];
    for (int i = 1; i < COUNT_OF(given); i++)
        given[i] = along_axis(trace, cast(trace, in[i], F32), x, x->shape.rank > 1);
    struct value *variance = with_number(trace, ADD, given[4], epsilon_of(node));
    struct value *scale = binary(trace, DIVIDE, given[1], unary(trace, SQUARE_ROOT, variance));
    return affine(trace, x, scale,
                  binary(trace, SUBTRACT, given[2], binary(trace, MULTIPLY, given[3], scale)));
}

const struct op normalisation_ops[] = {
    {"BatchNormalization", 7, REALS, LAUNCHES, trace_batch, 0,
     "epsilon momentum spatial training_mode", 0, refuse_norm},
    {"GroupNormalization", 21, REALS, LAUNCHES, trace_groups, 0, "epsilon num_groups stash_type", 0,
     refuse_norm},
    {"InstanceNormalization", 6, REALS, LAUNCHES, trace_groups, 0, "epsilon"},
    {"LayerNormalization", 1, REALS, LAUNCHES, trace_layer, true, "axis epsilon stash_type", 0,
     refuse_norm},
    {"LogSoftmax", 1, REALS, LAUNCHES, trace_softmax, true, "axis"},
    {"RMSNormalization", 23, REALS, LAUNCHES, trace_layer, false, "axis epsilon stash_type", 0,
     refuse_norm},
    {"SimplifiedLayerNormalization", 1, REALS, LAUNCHES, trace_layer, false,
     "axis epsilon stash_type", 0, refuse_norm},
    {"Softmax", 1, REALS, LAUNCHES, trace_softmax, false, "axis"},
    {"com.microsoft.SkipLayerNormalization", 1, REALS, LAUNCHES, trace_skip, true, "epsilon", 0,
     refuse_skip},
    {"com.microsoft.SkipSimplifiedLayerNormalization", 1, REALS, LAUNCHES, trace_skip, false,
     "epsilon", 0, refuse_skip},
    {0},
};
