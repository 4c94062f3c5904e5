/* Turns the codes of weights in local memory into pairs of A's type, which hold them exactly. Of 16
 * weights, the matrix instructions want 2t, 2t + 1, 2t + 8 and 2t + 9 from lane t of four. */

#define TWICE(bits) ((bits)*0x10001U)
#define FOUR_TIMES(bits) ((bits)*0x1010101U)
#define FRACTION_BITS_f16 10
#define FRACTION_BITS_bf16 7
#define FRACTION_BITS JOIN(FRACTION_BITS_, A_TYPE)
#define POWER_OF_TWO(exponent)                                                                     \
    TWICE(((1 << (14 - FRACTION_BITS)) - 1 + (exponent)) << FRACTION_BITS)
#define ONES POWER_OF_TWO(0)
#define SIGN_BITS TWICE(0x8000)

/* An integer in the last places of this number is added to it. */
#define BASE POWER_OF_TWO(FRACTION_BITS)

INLINE uint fma_pairs(uint a, uint b, uint c)
{
    __asm__("fma.rn" PTX_TYPE(A_TYPE) "x2 %0, %0, %1, %2;" : "+r"(a) : "r"(b), "r"(c));
    return a;
}

#define add_pairs(a, b) fma_pairs(a, ONES, b)
#define pair_of(value) TO_PAIR(A_TYPE)((float2)(value))

/* The result's bytes are those of `high` and `low` that the nibbles of `selector` name. With a
 * nibble's top bit, the byte is all its sign. */
INLINE uint permute(uint low, uint high, uint selector)
{
    __asm__("prmt.b32 %0, %0, %1, %2;" : "+r"(low) : "r"(high), "r"(selector));
    return low;
}

/* The compiler would make two instructions of it. */
INLINE uint mask_and_flip(uint word, uint mask, uint flipped)
{
    __asm__("lop3.b32 %0, %0, %1, %2, (0xF0 & 0xCC) ^ 0xAA;"
            : "+r"(word)
            : "r"(mask), "r"(flipped));
    return word;
}

/* Of the bytes 0 and 2. */
INLINE uint pair_of_signed_bytes(uint word)
{
    if (FRACTION_BITS >= 8)
        return add_pairs(mask_and_flip(word, TWICE(0xFF), BASE | TWICE(0x80)),
                         SIGN_BITS | BASE | TWICE(0x80));
    return add_pairs(mask_and_flip(word, TWICE(0x7F), BASE),
                     mask_and_flip(word, TWICE(0x80), SIGN_BITS | BASE));
}

/* These loads seem pure, so that fields of one byte share one. Their address must come from
 * after_arrival(), and their results reach a matrix instruction before the slot is free. */
