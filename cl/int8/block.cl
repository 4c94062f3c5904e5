/* The codes and integer scales of a block of weights, in vectors. */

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

/* The core's own prefetcher stops at each page. */
INLINE void prefetch_ahead(__global const uchar *block)
{
    enum { PREFETCHED_BYTES = 2048 };
#pragma unroll
    for (int at = 0; at < FORMAT.block_bytes; at += CACHE_LINE)
        prefetch_line(block + PREFETCHED_BYTES + at);
}
