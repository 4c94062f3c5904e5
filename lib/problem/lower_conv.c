/* Each group of a convolution is one product of the batch. */
#include "problem/contraction.h"

static int64_t pixel_count(const struct window *window)
{
    return window->images * window->output[0] * window->output[1] * window->output[2];
}

static bool maps_pixels_to_themselves(const struct window *window)
{
    for (int axis = 0; axis < CLGEMM_MAX_RANK; axis++)
        if (window->filter[axis] != 1 || window->stride[axis] != 1 || window->padding[axis] ||
            window->output[axis] != window->input[axis])
            return false;
    return true;
}

/* A window whose pixels map to themselves is a plain matrix, of rank 0. */
static void lay_out_input(struct window *window, int rank, int64_t channels, int64_t pitch)
{
    window->channels = window->tap_pitch = channels;
    window->rank = maps_pixels_to_themselves(window) ? 0 : rank;
    for (int axis = 0; axis < CLGEMM_MAX_RANK; axis++) {
        window->input_pitch[axis] = pitch;
        pitch = saturating_mul(pitch, window->input[axis]);
    }
    window->image_pitch = pitch;
}

/* The geometry of the forward convolution. A transposed one is the data gradient of its reverse. */
static struct window forward_window(const clgemm_conv *conv)
{
    struct window window = {.images = conv->batch};
    bool reversed = conv->pass == CLGEMM_TRANSPOSED;
    for (int axis = 0; axis < CLGEMM_MAX_RANK; axis++) {
        int given = (int)conv->rank - 1 - axis;
        (reversed ? window.output : window.input)[axis] = given < 0 ? 1 : conv->input[given];
        (reversed ? window.input : window.output)[axis] =
            given < 0 ? 1 : clg_conv_output(conv, given);
        window.filter[axis] = given < 0 ? 1 : conv->filter[given];
        window.stride[axis] = given < 0 ? 1 : conv->stride[given];
        window.dilation[axis] = given < 0 ? 1 : conv->dilation[given];
        window.padding[axis] = given < 0 ? 0 : conv->padding[given];
    }
    return window;
}

static void place(struct operand *operand, int64_t ld, int64_t group_stride, bool k_major)
{
    operand->ld = ld;
    operand->batch_stride[0] = group_stride;
    operand->k_major = k_major;
}

/* cl/common/tiles.cl derives each phase in the same way. */
static void split_into_phases(struct phases *phases, struct window *window)
{
    phases->count = 1;
    for (int axis = 0; axis < CLGEMM_MAX_RANK; axis++) {
        int64_t stride = phases->stride[axis] = window->stride[axis];
        int64_t dilation = phases->dilation[axis] = window->dilation[axis];
        phases->size[axis] = window->input[axis];
        phases->filter[axis] = window->filter[axis];
        phases->padding[axis] = window->padding[axis];
        phases->count *= stride;
        window->input[axis] = window->output[axis];
        window->output[axis] = ceil_div(phases->size[axis], stride);
        window->filter[axis] = ceil_div(phases->filter[axis], stride / gcd(stride, dilation));
        window->stride[axis] = 1;
        window->dilation[axis] = dilation / gcd(stride, dilation);
        window->padding[axis] = (phases->filter[axis] - 1) * dilation - phases->padding[axis];
    }
}

/* The passes that write pixels: `read` is the tensor that they slide over. */
static void lower_sliding(struct contraction *contraction, const clgemm_conv *conv,
                          struct stored_matrix read)
{
    struct window *window = &contraction->window;
    int64_t channels = read.length / conv->groups;
    bool backwards = conv->pass != CLGEMM_FORWARD;
    if (backwards)
        split_into_phases(&contraction->phases, window);
    lay_out_input(window, (int)conv->rank, channels, read.ld);
    if (contraction->phases.count > 1)
        window->rank = (int)conv->rank;
    contraction->m = pixel_count(window);
    contraction->k = tap_count(window) * channels;
    int64_t n = contraction->n, k = contraction->k;
    place(&contraction->a, read.ld, channels, true);
    place(&contraction->b, k, n * k, true);
    if (window->rank && (k || contraction->phases.count > 1))
        return;
    if (backwards) { /* the filter is a plain matrix as it is */
        bool strided = contraction->b.zero.spread == CLGEMM_PER_COLUMN;
        place(&contraction->b, strided ? 1 : n, n * k, strided);
        contraction->b.strided = strided;
        contraction->b.inc = strided ? n : 1;
    }
    *window = (struct window){0};
    contraction->phases = (struct phases){0};
}

