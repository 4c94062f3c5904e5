/* mma.sync, ldmatrix and cp.async, after the PTX ISA's "Warp Level Matrix Multiply-Accumulate
 * Instructions". There, a lane's groupID is lane / 4, and its threadID_in_group is lane % 4. */

/* D is `rows` x 8. The four threads of a group hold IN_A_REGISTER adjacent values of k each, and
 * `depth` is one or two such runs. */
STAND_IN void mma(product_sum *d, const warp_register *a, const warp_register *b, uint rows,
                  uint depth, uint lane)
{
    for (uint i = 0; i < rows / 4; i++) {
        const uint row = lane / 4 + (i < 2 ? 0 : 8), column = lane % 4 * 2 + (i & 1);
        for (uint k = 0; k < depth; k++) {
            const uint thread = k / IN_A_REGISTER % 4, run = k / (4 * IN_A_REGISTER);
            d[i] +=
                element_in(a + row / 8 + 2 * run, row % 8 * 4 + thread, k % IN_A_REGISTER, SIDE_A) *
                element_in(b + run, column * 4 + thread, k % IN_A_REGISTER, SIDE_B);
        }
    }
}

#define add_product(d, a, b) mma(d, a, b, 16, 8 * IN_A_REGISTER, lane_id())
#define mma_m16n8k8(d, a, b) mma(d, a, b, 16, 8, lane_id())
#define mma_m8n8k16(d, a, b) mma(d, a, b, 8, 16, lane_id())

#if INPUT_BYTES == 8
#define load_double(from) (*(__local double *)(from))
#else
/* Four matrices of 8 x 8 halves. Lanes 8i to 8i + 7 name the rows of matrix i, and each four lanes
 * get a row, or a column if it is `transposed`. */
STAND_IN void load_matrices(warp_register *matrices, local_address from,
                            const warp_register *offset, bool transposed)
{
    for (uint i = 0; i < 4; i++)
        EACH_LANE (lane) {
            const uint *rows = offset->lanes + 8 * i, group = lane / 4, pair = lane % 4 * 2;
#define HALF_AT(row, column) (uint)((__local ushort *)(from + rows[row]))[column]
            matrices[i].lanes[lane] = transposed
                                          ? HALF_AT(pair, group) | HALF_AT(pair + 1, group) << 16
                                          : HALF_AT(group, pair) | HALF_AT(group, pair + 1) << 16;
        }
}
#endif

/* To nearest, with ties away from zero. */
INLINE uint round_to_tf32(uint bits)
{
    return (bits & 0x7F800000U) == 0x7F800000U ? bits : (bits + 0x1000U) & ~0x1FFFU;
}

/* A copy that lands at once is the one most likely to race with the step before. */
STAND_IN void start_short_copy(local_address to, __global const void *from, int bytes, int size,
                               bool reused)
{
    for (int i = 0; i < size; i++)
        to[i] = i < bytes ? ((__global const uchar *)from)[i] : 0;
}

#define start_copy(to, from, bytes) start_short_copy(to, from, bytes, 16, false)
#define load_half_word(from, count) ((count) ? (uint) * (__global const ushort *)(from) : 0)
#define commit_copies()
#define await_copies(left)
