#include "tooling/reference.h"

#include <math.h>

/* The filter slides over the wide tensor, and the narrow one has a pixel for each of its positions.
 * They are x and y, or for a transposed convolution y and x. */
struct tensor_shape {
    int64_t size[CLGEMM_MAX_RANK], pixels, channels, pitch;
};

struct geometry {
    const clgemm_conv *conv;
    struct tensor_shape wide, narrow;
    int64_t taps;
};

static struct geometry geometry_of(const clgemm_conv *conv)
{
    struct tensor_shape x = {{0}, conv->batch, conv->in_channels, conv->in_pitch};
    struct tensor_shape y = {{0}, conv->batch, conv->out_channels, conv->out_pitch};
    bool transposed = conv->pass == CLGEMM_TRANSPOSED;
    int64_t taps = 1;
    for (int axis = 0; axis < conv->rank; axis++) {
        int64_t last_tap = (conv->filter[axis] - 1) * conv->dilation[axis];
        int64_t padding = conv->padding[axis] + conv->padding_after[axis];
        x.size[axis] = conv->input[axis];
        y.size[axis] = transposed
                           ? (x.size[axis] - 1) * conv->stride[axis] + last_tap + 1 - padding +
                                 conv->output_padding[axis]
                           : (x.size[axis] + padding - 1 - last_tap) / conv->stride[axis] + 1;
        x.pixels *= x.size[axis];
        y.pixels *= y.size[axis];
        taps *= conv->filter[axis];
    }
    return (struct geometry){conv, transposed ? y : x, transposed ? x : y, taps};
}

struct output_shape conv_shape(const clgemm_conv *conv)
{
    struct geometry geometry = geometry_of(conv);
    const struct tensor_shape *out =
        conv->pass == CLGEMM_FORWARD ? &geometry.narrow : &geometry.wide;
    if (conv->pass == CLGEMM_FILTER_GRADIENT)
        return (struct output_shape){conv->out_channels,
                                     geometry.taps * conv->in_channels / conv->groups};
    return conv->pass == CLGEMM_BIAS_GRADIENT ? (struct output_shape){1, conv->out_channels}
                                              : (struct output_shape){out->pixels, out->channels};
}

int64_t conv_offset(const clgemm_conv *conv, clgemm_buffer buffer, int64_t index)
{
    bool is_x = conv->pass == CLGEMM_DATA_GRADIENT;
    int64_t channels = is_x ? conv->in_channels : conv->out_channels;
    int64_t pitch = buffer == CLGEMM_BUFFER_C && conv->c_pitch != CLGEMM_AS_OUTPUT ? conv->c_pitch
                    : is_x                                                         ? conv->in_pitch
                           : conv->out_pitch;
    return conv->pass >= CLGEMM_FILTER_GRADIENT ? index
                                                : index / channels * pitch + index % channels;
}

/* The pixel of the other tensor that a tap joins to `pixel`, or -1 if there is none. */
static int64_t partner(const struct geometry *geometry, bool from_narrow, int64_t pixel,
                       int64_t tap)
{
    const clgemm_conv *conv = geometry->conv;
    const int64_t *from = from_narrow ? geometry->narrow.size : geometry->wide.size;
    const int64_t *to = from_narrow ? geometry->wide.size : geometry->narrow.size;
    int64_t found = 0, pitch = 1;
    for (int axis = (int)conv->rank - 1; axis >= 0; axis--) {
        int64_t shift = tap % conv->filter[axis] * conv->dilation[axis] - conv->padding[axis];
        int64_t at = pixel % from[axis];
        if (!from_narrow && (at - shift) % conv->stride[axis])
            return -1;
        at = from_narrow ? at * conv->stride[axis] + shift : (at - shift) / conv->stride[axis];
        if (at < 0 || at >= to[axis])
            return -1;
        found += at * pitch;
        pitch *= to[axis];
        pixel /= from[axis];
        tap /= conv->filter[axis];
    }
    return found + pixel * pitch;
}

