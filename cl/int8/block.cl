/* One block of a line of weights times ROWS rounded rows of A. All is in integers, and exact, until
 * the block's and the row's scales apply. */

#define IS_SIGNED (FORMAT.code.is_signed || FORMAT.table)
#define EACH_BYTE(bits) (((1U << (bits)) - 1) * 0x1010101U)

/* A field of 32 codes, given that of the first and of the seventeenth. */
INLINE uint8 fields_of(__global const uchar *block, struct bit_field first, struct bit_field second)
{
    if (second.byte == first.byte + 16 && second.shift == first.shift)
        return WORDS_AT(8, block + first.byte) >> first.shift & EACH_BYTE(first.bits);
    return (uint8)(WORDS_AT(4, block + first.byte), WORDS_AT(4, block + second.byte)) >>
               (uint8)((uint4)first.shift, (uint4)second.shift) &
           EACH_BYTE(first.bits);
}

INLINE uint8 codes_at(__global const uchar *block, uint k)
{
    const struct gguf_integer first = FORMAT_AT(k).code, second = FORMAT_AT(k + 16).code;
    uint8 codes = fields_of(block, first.low, second.low);
    if (FORMAT.has_bit_string)
        codes |= (SPREAD_NIBBLES((uint8)read_bits(block + first.high.byte, 0, 1, 32, false) >>
                                 4 * LANE_NUMBERS_8) &
                  EACH_BYTE(1))
                 << first.low.bits;
    else if (first.high.bits)
        codes |= fields_of(block, first.high, second.high) << first.low.bits;
    return FORMAT.table ? look_up_bytes(codes) : codes;
}

/* The scale or the min of each 16 weights. All lie within 16 bytes, so each field is one shuffle.
 */
INLINE short16 integers_of(__global const uchar *block, bool are_mins)
{
    const struct gguf_integer form = are_mins ? FORMAT.min : FORMAT.scale;
    const uint start = min(form.low.byte / 16 * 16, FORMAT.block_bytes - 16);
    const uchar16 window = as_uchar16(WORDS_AT(4, block + start));
    uchar16 low, high;
    ushort16 low_shifts, high_shifts;
#pragma unroll
    for (int i = 0; i < 16; i++) {
        const struct gguf_integer at = are_mins ? FORMAT_AT(16 * i).min : FORMAT_AT(16 * i).scale;
        low[i] = window[(at.low.byte - start) % 16];
        high[i] = window[(at.high.byte - start) % 16];
        low_shifts[i] = at.low.shift;
        high_shifts[i] = at.high.shift;
    }
    if (form.is_signed)
        return convert_short16(as_char16(low));
#define FIELDS(part) (convert_ushort16(part) >> part##_shifts & (ushort)((1 << form.part.bits) - 1))
    return as_short16(FIELDS(low) | FIELDS(high) << (ushort)form.low.bits) - (short)form.centre;
}

typedef __global const struct rounded_block *rounded_rows[ROWS];

/* `offsets` gets what is the same for all of a block's weights. */
INLINE void add_block(float8 *sums, float *offsets, __global const uchar *block, rounded_rows rows,
                      int number)
{
    const float2 factors = coefficients_from(block, 1, 1);
    const short16 scales = BLOCK > 32 ? integers_of(block, false) : (short16)1;
    int8 products[ROWS] = {0};
#pragma unroll
    for (int k = 0; k < BLOCK; k += 32) {
        const uint8 codes = codes_at(block, k);
        const short16 own = repeat_two(k < 128 ? scales.lo : scales.hi, k / 16 % 8, k / 16 % 8 + 1);
#pragma unroll
        for (int i = 0; i < ROWS; i++) {
            const uint8 a = *(__global const uint8 *)(rows[i][number].codes + k);
            products[i] += IS_SIGNED ? dot_signed(codes, a, own) : dot_unsigned(codes, a, own);
        }
    }
#pragma unroll
    for (int i = 0; i < ROWS; i++) {
        __global const struct rounded_block *a = rows[i] + number;
        const short16 a_sums = *(__global const short16 *)a->sums;
        if (BLOCK > 32 && FORMAT.code.centre)
            products[i] -= add_pairs(a_sums, scales) * FORMAT.code.centre;
        sums[i] += convert_float8(products[i]) * (factors.x * a->scale);
        if (BLOCK > 32 && FORMAT.min_sign)
            sums[i] += convert_float8(add_pairs(a_sums, integers_of(block, true))) *
                       (factors.y * a->scale);
        if (BLOCK == 32 && (FORMAT.min_sign || FORMAT.code.centre))
            offsets[i] +=
                a->total * (FORMAT.min_sign ? factors.y : -FORMAT.code.centre * factors.x);
    }
}
