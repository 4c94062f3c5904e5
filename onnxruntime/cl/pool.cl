/* The walk's axes are the channels, three of pixels, and the batch. The input has its strides of
 * pixels in the arguments. The host defines IS_MAXIMUM, and the LEAST value of the type. */

typedef VECTOR(TYPE_0) T;

INLINE int taps_within(int distance, int dilation)
{
    return dilation == 1 ? distance : (distance + dilation - 1) / dilation;
}

KERNEL(BUFFERS, const struct walk walk, const struct pool_arguments pool)
{
    FOR_EACH_ITEM (item) {
        const struct place place = place_of(&walk, item);
        __global const STORED(TYPE_1) *corner = ROW(1);
        int taps[3], step[3], count = 1;
#pragma unroll
        for (int i = 0; i < 3; i++) {
            const int start = place.coordinates[1 + i] * pool.axes[i].stride - pool.axes[i].before;
            const int dilation = pool.axes[i].dilation, room = pool.axes[i].input - start;
            const int first = taps_within(max(-start, 0), dilation);
            const int end = min(taps_within(room, dilation), pool.axes[i].size);
            taps[i] = max(end - first, 0);
            step[i] = dilation * pool.axes[i].pitch;
            corner += (start + first * dilation) * pool.axes[i].pitch;
            count *= pool.counts_padding
                         ? min(taps_within(room + pool.axes[i].after, dilation), pool.axes[i].size)
                         : taps[i];
        }
        FOR_EACH_VECTOR (column) {
            T total = IS_MAXIMUM ? LEAST : (T)0;
            for (int z = 0; z < taps[2]; z++)
                for (int y = 0; y < taps[1]; y++)
                    for (int x = 0; x < taps[0]; x++) {
                        int at = z * step[2] + y * step[1] + x * step[0] + column * STRIDE(1);
                        T tap = LOAD(1, corner + at, STRIDE(1), place.end - column);
                        total =
                            IS_MAXIMUM ? (tap > total || tap != tap ? tap : total) : total + tap;
                    }
            WRITE(column, IS_MAXIMUM ? total : total / (SCALAR(TYPE_0))max(count, 1));
        }
    }
}