/* Of one channel, among the pixels that can share a tile of Winograd's with an output. */
static double largest_nearby(const struct reference *reference, const struct geometry *geometry,
                             int64_t pixel, int64_t channel)
{
    enum { REACH = 4 };
    const clgemm_conv *conv = geometry->conv;
    bool forward = conv->pass == CLGEMM_FORWARD;
    const struct tensor_shape *out = forward ? &geometry->narrow : &geometry->wide;
    const struct tensor_shape *in = forward ? &geometry->wide : &geometry->narrow;
    const int64_t row = pixel / max64(out->size[1], 1), image = row / max64(out->size[0], 1);
    int64_t centre[2] = {row - image * out->size[0], pixel - row * out->size[1]}, first[2], end[2];
    for (int axis = 0; axis < 2; axis++) {
        centre[axis] += forward ? 1 - conv->padding[axis] : conv->padding[axis] - 1;
        first[axis] = max64(centre[axis] - REACH, 0);
        end[axis] = min64(centre[axis] + REACH + 1, in->size[axis]);
    }
    int64_t top = image * in->size[0];
    double largest = 0;
    for (int64_t y = first[0]; y < end[0]; y++)
        for (int64_t x = first[1]; x < end[1]; x++) {
            double size = fabs(value_at(reference, CLGEMM_BUFFER_A,
                                        ((top + y) * in->size[1] + x) * in->pitch + channel));
            largest = size > largest ? size : largest;
        }
    return largest;
}

static void sum_over_taps(struct running_sum *running, const struct geometry *geometry,
                          int64_t index)
{
    bool forward = geometry->conv->pass == CLGEMM_FORWARD;
    const struct tensor_shape *out = forward ? &geometry->narrow : &geometry->wide;
    const struct tensor_shape *in = forward ? &geometry->wide : &geometry->narrow;
    int64_t ins = in->channels / geometry->conv->groups,
            outs = out->channels / geometry->conv->groups;
    int64_t channel = index % out->channels, first = channel / outs * ins;
    running->product.place = (struct place){0, index / out->channels, channel};
    running->product.b_line = running->product.shared_column = channel;
#define FILTER_INDEX(tap, i)                                                                       \
    (forward ? (channel * geometry->taps + (tap)) * ins + (i)                                      \
             : ((first + (i)) * geometry->taps + (tap)) * outs + channel % outs)
    for (int64_t tap = 0; tap < geometry->taps; tap++) {
        int64_t pixel = partner(geometry, forward, index / out->channels, tap);
        for (int64_t i = 0; pixel >= 0 && i < ins; i++)
            add_term(running, pixel * in->pitch + first + i, FILTER_INDEX(tap, i), 0);
    }
    const struct reference *reference = running->reference;
    for (int64_t i = 0, count = clg_suits_winograd(reference->problem) ? ins : 0; i < count; i++) {
        double largest = largest_nearby(reference, geometry, index / out->channels, first + i);
        for (int64_t tap = 0; tap < geometry->taps; tap++)
            running->product.tile_magnitude +=
                largest * fabs(value_at(reference, CLGEMM_BUFFER_B, FILTER_INDEX(tap, i)));
    }
}

static void sum_over_pixels(struct running_sum *running, const struct geometry *geometry,
                            int64_t index)
{
    const clgemm_conv *conv = geometry->conv;
    int64_t ins = conv->in_channels / conv->groups, outs = conv->out_channels / conv->groups;
    int64_t filter = index / ins / geometry->taps, channel = filter / outs * ins + index % ins;
    for (int64_t pixel = 0; pixel < geometry->narrow.pixels; pixel++) {
        int64_t under = partner(geometry, true, pixel, index / ins % geometry->taps);
        if (under >= 0)
            add_term(running, pixel * conv->out_pitch + filter, under * conv->in_pitch + channel,
                     0);
    }
}

void sum_conv(struct running_sum *running, int64_t index)
{
    const clgemm_conv *conv = &running->reference->problem->conv;
    struct geometry geometry = geometry_of(conv);
    if (conv->pass < CLGEMM_FILTER_GRADIENT)
        sum_over_taps(running, &geometry, index);
    else if (conv->pass == CLGEMM_FILTER_GRADIENT)
        sum_over_pixels(running, &geometry, index);
    else
        for (int64_t pixel = 0; pixel < geometry.narrow.pixels; pixel++)
            add_term(running, pixel * conv->out_pitch + index, -1, 0);
}
