/* A work-item's step of gemv.cl for quantised weights: ITEM_DEPTH of them, in pieces of 16 that are
 * loaded as words. A code takes two or three instructions, and scales apply to the sums of a run.
 * The operands are read where they lie or, if they are STAGED, where staged.cl has put them. */

#define PIECES (ITEM_DEPTH / 16)
#define STEPS_AT_ONCE 1 /* one has loads enough, and takes many registers */

#if STAGED
#define WEIGHT_SPACE __local
#else
#define WEIGHT_SPACE __global
#endif
typedef WEIGHT_SPACE const uchar *stored_weights;
#define STORED(type, from) (*(WEIGHT_SPACE const type *)(from))
#define COMPONENT(four, i)                                                                         \
    ((i) == 0 ? (four).x : (i) == 1 ? (four).y : (i) == 2 ? (four).z : (four).w)
#define BLOCK_OFFSET(k) ((size_t)((uint)(k) / BLOCK_WEIGHTS) * BLOCK_BYTES)

/* With SUBNORMAL_CODES, a code's bits are multiplied as the float that they are, which is 2^-149 of
 * its value. A is f16, so it has room to be scaled up by most of that, and the scale does the rest.
 */
#define A_EXPONENT 100
#define SCALE_FACTOR (SUBNORMAL_CODES ? 0x1p49F : 1)

/* A run of weights is `scale` times its codes less `zero`, plus `min`. */
struct piece {
    uint4 words;
    float scale, zero, min;
};

/* Sixteen bytes that start at a multiple of WORD_ALIGNMENT. If that is no whole word, a stage has
 * five aligned words around them. In a buffer, which may end with them, three lie within them, and
 * the bytes before and after those make a fourth. */
INLINE uint4 load_words(stored_weights from)
{
    if (WORD_ALIGNMENT == 16)
        return STORED(uint4, from);
    if (WORD_ALIGNMENT >= 4)
        return vload4(0, &STORED(uint, from));
    if (STAGED) {
        const uint skew = (uint)(size_t)from & (4 - WORD_ALIGNMENT);
        const uint4 low = vload4(0, &STORED(uint, from - skew));
        return convert_uint4(upsample((uint4)(low.yzw, STORED(uint, from - skew + 16)), low) >>
                             (ulong)(8 * skew));
    }
    const uint lead = -(uint)(size_t)from & (4 - WORD_ALIGNMENT), before = (1U << 8 * lead) - 1;
    uint ends = 0, inner[3];
#pragma unroll
    for (uint i = 0; i < 4; i += WORD_ALIGNMENT) {
        stored_weights end = from + (i < lead ? i : 12 + i);
        ends |= (uint)(WORD_ALIGNMENT == 2 ? STORED(ushort, end) : *end) << 8 * i;
    }
#pragma unroll
    for (int i = 0; i < 3; i++)
        inner[i] = rotate(STORED(uint, from + lead + 4 * i), 8 * lead);
    return bitselect((uint4)(inner[0], inner[1], inner[2], ends),
                     (uint4)(ends, inner[0], inner[1], inner[2]), (uint4)before);
}

/* A field of `word`, less `centre`. It becomes the last places of a power of two, since GPUs take
 * several times as long to convert an integer. `base` is 2^23. */
INLINE float field_value(uint word, uint shift, uint bits, uint flipped, float centre, uint base)
{
    word >>= shift / 16 * 16;
    shift %= 16;
    if (SUBNORMAL_CODES)
        return as_float(word & ((1U << bits) - 1) << shift);
    return as_float((word & ((1U << bits) - 1) << shift) ^
                    (base - (shift << 23) + (flipped << shift))) -
           ((1 << (23 - shift)) + centre);
}

#if B_PACKED == GGUF_BLOCKS
#define HAS_MIN FORMAT.min_sign
#define RUN SMALLER(FORMAT.run, ITEM_DEPTH)
/* Whether one vector has d, dmin and all scales and mins. It takes fewer registers than they. */
#define HAS_HEADER (STAGED && WORD_ALIGNMENT == 16 && FORMAT.min.high.bits)
#define IS_MERGED (FORMAT.code.high.bits || FORMAT.table)

