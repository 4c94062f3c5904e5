/* Copies rows of a window's im2col matrix as bytes, a row of the filter at a time where its taps
 * are adjacent. Copies and fills are whole vectors: what they spill, the next one overwrites. */

#define WINDOW_ELEMENT_BYTES (int)(UNIT(WINDOW_SIDE) * sizeof(input))

INLINE void copy_vectors(__global uchar *to, __global const uchar *from, int length)
{
#pragma nounroll
    for (int at = 0; at < length; at += VECTOR_BYTES)
        SET(uint, VECTOR_BYTES_AS_WORDS, GET(uint, VECTOR_BYTES_AS_WORDS, from + at), to + at);
}

INLINE void fill_bytes(__global uchar *to, uint word, int length)
{
#pragma nounroll
    for (int at = 0; at < length; at += VECTOR_BYTES)
        SET(uint, VECTOR_BYTES_AS_WORDS, word, to + at);
}

/* Adjacent taps of one pixel: `length` elements, from `channel` of the first one. */
struct taps {
    int count, channel, length;
};

/* For taps of which only some are stored, or which end too near the input's `end` for vectors. */
OUTLINE void copy_edge(__global uchar *to, __global const uchar *from, __global const uchar *end,
                       struct taps taps, int channels, long first_tap, long end_tap, uint padding)
{
#define BYTES_BEFORE(tap)                                                                          \
    (clamp((int)clamp(tap, 0L, (long)taps.count) * channels - taps.channel, 0, taps.length) *      \
     WINDOW_ELEMENT_BYTES)
    const int first = BYTES_BEFORE(first_tap), last = max(first, BYTES_BEFORE(end_tap));
    fill_bytes(to, padding, first);
    if (end - from - last >= VECTOR_BYTES)
        copy_vectors(to + first, from + first, last - first);
    else
        _Pragma("nounroll") for (int at = first; at < last; at++) to[at] = from[at];
    fill_bytes(to + last, padding, taps.length * WINDOW_ELEMENT_BYTES - last);
}

/* `depth` taps and channels from `k` on, for each of `count` pixels. Rows are `pitch` bytes apart,
 * and need a vector to spare. Padding becomes `padding`. */
OUTLINE void gather_window(__global uchar *restrict to, long pitch,
                           const struct call *restrict call, int batch, int pixel, int count, int k,
                           int depth, uint padding)
{
    const enum side side = WINDOW_SIDE;
    const struct window_arguments *window = window_of(call->sizes);
    __global const input *start =
        (side == SIDE_A ? call->a : call->b) + batch_offset(call, placement_of(call, side), batch);
    __global const uchar *end = (__global const uchar *)start + call->sizes->blocking.window_bytes;
    const int channels = window->channels, stride = window->stride[0], width = window->input[0];
    const long step = stride * window->input_pitch[0] * sizeof(input);
    const bool joins = window->dilation[0] == 1 && window->input_pitch[0] == channels * UNIT(side);
    /* The pixels of one row of the output are evenly spaced. */
    for (int pixels; count > 0; count -= pixels, pixel += pixels, to += pixels * pitch) {
        int position[3], row = pixel;
        __global const input *corner = start + locate_pixel(position, window, pixel);
        pixels = min(count, (int)window->output[0].value - divide(&row, &window->output[0]));
        struct taps taps;
        for (int done = 0; done < depth; done += taps.length) {
            int shift[3], tap = k + done;
            taps.channel = divide(&tap, &window->tap_pitch);
            __global const uchar *from =
                (__global const uchar *)(corner + locate_tap(shift, window, tap) +
                                         (long)taps.channel * UNIT(side));
            taps.count = joins ? window->filter[0].value - shift[0] : 1;
            taps.length = min(depth - done, taps.count * channels - taps.channel);
            const int bytes = taps.length * WINDOW_ELEMENT_BYTES;
            bool is_stored = true;
#pragma unroll
            for (int axis = 1; axis < RANK; axis++)
                is_stored &= (uint)position[axis] + shift[axis] < (uint)window->input[axis];
            const bool has_room = end - from - (pixels - 1) * step - bytes >= VECTOR_BYTES;
            const ulong inner_places = is_stored && has_room ? max(width - taps.count + 1, 0) : 0;
            __global uchar *part = to + done * WINDOW_ELEMENT_BYTES;
            long x = position[0] + shift[0];
#pragma nounroll
            for (int i = 0; i < pixels; i++, x += stride, from += step, part += pitch) {
                if (side == SIDE_B) /* the main loop prefetches only a window of A */
                    prefetch_line(from + 2 * GATHERED_PIXELS * step);
                if ((ulong)x < inner_places)
                    copy_vectors(part, from, bytes);
                else
                    copy_edge(part, from, end, taps, channels, -x, is_stored ? width - x : 0,
                              padding);
            }
        }
    }
}
