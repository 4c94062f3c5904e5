/* A work-item's step of gemv.cl for quantised weights: ITEM_DEPTH of them, in pieces of 16 that are
 * loaded as words. A code takes three instructions, and scales apply to the sums of a run. */

#define PIECES (ITEM_DEPTH / 16)
#define STEPS_AT_ONCE 1 /* one has loads enough, and takes many registers */

/* A run of weights is `scale` times its codes less `zero`, plus `min`. */
struct piece {
    uint words[4];
    float scale, zero, min;
};

/* Sixteen bytes that start at a multiple of WORD_ALIGNMENT. If that is no whole word, three aligned
 * ones lie within them, and the bytes before and after those make a fourth. */
INLINE uint4 load_words(__global const uchar *from)
{
    if (WORD_ALIGNMENT == 16)
        return AT(uint, 4, from);
    if (WORD_ALIGNMENT >= 4)
        return vload4(0, (__global const uint *)from);
    const uint lead = -(uint)(size_t)from & (4 - WORD_ALIGNMENT), before = (1U << 8 * lead) - 1;
    uint ends = 0, inner[3];
#pragma unroll
    for (uint i = 0; i < 4; i += WORD_ALIGNMENT) {
        __global const uchar *end = from + (i < lead ? i : 12 + i);
        ends |= (uint)(WORD_ALIGNMENT == 2 ? AT(ushort, 1, end) : *end) << 8 * i;
    }
#pragma unroll
    for (int i = 0; i < 3; i++)
        inner[i] = rotate(AT(uint, 1, from + lead + 4 * i), 8 * lead);
    return bitselect((uint4)(inner[0], inner[1], inner[2], ends),
                     (uint4)(ends, inner[0], inner[1], inner[2]), (uint4)before);
}

/* A field of `word`, less `centre`. It becomes the last places of a power of two, since GPUs take
 * several times as long to convert an integer. `base` is 2^23. */
INLINE float field_value(uint word, uint shift, uint bits, uint flipped, float centre, uint base)
{
    word >>= shift / 16 * 16;
    shift %= 16;
    return as_float((word & ((1U << bits) - 1) << shift) ^
                    (base - (shift << 23) + (flipped << shift))) -
           ((1 << (23 - shift)) + centre);
}

#if B_PACKED == GGUF_BLOCKS
#define HAS_MIN FORMAT.min_sign
#define RUN SMALLER(FORMAT.run, ITEM_DEPTH)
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
    bits_of(*BYTE_AFTER(field, block, k, after), FIELD_AFTER(field, k, after))
#define INTEGER_AFTER(integer, block, k, after)                                                    \
    integer_of(FORMAT.integer, BITS_AFTER(integer.low, block, k, after),                           \
               BITS_AFTER(integer.high, block, k, after))

INLINE uint4 high_bits(__global const uchar *block, uint k, uint after)
{
    const struct bit_field high = FIELD_AFTER(code.high, k, after);
    if (!FORMAT.has_bit_string)
        return WORDS_AFTER(code.high, block, k, after) >> high.shift;
    const uint4 string = AT(ushort, 1, block + FORMAT.code.high.byte + high.byte);
    return SPREAD_NIBBLES(string >> (uint4)(0, 4, 8, 12));
}

INLINE struct piece load_piece(const struct call *call, const struct line *line, uint first,
                               uint after)
{
    __global const uchar *block = block_of(line->start, first);
    const uint k = first % FORMAT.block_weights / ITEM_DEPTH * ITEM_DEPTH;
    const float2 coefficients = coefficients_from(block, INTEGER_AFTER(scale, block, k, after),
                                                  INTEGER_AFTER(min, block, k, after));
    struct piece piece = {.scale = coefficients.x, .min = coefficients.y};
    uint4 words = WORDS_AFTER(code.low, block, k, after) >> FORMAT_AT(k).code.low.shift;
    if (IS_MERGED)
        words >>= FORMAT_AT(after).code.low.shift;
    if (FORMAT.code.high.bits)
        words = bitselect(high_bits(block, k, after) << FORMAT.code.low.bits, words,
                          (uint4)(((1U << FORMAT.code.low.bits) - 1) * 0x1010101U));
    vstore4(FORMAT.table ? look_up_words(words) : words, 0, piece.words);
    return piece;
}

INLINE float code_of(const struct piece *piece, uint after, uint i, uint base)
{
    const struct gguf_integer code = FORMAT_AT(after).code;
    const uint shift = i % 4 * 8 + (IS_MERGED ? 0 : code.low.shift);
    if (code.is_signed || FORMAT.table)
        return field_value(piece->words[i / 4], shift, 8, 128, 128, base);
    return field_value(piece->words[i / 4], shift, code.low.bits + code.high.bits, 0, code.centre,
                       base);
}

#else
#define HAS_MIN 0
#define RUN ITEM_DEPTH

/* Of nibbles. */
INLINE struct piece load_piece(const struct call *call, const struct line *line, uint first,
                               uint after)
{
    struct piece piece = {.scale = B_BLOCK_SCALE ? block_scale(call, SIDE_B, line, first) : 1,
                          .zero = zero_point(call, SIDE_B, line, first)};
    vstore4(load_words(line->start + first / 2), 0, piece.words);
    return piece;
}

INLINE float code_of(const struct piece *piece, uint after, uint i, uint base)
{
    const uint offset = B_IS_SIGNED ? 8 : 0;
    return field_value(piece->words[(after + i) / 8], i % 8 * 4, 4, offset, offset + piece->zero,
                       base);
}
#endif

INLINE void add_step(accumulator sums[ROWS][COLUMNS], const struct call *call,
                     const struct line *a_lines, const struct line *b_lines, int k)
{
    /* As a constant, it would take an instruction of its own beside each mask. */
    const uint base = as_uint(0x1p23F) | (uint)call->sizes->n >> 31;
    struct piece pieces[PIECES][COLUMNS];
#pragma unroll
    for (int i = 0; i < PIECES * COLUMNS; i++)
        pieces[i % PIECES][i / PIECES] = load_piece(call, &b_lines[i / PIECES], k, i % PIECES * 16);
    float products[ROWS][COLUMNS] = {{0}}, totals[ROWS] = {0};
#pragma unroll
    for (int at = 0; at < ITEM_DEPTH; at += 8) {
        const struct piece *piece = pieces[at / 16];
#pragma unroll
        for (int row = 0; row < ROWS; row++) {
            float a[8];
            vstore8(elements(call, SIDE_A, &a_lines[row],
                             a_lines[row].start + depth_at(call, SIDE_A, k).offset + at * A_UNIT,
                             k + at, true),
                    0, a);
#pragma unroll
            for (int i = 0; i < 8; i++) {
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
