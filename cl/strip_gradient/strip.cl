/* A work-item's part of a strip: the gradients of PIXELS outputs along a row, and the inputs that
 * ROWS by TAPS of the filter meet there. They wait in registers as they were loaded. */

/* Pixels share the inputs under their taps, unless those are far apart. */
#define REACH ((PIXELS - 1) * STRIDE + (TAPS - 1) * DILATION + 1)
#define SLOTS SMALLER(REACH, (PIXELS * TAPS))
#define SLOT(pixel, tap) (SLOTS == REACH ? (pixel)*STRIDE + (tap)*DILATION : (pixel)*TAPS + (tap))
#define X_OF(slot) (SLOTS == REACH ? (slot) : (slot) / TAPS * STRIDE + (slot) % TAPS * DILATION)

#if LOADED_PAIRS
typedef VECTOR(uint, LOADED_PAIRS) loaded;
#if LOADED_PAIRS == 1
#define WIDEN(words) JOIN(JOIN(from_, A_TYPE), _pair)(words)
#else
#define WIDEN(words) WIDEN_PAIRS(A_TYPE, words)
#endif
#else
typedef lanes loaded;
#define WIDEN(vector) (vector)
#endif

struct job {
    int channel, tap; /* the first of each */
    int shift[ROWS][3];
    long offset[ROWS];
};

struct strip {
    loaded gradients[PIXELS], inputs[ROWS][SLOTS];
    int pixels;       /* that the output has from the first on */
    uint left;        /* the place of the first input in its row */
    uint width[ROWS]; /* of that row, or 0 for one of padding */
};

/* Outside the row it reads the `last` pixel, since a branch would keep the loads apart. */
INLINE loaded load_pixel(const struct call *call, enum side side, __global const input *row, uint x,
                         uint last)
{
    const uint pitch = placement_of(call, side)->ld * sizeof(input);
    __global const input *from = SHIFTED(const input, row, (size_t)min(x, last) * pitch);
#if LOADED_PAIRS
    return AT(uint, LOADED_PAIRS, from);
#else
    const struct line line = {0};
    return elements(call, side, &line, from, 0, SIDED(side, ALIGNED));
#endif
}

INLINE void load_strip(struct strip *strip, const struct call *call, const struct job *job,
                       int number)
{
    const struct arguments *sizes = call->sizes;
    const struct window_arguments *window = &sizes->window;
    const int width = window->output[0].value;
    const int x = divide(&number, &sizes->strips.in_a_row) * PIXELS, pixel = number * width + x;
    __global const input *outputs = call->a + pixel * sizes->a.ld + (long)job->channel * A_UNIT;
    strip->pixels = RAGGED ? width - x : PIXELS;
#pragma unroll
    for (int i = 0; i < PIXELS; i++)
        strip->gradients[i] = load_pixel(call, SIDE_A, outputs, i, strip->pixels - 1);
    int corner[3];
    long offset = locate_pixel(corner, window, pixel);
    offset -= corner[0] * window->input_pitch[0];
    strip->left = (uint)corner[0] + job->tap * (uint)DILATION;
#pragma unroll
    for (int row = 0; row < ROWS; row++) {
        bool is_stored = true;
#pragma unroll
        for (int axis = 1; axis < RANK; axis++)
            is_stored &= (uint)corner[axis] + job->shift[row][axis] < (uint)window->input[axis];
        __global const input *inputs =
            call->b + (long)job->channel * B_UNIT + (is_stored ? offset + job->offset[row] : 0);
        strip->width[row] = is_stored ? window->input[0] : 0;
#pragma unroll
        for (int slot = 0; slot < SLOTS; slot++)
            strip->inputs[row][slot] =
                load_pixel(call, SIDE_B, inputs, strip->left + X_OF(slot), window->input[0] - 1);
    }
#ifdef __NVPTX__ /* whose compiler would move each load to its use, and wait for them in turn */
    __asm__ volatile("" ::: "memory");
#endif
}

/* Pixels past the output must not even multiply inputs by 0, as those may be infinite. */
INLINE void add_strip(lanes sums[ROWS][TAPS], const struct strip *strip)
{
#pragma unroll
    for (int row = 0; row < ROWS; row++) {
        lanes inputs[SLOTS];
#pragma unroll
        for (int slot = 0; slot < SLOTS; slot++) {
            const loaded stored =
                strip->left + X_OF(slot) < strip->width[row] ? strip->inputs[row][slot] : (loaded)0;
            inputs[slot] = WIDEN(stored);
        }
#pragma unroll
        for (int pixel = 0; pixel < PIXELS; pixel++)
#pragma unroll
            for (int tap = 0; tap < TAPS; tap++)
                if (!RAGGED || pixel < strip->pixels)
                    sums[row][tap] = ADD_PRODUCT(WIDEN(strip->gradients[pixel]),
                                                 inputs[SLOT(pixel, tap)], sums[row][tap]);
    }
}
