/* The slot for a warp's matrix instruction. A kernel is written on this file alone, and the host
 * puts one filling before it: see lib/solvers/matrix_unit.c.
 *
 * In every filling, a lane has sums of SUM_ROWS rows of a block, in pairs of adjacent columns. A
 * filling defines:
 *
 *     own_block_row(), own_block_column()        where a lane's first sum lies
 *     SUM_COLUMN_OFFSET(i)                       how far right of that its sum i lies
 *     SUM_ROW_STEP                               how many sums on it has the next row's
 *     ROW_LANE_STEP                              how far apart the lanes are that share a row
 *     place_in_fragment(), RUN_BYTES(side)       what a lane's byte of a fragment is, and how many
 *                                                are adjacent along k; or load_matrix_fragment()
 *     BLOCK_PARTS, multiply_fragments()          the instructions for one part of a block's sums */

typedef product_sum block_sums[BLOCK_SUMS];

#define SUM_ROW_NUMBER(i) ((i) / SUM_ROW_STEP % SUM_ROWS)
#define PART_SUMS (BLOCK_SUMS / BLOCK_PARTS)
#define ROW_LANES (WARP_SIZE * SUM_ROWS / 16)

INLINE uint sum_row(int i)
{
    return own_block_row() + SUM_ROW_NUMBER(i) * (16 / SUM_ROWS);
}

INLINE uint sum_column(int i)
{
    return own_block_column() + SUM_COLUMN_OFFSET(i);
}

/* ---- Operands -------------------------------------------------------------------------------- */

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

/* For an operand that is `k_major` in global memory, or not. */
#ifndef BEST_LAYOUT
#define BEST_LAYOUT(side, k_major) ((k_major) ? ALONG_K : MATRIX_LOADS ? ALONG_LINES : PADDED_PAIRS)
#endif

#if MATRIX_LOADS
#define load_fragment load_matrix_fragment
#else
/* A place is the sum of a lane's `own` and a `fixed` one. They are added to the pointer apart, or
 * compilers keep a register for each address. Eight rows on, a swizzle repeats. */
INLINE local_address address_in_slice(local_address from, enum local_layout layout,
                                      struct fragment_place own, struct fragment_place fixed,
                                      uint line, uint slice, uint row_bytes)
{
    if (layout == ALONG_K)
        return from +
               swizzle(own.line + fixed.line % 8, 32 * slice + own.byte + fixed.byte, row_bytes) +
               (line + fixed.line / 8 * 8) * row_bytes;
    if (layout == ALONG_LINES)
        return from +
               swizzle(own.byte / 2 + fixed.byte / 2 % 8, 2 * (line + own.line + fixed.line),
                       row_bytes) +
               (16 * slice + fixed.byte / 16 * 8) * row_bytes;
    return from + (own.byte / 4 * row_bytes + 4 * own.line + own.byte % 4) +
           ((8 * slice + fixed.byte / 4) * row_bytes + 4 * (line + fixed.line));
}

/* `line` is a multiple of 16. */
INLINE void load_fragment(warp_register *fragment, local_address from, enum side side,
                          enum local_layout layout, uint line, uint slice, uint row_bytes)
{
    const int run = SMALLER(RUN_BYTES(side), layout == ALONG_K ? 16
                                             : layout == PADDED_PAIRS ? 4
                                                                      : 2);
#ifdef HAS_OWN_B_LOADS
    if (side == SIDE_B) {
        load_b(fragment, from, layout, line, slice, row_bytes);
        return;
    }
#endif
    EACH_LANE (lane) {
#pragma unroll
        for (int byte = 0; byte < 4 * FRAGMENT_WORDS; byte += 2) {
            if (byte % run)
                continue;
            const local_address at =
                address_in_slice(from, layout, place_in_fragment(side, lane, 0),
                                 place_in_fragment(side, 0, byte), line, slice, row_bytes);
            warp_register *to = fragment + byte / 4;
            if (run == 16) {
                set_registers(to, lane, *(__local uint4 *)at);
            } else if (run == 8) {
                const uint2 words = *(__local uint2 *)at;
                IN_LANE(to[0], lane) = words.x, IN_LANE(to[1], lane) = words.y;
            } else if (run == 4) {
                IN_LANE(*to, lane) = *(__local uint *)at;
            } else {
                const uint bits = *(__local ushort *)at;
                IN_LANE(*to, lane) = byte % 4 ? IN_LANE(*to, lane) | bits << 16 : bits;
            }
        }
    }
}
#endif

/* ---- Products -------------------------------------------------------------------------------- */

INLINE void multiply_block(product_sum *sums, const warp_register *a, const warp_register *b)
{
    UNROLL_BLOCKS
    for (int part = 0; part < BLOCK_PARTS; part++)
        multiply_fragments(sums + part * PART_SUMS, a, b, part);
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
