/* The walk's axes are the channels, three of pixels, and the batch. The input has its strides of
 * pixels in the arguments. The host defines IS_MAXIMUM, and the LEAST value of the type. */

typedef VECTOR(TYPE_0) T;

INLINE int taps_within(int distance, int dilation)
{
    return dilation == 1 ? distance : (distance + dilation - 1) / dilation;
}

/* The taps that lie inside the input. */
struct window {
    int taps[3], step[3], divisor;
};

enum { MOST_VECTORS = 4 };

INLINE void pool_vectors(T *totals, int vectors, __global const STORED(TYPE_1) * corner, int stride,
                         int lanes, const struct window *window)
{
#pragma unroll
    for (int i = 0; i < vectors; i++)
        totals[i] = IS_MAXIMUM ? LEAST : (T)0;
    for (int z = 0; z < window->taps[2]; z++)
        for (int y = 0; y < window->taps[1]; y++)
            for (int x = 0; x < window->taps[0]; x++) {
                int at = z * window->step[2] + y * window->step[1] + x * window->step[0];
#pragma unroll
                for (int i = 0; i < vectors; i++) {
                    T tap = LOAD(1, corner + at + i * WIDTH, stride, lanes), total = totals[i];
                    totals[i] =
                        IS_MAXIMUM ? ((tap > total) | (tap != tap) ? tap : total) : total + tap;
                }
            }
#pragma unroll
    for (int i = 0; !IS_MAXIMUM && i < vectors; i++)
        totals[i] /= (SCALAR(TYPE_0))max(window->divisor, 1);
}

KERNEL(BUFFERS, const struct walk walk, const struct pool_arguments pool)
{
    FOR_EACH_ITEM (item) {
        const struct place place = place_of(&walk, item);
        __global const STORED(TYPE_1) *corner = ROW(1);
        struct window window = {.divisor = 1};
#pragma unroll
        for (int i = 0; i < 3; i++) {
            const int start = place.coordinates[1 + i] * pool.axes[i].stride - pool.axes[i].before;
            const int dilation = pool.axes[i].dilation, room = pool.axes[i].input - start;
            const int first = taps_within(max(-start, 0), dilation);
            const int end = min(taps_within(room, dilation), pool.axes[i].size);
            window.taps[i] = max(end - first, 0);
            window.step[i] = dilation * pool.axes[i].pitch;
            corner += (start + first * dilation) * pool.axes[i].pitch;
            window.divisor *=
                pool.counts_padding
                    ? min(taps_within(room + pool.axes[i].after, dilation), pool.axes[i].size)
                    : window.taps[i];
        }
        int column = place.first;
        /* A core shares the work of the loops among several whole vectors. */
        for (; ON_CPU && STRIDE(1) == 1 && column + MOST_VECTORS * WIDTH <= place.end;
             column += MOST_VECTORS * WIDTH) {
            T totals[MOST_VECTORS];
            pool_vectors(totals, MOST_VECTORS, corner + column, 1, WIDTH, &window);
#pragma unroll
            for (int i = 0; i < MOST_VECTORS; i++)
                WRITE(column + i * WIDTH, totals[i]);
        }
        for (; column < place.end; column += WIDTH) {
            T total;
            pool_vectors(&total, 1, corner + column * STRIDE(1), STRIDE(1), place.end - column,
                         &window);
            WRITE(column, total);
        }
    }
}