/* The fields of the weight that is `after` weight k of a block. Within an item's depth they are as
 * far from k's as at the block's start, which shows the compiler what pieces share. */
#define FIELD_AFTER(field, k, after)                                                               \
    (struct bit_field)                                                                             \
    {                                                                                              \
        FORMAT_AT(after).field.byte - FORMAT.field.byte,                                           \
            FORMAT_AT(k).field.shift + FORMAT_AT(after).field.shift - FORMAT.field.shift,          \
            FORMAT.field.bits                                                                      \
    }
#define BYTE_AFTER(field, block, k, after)                                                         \
    ((block) + FORMAT_AT(k).field.byte + (FIELD_AFTER(field, k, after)).byte)
#define WORDS_AFTER(field, block, k, after) load_words(BYTE_AFTER(field, block, k, after))
#define BITS_AFTER(field, block, k, after)                                                         \
    bits_of(HAS_HEADER                                                                             \
                ? header_byte(block, FORMAT_AT(k).field.byte, (FIELD_AFTER(field, k, after)).byte) \
                : *BYTE_AFTER(field, block, k, after),                                             \
            FIELD_AFTER(field, k, after))
#define INTEGER_AFTER(integer, block, k, after)                                                    \
    integer_of(FORMAT.integer, BITS_AFTER(integer.low, block, k, after),                           \
               BITS_AFTER(integer.high, block, k, after))

/* `after` stays within the word of `byte`. */
INLINE uchar header_byte(stored_weights block, uint byte, uint after)
{
    const uint4 header = STORED(uint4, block);
    const uint word =
        bitselect(bitselect(header.w, header.z, -(uint)(byte < 12)), header.y, -(uint)(byte < 8));
    return word >> byte % 4 * 8 >> after * 8;
}

/* The block's d or dmin. */
INLINE float factor_at(stored_weights block, uint byte)
{
    if (FORMAT.d_is_exponent)
        return power_of_exponent(block[byte]);
    return from_f16_pair(HAS_HEADER ? STORED(uint4, block).x >> 8 * byte
                                    : STORED(ushort, block + byte))
        .x;
}

INLINE uint4 high_bits(stored_weights block, uint k, uint after)
{
    const struct bit_field high = FIELD_AFTER(code.high, k, after);
    if (!FORMAT.has_bit_string)
        return WORDS_AFTER(code.high, block, k, after) >> high.shift;
    const uint4 string = STORED(ushort, block + FORMAT.code.high.byte + high.byte);
    return SPREAD_NIBBLES(string >> (uint4)(0, 4, 8, 12));
}

INLINE struct piece load_piece(const struct call *call, const struct line *line,
                               stored_weights block, uint first, uint after)
{
    const uint k = first % FORMAT.block_weights / ITEM_DEPTH * ITEM_DEPTH;
    struct piece piece = {.scale = factor_at(block, FORMAT.d) * SCALE_FACTOR *
                                   INTEGER_AFTER(scale, block, k, after)};
    if (HAS_MIN)
        piece.min =
            FORMAT.min_sign * factor_at(block, FORMAT.dmin) * INTEGER_AFTER(min, block, k, after);
    uint4 words = WORDS_AFTER(code.low, block, k, after) >> FORMAT_AT(k).code.low.shift;
    if (IS_MERGED)
        words >>= FORMAT_AT(after).code.low.shift;
    if (FORMAT.code.high.bits)
        words = bitselect(high_bits(block, k, after) << FORMAT.code.low.bits, words,
                          (uint4)(((1U << FORMAT.code.low.bits) - 1) * 0x1010101U));
    piece.words = FORMAT.table ? look_up_words(words) : words;
    return piece;
}

/* Of the code of an item's weight `at`, in its word of the piece. */
#define CODE_SHIFT(at) ((at) % 4 * 8 + (IS_MERGED ? 0 : FORMAT_AT(at).code.low.shift))

INLINE float code_of(const struct piece *piece, uint after, uint i, uint base)
{
    const struct gguf_integer code = FORMAT.code;
    const uint shift = CODE_SHIFT(after + i);
    if (code.is_signed || FORMAT.table)
        return field_value(COMPONENT(piece->words, i / 4), shift, 8, 128, 128, base);
    return field_value(COMPONENT(piece->words, i / 4), shift, code.low.bits + code.high.bits, 0,
                       code.centre, base);
}

