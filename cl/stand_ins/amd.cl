/* WMMA and MFMA, after AMD's ISA guides and its Matrix Instruction Calculator: D = X Y + D, where X
 * has B's type. An element of X or Y has a line, which is i or j, and a k. */

#if WARP_SIZE == 32

INLINE product_sum wmma_input(const warp_register *registers, uint line, uint k, uint reader,
                              enum side side)
{
    /* On gfx11, each half of the wavefront reads its own copy. */
    if (UNIT_GENERATION == 11)
        return element_in(registers, reader / 16 * 16 + line, k, side);
    /* On gfx12, the halves take turns at eight bytes. */
    const uint run = 8 / INPUT_BYTES;
    return element_in(registers, k / run % 2 * 16 + line, k / (2 * run) * run + k % run, side);
}

STAND_IN void wmma(product_sum *d, const warp_register *x, const warp_register *y, uint lane)
{
    for (uint i = 0, j = lane % 16; i < 16; i++) {
        const uint holder = (UNIT_GENERATION == 11 ? i % 2 : i / 8) * 16 + j;
        for (uint k = 0; holder == lane && k < 16; k++)
            d[UNIT_GENERATION == 11 ? i / 2 : i % 8] +=
                wmma_input(x, i, k, lane, SIDE_B) * wmma_input(y, j, k, lane, SIDE_A);
    }
}

#define wmma_16x16x16(d, x, y) wmma(d, x, y, lane_id())

#else

/* gfx90a takes subnormals of 16 bits for zero. */
#define LEAST_NORMAL_f16 0x1p-14F
#define LEAST_NORMAL_bf16 0x1p-126F

/* Each 16 lanes have a quarter of the `depth`. */
INLINE product_sum mfma_input(const warp_register *registers, uint line, uint k, uint depth,
                              enum side side)
{
    const uint quarter = depth / 4, lane = k / quarter * 16 + line;
#if WIDENS_F16
    return as_float(registers->lanes[lane]);
#elif UNIT_GENERATION == 2 && !BYTE_PRODUCTS
    const float value = element_in(registers, lane, k % quarter, side);
    return fabs(value) < JOIN(LEAST_NORMAL_, A_TYPE) ? 0 : value;
#else
    return element_in(registers, lane, k % quarter, side);
#endif
}

STAND_IN void mfma(product_sum *d, const warp_register *x, const warp_register *y, uint depth,
                   uint lane)
{
    for (uint i = 0, j = lane % 16; i < 16; i++)
        for (uint k = 0; i / 4 * 16 + j == lane && k < depth; k++)
            d[i % 4] += mfma_input(x, i, k, depth, SIDE_B) * mfma_input(y, j, k, depth, SIDE_A);
}

#define mfma_16x16x4_f32(d, x, y) mfma(d, x, y, 4, lane_id())
#define mfma_16x16x16(d, x, y) mfma(d, x, y, 16, lane_id())
#define mfma_16x16x32_i8(d, x, y) mfma(d, x, y, 32, lane_id())

#endif
