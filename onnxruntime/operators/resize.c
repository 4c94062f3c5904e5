/* Operators that change an image's size. */
#include "operators/operators.h"

#include <math.h>

enum { SCALES = 2, SIZES };

static const char *refuse_resize(const struct node *node)
{
    static const char mapping[] = "coordinate_transformation_mode";
    bool blends = attribute_is(node, "mode", "linear") || attribute_is(node, "mode", "cubic");
    if (!attribute_is(node, "mode", "nearest") && !(blends && is_real(input_of(node, 0)->type)))
        return "its mode is not served";
    if (!attribute_is(node, mapping, "half_pixel") && !attribute_is(node, mapping, "asymmetric") &&
        !attribute_is(node, mapping, "pytorch_half_pixel") &&
        !attribute_is(node, mapping, "align_corners"))
        return "its coordinate_transformation_mode is not served";
    if (integer_attribute(node, "antialias", 0) || integer_attribute(node, "exclude_outside", 0))
        return "antialias and exclude_outside are not served";
    if (node->version >= 18 && !attribute_is(node, "keep_aspect_ratio_policy", "stretch"))
        return "its keep_aspect_ratio_policy is not served";
    return NULL;
}

/* Where an output lies in the input. In f32, as ONNX Runtime has it, since ties depend on that. */
static float source_of(const struct node *node, float at, float scale, float from, float to)
{
    static const char mapping[] = "coordinate_transformation_mode";
    if (attribute_is(node, mapping, "asymmetric"))
        return at / scale;
    if (to == 1 && !attribute_is(node, mapping, "half_pixel"))
        return 0;
    return attribute_is(node, mapping, "align_corners") ? at * (from - 1) / (to - 1)
                                                        : (at + 0.5F) / scale - 0.5F;
}

static float nearest(const struct node *node, float at)
{
    return attribute_is(node, "nearest_mode", "floor")               ? floorf(at)
           : attribute_is(node, "nearest_mode", "ceil")              ? ceilf(at)
           : attribute_is(node, "nearest_mode", "round_prefer_ceil") ? floorf(at + 0.5F)
                                                                     : ceilf(at - 0.5F);
}

/* The share of an input in an output that lies so far from it. */
static float weight_of(const struct node *node, float distance)
{
    if (attribute_is(node, "mode", "linear"))
        return 1 - distance;
    double a = real_attribute(node, "cubic_coeff_a", -0.75), d = distance;
    return (float)(d <= 1 ? ((a + 2) * d - (a + 3)) * d * d + 1 : a * (((d - 5) * d + 8) * d - 4));
}

static struct value *resize_axis(struct trace *trace, struct value *x, int axis, int64_t size,
                                 float scale)
{
    const struct node *node = trace->node;
    int64_t from = x->shape.size[axis];
    if (size == from && scale == 1)
        return x;
    int taps = attribute_is(node, "mode", "cubic")    ? 4
               : attribute_is(node, "mode", "linear") ? 2
                                                      : 1;
    struct value *sum = NULL;
    for (int tap = 0; tap < taps; tap++) {
        void *data;
        struct view weights = host_view(&trace->pool, F32, SHAPE(size), &data);
        int64_t *indices = NEW(&trace->pool, int64_t, size), offset = tap - (taps - 1) / 2;
        for (int64_t i = 0; i < size; i++) {
            float at = source_of(node, (float)i, scale, (float)from, (float)size);
            at = taps == 4 ? at : fmaxf(fminf(at, (float)(from - 1)), 0);
            float place = taps == 1 ? nearest(node, at) : floorf(at) + (float)offset;
            indices[i] = smaller(larger((int64_t)place, 0), from - 1);
            ((float *)data)[i] = weight_of(node, fabsf(at - place));
        }
        struct value *term = take(trace, x, axis, integers(trace, SHAPE(size), indices));
        if (taps > 1)
            term =
                binary(trace, MULTIPLY, term, along_axis(trace, known(trace, weights), term, axis));
        sum = sum ? binary(trace, ADD, sum, term) : term;
    }
    return sum;
}

static struct value *trace_resize(struct trace *trace, const struct node *node, struct value **in)
{
    struct value *x = in[0];
    bool has_sizes = in[SIZES] && element_count(in[SIZES]->shape);
    const struct value *given = in[has_sizes ? SIZES : SCALES];
    struct list axes = list_of(trace, NULL, "axes");
    int count = axes.count ? axes.count : x->shape.rank;
    if (!given || element_count(given->shape) != count)
        fail("it needs a scale or a size for each of %d axes", count);
    for (int i = 0; i < count; i++) {
        int axis = checked_axis(axes.count ? axes.at[i] : i, x->shape.rank);
        double number = known_real(given, i);
        float from = (float)x->shape.size[axis];
        double size = has_sizes ? number : floorf((float)number * from);
        if (!(size >= 0 && size <= MOST_ELEMENTS))
            fail("%g is not a scale or a size", number);
        x = resize_axis(trace, x, axis, (int64_t)size, (float)number / (has_sizes ? from : 1));
    }
    /* ONNX Runtime and PyTorch leave it alone if no scale is enough to change a size. */
    return same_shape(x->shape, in[0]->shape) ? in[0] : x;
}

static const int64_t *image_sizes(const struct value *x, int64_t block)
{
    if (x->shape.rank != 4 || block < 1 || block > INT16_MAX)
        fail("%s is not images for its blocksize", print_shape(x->shape).text);
    return x->shape.size;
}

static struct value *trace_to_space(struct trace *trace, const struct node *node, struct value **in)
{
    int64_t block = integer_attribute(node, "blocksize", 0);
    const int64_t *size = image_sizes(in[0], block), channels = size[1] / (block * block);
    bool is_outer = attribute_is(node, "mode", "CRD");
    struct value *x = reshape(trace, in[0],
                              is_outer ? SHAPE(size[0], channels, block, block, size[2], size[3])
                                       : SHAPE(size[0], block, block, channels, size[2], size[3]));
    x = transpose(trace, x,
                  is_outer ? (struct order){{0, 1, 4, 2, 5, 3}}
                           : (struct order){{0, 3, 4, 1, 5, 2}});
    return reshape(trace, x, SHAPE(size[0], channels, size[2] * block, size[3] * block));
}

static struct value *trace_to_depth(struct trace *trace, const struct node *node, struct value **in)
{
    int64_t block = integer_attribute(node, "blocksize", 0);
    const int64_t *size = image_sizes(in[0], block);
    int64_t height = size[2] / block, width = size[3] / block;
    struct value *x = reshape(trace, in[0], SHAPE(size[0], size[1], height, block, width, block));
    x = transpose(trace, x, (struct order){{0, 3, 5, 1, 2, 4}});
    return reshape(trace, x, SHAPE(size[0], size[1] * block * block, height, width));
}

const struct op resize_ops[] = {
    {"DepthToSpace", 1, ANY_TYPE, FOLDS, trace_to_space, 0, "blocksize mode"},
    {"Resize", 11, NUMBERS, FOLDS, trace_resize, 0,
     "antialias axes coordinate_transformation_mode cubic_coeff_a exclude_outside "
     "extrapolation_value keep_aspect_ratio_policy mode nearest_mode",
     ON_HOST(SCALES) | ON_HOST(SIZES), refuse_resize},
    {"SpaceToDepth", 1, ANY_TYPE, FOLDS, trace_to_depth, 0, "blocksize"},
    {0},
};
