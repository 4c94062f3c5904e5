/* The slot for a warp's matrix instruction. A kernel is written on this file alone, and the host
 * puts one filling before it: see lib/solvers/matrix_unit.c.
 *
 * In every filling, a lane has sums of SUM_ROWS rows of a block, in pairs of adjacent columns. A
 * filling defines:
 *
 *     own_block_row(), SUM_ROW_NUMBER(i), sum_column(i)    where a lane's sum i lies
 *     ROW_LANE_STEP                  how far apart the lanes are that share a row
 *     place_in_fragment(), RUN_BYTES(side)    what a lane's byte of a fragment is, and how many
 *                                             are adjacent along k; or else load_matrix_fragment()
 *     BLOCK_PARTS, multiply_fragments()       the instructions for one part of a block's sums */

typedef product_sum block_sums[BLOCK_SUMS];

#define PART_SUMS (BLOCK_SUMS / BLOCK_PARTS)
#define ROW_LANES (WARP_SIZE * SUM_ROWS / 16)

INLINE uint sum_row(int i)
{
    return own_block_row() + SUM_ROW_NUMBER(i) * (16 / SUM_ROWS);
}

/* ---- Operands -------------------------------------------------------------------------------- */

/* swizzle() for PAIRS_OF_K. Warps read the same bytes of four rows, or of two that are two or four
 * apart, and write every other vector of a row. */
INLINE uint swizzle_pairs(uint row, uint byte, uint row_bytes)
{
    return row * row_bytes +
           (byte ^ (row ^ row / 4 * 2) % 4 * 32 % row_bytes ^ byte / 128 % 2 * 16);
}

INLINE void put_vector(local_address to, uint4 words)
{
#if MATRIX_LOADS && !STAND_INS
    PTX("st.shared.v4.b32 [%0], {%1, %2, %3, %4};" ::"r"(to), "r"(words.x), "r"(words.y),
        "r"(words.z), "r"(words.w)
        : "memory");
#else
    *(__local uint4 *)to = words;
#endif
}

#if MATRIX_LOADS
#define load_fragment load_matrix_fragment
#else
INLINE uint fragment_offset(enum local_layout layout, struct fragment_place place, uint line,
                            uint slice, uint row_bytes)
{
    if (layout == ALONG_K)
        return line * row_bytes + swizzle(place.line, 32 * slice + place.byte, row_bytes);
    if (layout == ALONG_LINES)
        return 16 * slice * row_bytes + swizzle(place.byte / 2, 2 * (line + place.line), row_bytes);
    return 8 * slice * row_bytes +
           swizzle_pairs(place.byte / 4, 4 * (line + place.line), row_bytes) + place.byte % 4;
}

/* `line` is a multiple of 16, and `row_bytes` a power of two. Rows are swizzled. */
INLINE void load_fragment(warp_register *fragment, local_address from, enum side side,
                          enum local_layout layout, uint line, uint slice, uint row_bytes)
{
    const int run = SMALLER(RUN_BYTES(side), layout == ALONG_K ? 16 : layout == PAIRS_OF_K ? 4 : 2);
    EACH_LANE (lane) {
#pragma unroll
        for (int byte = 0; byte < 4 * FRAGMENT_WORDS; byte += 2) {
            if (byte % run)
                continue;
            const local_address at =
                from + fragment_offset(layout, place_in_fragment(side, lane, byte), line, slice,
                                       row_bytes);
            const uint4 words = run == 16 ? *(__local uint4 *)at
                                : run == 8 ? (*(__local uint2 *)at).xyxy
                                : run == 4 ? (uint4)(*(__local uint *)at)
                                           : (uint4)(*(__local ushort *)at);
            warp_register *to = fragment + byte / 4;
            IN_LANE(to[0], lane) = byte % 4 ? IN_LANE(to[0], lane) | words.x << 16 : words.x;
            if (run >= 8)
                IN_LANE(to[1], lane) = words.y;
            if (run == 16)
                IN_LANE(to[2], lane) = words.z, IN_LANE(to[3], lane) = words.w;
        }
    }
}
#endif

/* ---- Products -------------------------------------------------------------------------------- */

INLINE void multiply_part(product_sum *sums, const warp_register *a, const warp_register *b,
                          int part)
{
    multiply_fragments(sums + part * PART_SUMS, a, b, part);
}

INLINE void multiply_block(product_sum *sums, const warp_register *a, const warp_register *b)
{
    UNROLL_BLOCKS
    for (int part = 0; part < BLOCK_PARTS; part++)
        multiply_part(sums, a, b, part);
}

/* ---- Between lanes --------------------------------------------------------------------------- */

/* A kernel that exchanges starts with `EXCHANGE_MEMORY(name);`. Only stand-ins use that memory, and
 * barriers with it, so all warps of the work-group must exchange together. */
#define EXCHANGE_MEMORY(name) __local uint name[STAND_INS ? GROUP_SIZE * FRAGMENT_WORDS : 1]

/* The value of the lane whose number differs in the bits of `mask`. */
INLINE float exchange(float value, uint mask, __local uint *memory)
{
    return as_float(exchange_word(as_uint(value), mask, memory));
}

/* These two give the same to all lanes that share a row. */
INLINE float row_maximum(float value, __local uint *memory)
{
#pragma unroll
    for (int bit = 1; bit < ROW_LANES; bit *= 2)
        value = fmax(value, exchange(value, bit * ROW_LANE_STEP, memory));
    return value;
}

INLINE float row_total(float value, __local uint *memory)
{
#pragma unroll
    for (int bit = 1; bit < ROW_LANES; bit *= 2)
        value += exchange(value, bit * ROW_LANE_STEP, memory);
    return value;
}

#if INPUT_BYTES == 2
#ifdef TO_PAIR
#define PAIR_f16 to_f16_pair
#define PAIR_bf16 to_bf16_pair
#else
INLINE uint PAIR_f16(float2 values)
{
    uint pair;
    vstore_half2(values, 0, (half *)&pair);
    return pair;
}
#define PAIR_bf16(values) as_uint(TO_BF16(2, values))
#endif

/* Rounds a block to the inputs' type, as an A whose k are the block's columns. */
INLINE void sums_to_fragment(warp_register *fragment, const float *sums, __local uint *memory)
{
    uint words[FRAGMENT_WORDS];
#pragma unroll
    for (int i = 0; i < BLOCK_SUMS / 2; i++) {
        const uint own = JOIN(PAIR_, A_TYPE)(vload2(i, sums));
        if (2 * FRAGMENT_WORDS == BLOCK_SUMS) {
            words[i] = own;
            continue;
        }
        /* Both lanes of a row need all of it, and each has every other four columns. */
        const uint other = exchange_word(own, ROW_LANE_STEP, memory);
        words[i / 2 * 4 + i % 2] = lane_id() & ROW_LANE_STEP ? other : own;
        words[i / 2 * 4 + i % 2 + 2] = lane_id() & ROW_LANE_STEP ? own : other;
    }
#if STAND_INS
    gather_registers(fragment, words, memory);
#else
#pragma unroll
    for (int i = 0; i < FRAGMENT_WORDS; i++)
        fragment[i] = words[i];
#endif
}
#endif
