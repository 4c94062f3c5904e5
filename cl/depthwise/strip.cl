/* A strip: PIXELS outputs along axis 0, for VECTOR_WIDTH channels. Each input that is loaded serves
 * every output that has it under a tap. */

#define REACH ((PIXELS - 1) * STRIDE + (FILTER - 1) * DILATION + 1)
#define ROW_TAPS (EARLIER_PARTS * FILTER + LAST_TAPS)
#define BLOCK_VECTORS (BLOCK / VECTOR_WIDTH)

/* `value` is the input `x` pixels into the strip's reach, and the first `count` taps exist. */
INLINE void add_input(accumulators sums[PIXELS], const accumulators taps[FILTER], int count,
                      accumulators value, int x)
{
#pragma unroll
    for (int tap = 0; tap < FILTER; tap++) {
        int distance = x - tap * DILATION, pixel = distance / STRIDE;
        if (tap < count && distance >= 0 && distance % STRIDE == 0 && pixel < PIXELS)
            sums[pixel] = ADD_PRODUCT(value, taps[tap], sums[pixel]);
    }
}