#define DEFINE_LOAD(type)                                                                          \
    INLINE uint load_##type(uint at)                                                               \
    {                                                                                              \
        uint value;                                                                                \
        __asm__("ld.shared." #type " %0, [%1];" : "=r"(value) : "r"(at));                          \
        return value;                                                                              \
    }
DEFINE_LOAD(u8)
DEFINE_LOAD(u16)
DEFINE_LOAD(u32)

INLINE uint after_arrival(uint at)
{
    PTX("" : "+r"(at)::"memory");
    return at;
}

INLINE uint load_two_bytes(uint at)
{
    return BLOCK_BYTES_OF_B % 2 && B_PACKED ? load_u8(at) | load_u8(at + 1) << 8 : load_u16(at);
}

/* The compiler would add the constant offsets first, and keep each sum in a register. */
INLINE uint plus_lane(uint at, uint bytes)
{
    __asm__("add.u32 %0, %0, %1;" : "+r"(at) : "r"(lane_id() % 4 * bytes));
    return at;
}

/* The lane's four of 16 bytes. The first pair is in the bytes 0 and 2. */
INLINE uint own_bytes(uint line, uint first)
{
    const uint own = plus_lane(line, 2);
    return permute(load_two_bytes(own + first), load_two_bytes(own + (first + 8)), 0x5140);
}

/* A single row is loaded once for a step, so it can as well follow the order that is cheapest for
 * nibbles: lane t has word t of a run, and its nibbles i and i + 4 are pair i. */
#define TAKES_OWN_WORD (TILE_M == 1 && B_PACKED == BIT_FIELDS && RUN == 32)

/* decode_codes() gives the lane's two pairs of the 16 weights from k on in a line's step. `bias` is
 * what bias_of() made of their zero point. */
#if B_PACKED == GGUF_BLOCKS

INLINE uint look_up(uint codes)
{
    const uint low_bits = codes & FOUR_TIMES(7);
    const uint selector = permute(low_bits | low_bits >> 4, 0, 0x20);
    return bitselect(permute(TABLE_WORD(1, 0), TABLE_WORD(1, 1), selector),
                     permute(TABLE_WORD(1, 2), TABLE_WORD(1, 3), selector),
                     permute(codes << 4, 0, 0xBA98));
}

INLINE void decode_codes(uint *pairs, uint line, uint k, uint bias)
{
    const struct gguf_integer code = FORMAT_AT(k % FORMAT.block_weights).code;
    const uint block = k / FORMAT.block_weights * FORMAT.block_bytes;
    uint codes = own_bytes(line, block + code.low.byte) >> code.low.shift, high = 0;
    if (FORMAT.has_bit_string)
        high = (load_u16(line + (block + code.high.byte)) >> lane_id() % 4 * 2 & 0x303) *
               (1 << 4 | 1 << 19);
    else if (code.high.bits)
        high = rotate(own_bytes(line, block + code.high.byte), code.low.bits - code.high.shift);
    if (code.high.bits)
        codes = bitselect(high, codes, FOUR_TIMES((1 << code.low.bits) - 1));
    if (FORMAT.table)
        codes = look_up(codes);
    const uint mask = TWICE((1 << (code.low.bits + code.high.bits)) - 1);
#pragma unroll
    for (int i = 0; i < 2; i++)
        pairs[i] = FORMAT.table || code.is_signed
                       ? pair_of_signed_bytes(codes >> 8 * i)
                       : add_pairs(mask_and_flip(codes >> 8 * i, mask, BASE),
                                   SIGN_BITS | BASE | TWICE(code.centre));
}

#elif B_PACKED

/* A nibble q becomes q - 15 - 2^FRACTION_BITS at first. From there, one exact addition reaches
 * q - zero for every unsigned zero point. */
INLINE uint bias_of(float zero)
{
    return pair_of(B_IS_SIGNED ? -zero : (1 << FRACTION_BITS) + 15 - zero);
}

INLINE void decode_codes(uint *pairs, uint line, uint k, uint bias)
{
    uint words[4];
    __asm__("ld.shared.v4.u32 {%0, %1, %2, %3}, [%4];"
            : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3])
            : "r"(line + k / 32 * 16));
#pragma unroll
    for (int i = 0; i < 2; i++) {
        const uint nibbles =
            TAKES_OWN_WORD ? load_u32(plus_lane(line, 4) + k / 32 * 16) >> (k % 32 / 2 + 4 * i)
                           : permute(words[k / 8 % 4 + i], 0, 0x4440 + lane_id() % 4) * 0x1001;
        pairs[i] =
            mask_and_flip(nibbles, TWICE(15), SIGN_BITS | BASE | TWICE(B_IS_SIGNED ? 7 : 15));
        if (B_IS_SIGNED || !B_ZERO)
            pairs[i] = add_pairs(pairs[i], BASE | TWICE(B_IS_SIGNED ? 7 : 15));
        if (B_ZERO)
            pairs[i] = add_pairs(pairs[i], bias);
    }
}

#else

INLINE uint bias_of(float zero)
{
    return pair_of((B_IS_SIGNED ? 0 : 128) - zero);
}

INLINE void decode_codes(uint *pairs, uint line, uint k, uint bias)
{
    const uint codes = own_bytes(line, k) ^ (B_IS_SIGNED ? 0 : FOUR_TIMES(0x80U));
#pragma unroll
    for (int i = 0; i < 2; i++) {
        pairs[i] = pair_of_signed_bytes(codes >> 8 * i);
        if (B_ZERO || !B_IS_SIGNED)
            pairs[i] = add_pairs(pairs[i], B_ZERO ? bias : POWER_OF_TWO(7));
    }
}

#endif