#else
#define HAS_MIN 0
#define RUN ITEM_DEPTH
#define CODE_SHIFT(at) ((at) % 8 * 4)

/* Of nibbles. */
INLINE struct piece load_piece(const struct call *call, const struct line *line,
                               stored_weights block, uint first, uint after)
{
    struct piece piece = {.scale = B_BLOCK_SCALE ? block_scale(call, SIDE_B, line, first) : 1,
                          .zero = zero_point(call, SIDE_B, line, first)};
    piece.words = load_words(block);
    return piece;
}

INLINE float code_of(const struct piece *piece, uint after, uint i, uint base)
{
    const uint offset = B_IS_SIGNED ? 8 : 0;
    return field_value(COMPONENT(piece->words, (after + i) / 8), CODE_SHIFT(i), 4, offset,
                       offset + piece->zero, base);
}
#endif

/* In a stage, an item's values of a row are followed by the total of each eight. The pitch spreads
 * neighbours over the banks. */
#define ITEM_PITCH (ITEM_DEPTH + (ITEM_DEPTH == 64 ? 12 : 4))
#define ROW_PITCH (UNROLL * LANES * ITEM_PITCH)

INLINE void add_item(accumulator sums[ROWS][COLUMNS], const struct call *call,
                     const struct line *a_lines, const struct line *b_lines, int k,
                     __local const float *staged_a, const stored_weights *blocks)
{
    /* As a constant, it would take an instruction of its own beside each mask. */
    const uint base = as_uint(0x1p23F) | (uint)call->sizes->n >> 31;
    struct piece pieces[PIECES][COLUMNS];
#pragma unroll
    for (int i = 0; i < PIECES * COLUMNS; i++)
        pieces[i % PIECES][i / PIECES] =
            load_piece(call, &b_lines[i / PIECES], blocks[i / PIECES], k, i % PIECES * 16);
    float products[ROWS][COLUMNS] = {{0}}, totals[ROWS] = {0};
#pragma unroll
    for (int at = 0; at < ITEM_DEPTH; at += 8) {
        const struct piece *piece = pieces[at / 16];
#pragma unroll
        for (int row = 0; row < ROWS; row++) {
            float a[8];
            __local const float4 *own = (__local const float4 *)(staged_a + row * ROW_PITCH);
            if (STAGED) {
                totals[row] += COMPONENT(own[(ITEM_DEPTH + at / 8) / 4], at / 8 % 4);
                vstore8((float8)(own[at / 4], own[at / 4 + 1]), 0, a);
            } else {
                vstore8(
                    elements(call, SIDE_A, &a_lines[row],
                             a_lines[row].start + depth_at(call, SIDE_A, k).offset + at * A_UNIT,
                             k + at, true),
                    0, a);
            }
#pragma unroll
            for (int i = 0; i < 8; i++) {
                if (!STAGED)
                    totals[row] += a[i];
#pragma unroll
                for (int j = 0; j < COLUMNS; j++)
                    products[row][j] =
                        ADD_PRODUCT(a[i], code_of(&piece[j], at / 16 * 16, at % 16 + i, base),
                                    products[row][j]);
            }
            if ((at + 8) % RUN)
                continue;
#pragma unroll
            for (int j = 0; j < COLUMNS; j++) {
                sums[row][j] = ADD_PRODUCT(products[row][j], piece[j].scale, sums[row][j]);
                if (HAS_MIN)
                    sums[row][j] = ADD_PRODUCT(totals[row], piece[j].min, sums[row][j]);
                products[row][j] = 0;
            }
            totals[row] = 0;
        }
    }
}

#if !STAGED
INLINE void add_step(accumulator sums[ROWS][COLUMNS], const struct call *call,
                     const struct line *a_lines, const struct line *b_lines, int k)
{
    stored_weights blocks[COLUMNS];
#pragma unroll
    for (int j = 0; j < COLUMNS; j++)
        blocks[j] = b_lines[j].start + BLOCK_OFFSET(k);
    add_item(sums, call, a_lines, b_lines, k, 0, blocks);
}
#endif
