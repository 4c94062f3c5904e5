/* Transposes a square of `lanes` in registers. */

#if VECTOR_LANES > 1
/* Each round moves one bit of an element's column into its row. Unrolled, the rounds are merged
 * by LLVM into twice as many shuffles. */
INLINE void transpose(lanes square[VECTOR_LANES])
{
#pragma nounroll
    for (int round = 1; round < VECTOR_LANES; round *= 2) {
        lanes before[VECTOR_LANES];
#pragma unroll
        for (int i = 0; i < VECTOR_LANES; i++)
            before[i] = square[i];
#pragma unroll
        for (int i = 0; i < VECTOR_LANES / 2; i++) {
            square[i] = (lanes)(before[2 * i].even, before[2 * i + 1].even);
            square[i + VECTOR_LANES / 2] = (lanes)(before[2 * i].odd, before[2 * i + 1].odd);
        }
    }
}
#endif