static void lower_filter_gradient(struct contraction *contraction, const clgemm_conv *conv)
{
    struct window *window = &contraction->window;
    int64_t channels = conv->in_channels / conv->groups, m = conv->out_channels / conv->groups;
    lay_out_input(window, (int)conv->rank, channels, conv->in_pitch);
    window->on_b = true;
    contraction->m = m;
    contraction->n = tap_count(window) * channels;
    contraction->k = pixel_count(window);
    place(&contraction->a, conv->out_pitch, m, false);
    place(&contraction->b, conv->in_pitch, channels, false);
    place(&contraction->out, contraction->n, m * contraction->n, false);
    place(&contraction->c, contraction->n, m * contraction->n, false);
    if (!window->rank)
        *window = (struct window){0};
}

/* A row of ones times the gradient. */
static void lower_bias_gradient(struct contraction *contraction, const clgemm_conv *conv)
{
    contraction->batch = contraction->batch_size[0] = contraction->m = 1;
    contraction->n = conv->out_channels;
    contraction->k = pixel_count(&contraction->window);
    contraction->window = (struct window){0};
    contraction->b = contraction->a;
    contraction->a.ones = true;
    place(&contraction->a, 0, 0, true);
    place(&contraction->b, conv->out_pitch, 0, false);
    place(&contraction->out, contraction->n, 0, false);
    place(&contraction->c, contraction->n, 0, false);
}

void clg_add_pointwise_window(struct contraction *contraction, int rank, bool on_b)
{
    const int64_t pixels = on_b ? contraction->k : contraction->m;
    contraction->window = (struct window){.images = 1,
                                          .on_b = on_b,
                                          .input = {pixels, 1, 1},
                                          .output = {pixels, 1, 1},
                                          .filter = {1, 1, 1},
                                          .stride = {1, 1, 1},
                                          .dilation = {1, 1, 1}};
    lay_out_input(&contraction->window, rank, on_b ? contraction->n : contraction->k,
                  on_b ? contraction->b.ld : contraction->a.ld);
    contraction->window.rank = rank;
}

bool clg_is_pointwise(const struct contraction *contraction)
{
    return is_window(contraction, &contraction->a) && !contraction->phases.count &&
           maps_pixels_to_themselves(&contraction->window);
}

void clg_lower_conv(struct contraction *contraction, const clgemm_conv *conv)
{
    struct stored_matrix out = clg_conv_matrix(conv, CLGEMM_BUFFER_OUT);
    contraction->batch = contraction->batch_size[0] = conv->groups;
    contraction->b_axes = contraction->shared_axes = 1;
    contraction->epilogue.coordinates = PIXEL_AND_CHANNEL;
    contraction->window = forward_window(conv);
    if (conv->pass == CLGEMM_FILTER_GRADIENT) {
        lower_filter_gradient(contraction, conv);
    } else if (conv->pass == CLGEMM_BIAS_GRADIENT) {
        lower_bias_gradient(contraction, conv);
    } else {
        contraction->n = out.length / conv->groups;
        place(&contraction->out, out.ld, contraction->n, false);
        place(&contraction->c, clg_conv_matrix(conv, CLGEMM_BUFFER_C).ld, contraction->n, false);
        lower_sliding(contraction, conv, clg_conv_matrix(conv, CLGEMM_BUFFER_A));
    }
    if (contraction->batch == 1)
        contraction->a.batch_stride[0] = contraction->b.batch_stride[0] =
            contraction->c.batch_stride[0] = contraction->out.batch_stride[0] = 0;
}
