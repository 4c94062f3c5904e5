/* Turns the codes of weights in local memory into pairs of A's type, which hold them exactly, in
 * units of CODE_UNIT. Of 16 weights, the matrix instructions want 2t, 2t + 1, 2t + 8 and 2t + 9
 * from lane t of four. */

#define TWICE(bits) ((bits)*0x10001U)
#define FOUR_TIMES(bits) ((bits)*0x1010101U)
#define FRACTION_BITS_f16 10
#define FRACTION_BITS_bf16 7
#define FRACTION_BITS JOIN(FRACTION_BITS_, A_TYPE)
#define POWER_OF_TWO(exponent)                                                                     \
    TWICE(((1 << (14 - FRACTION_BITS)) - 1 + (exponent)) << FRACTION_BITS)
#define ONES POWER_OF_TWO(0)
#define SIGN_BITS TWICE(0x8000)

/* The low byte of a half counts as an integer above this ORIGIN, so a code need not be shifted
 * within its byte. In bf16 that takes the subnormal numbers, and one multiplication cannot bring
 * them all the way up. Tables keep to a unit of 1, since mxfp4's scales span all of f32. */
#if B_PACKED == GGUF_BLOCKS
#define IS_SUBNORMAL (FRACTION_BITS < 8 && !FORMAT.table)
#else
#define IS_SUBNORMAL (FRACTION_BITS < 8)
#endif
#define ORIGIN (IS_SUBNORMAL ? 0 : 1 << FRACTION_BITS)
#define ORIGIN_BITS (IS_SUBNORMAL ? 0 : POWER_OF_TWO(FRACTION_BITS))
#define CODE_UNIT (IS_SUBNORMAL ? 0x1p-6F : 1)

INLINE uint fma_pairs(uint a, uint b, uint c)
{
    __asm__("fma.rn" PTX_TYPE(A_TYPE) "x2 %0, %0, %1, %2;" : "+r"(a) : "r"(b), "r"(c));
    return a;
}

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

/* TO_PAIR() of constants that A's type holds, which the compiler can fold. */
INLINE uint constant_pair(float2 values)
{
    const uint2 bits = as_uint2(values);
    const uint2 as_f16 =
        bits >> 16 & 0x8000 | ((bits & 0x7FFFFFFF) >> 13) - (112 << 10); /* never 0 */
    const uint2 halves = FRACTION_BITS < 8 ? bits >> 16 : as_f16;
    return halves.x | halves.y << 16;
}

/* Codes of so many `bits` in the bytes 0 and 2, from the bits `first` and `second` on. */
struct pair_form {
    uint bits, first, second;
    bool is_signed;
};

INLINE float2 places_of(struct pair_form form)
{
    return (float2)(1.0F / (1 << form.first), 1.0F / (1 << form.second));
}

/* What takes `centre` off the codes. */
INLINE float2 bias_for(struct pair_form form, float centre)
{
    return (places_of(form) * ORIGIN + (form.is_signed << (form.bits - 1)) + centre) * -CODE_UNIT;
}

INLINE uint decode_pair(uint word, struct pair_form form, uint bias)
{
    const uint places = 1 << form.first | 0x10000 << form.second;
    return fma_pairs(mask_and_flip(word, ((1 << form.bits) - 1) * places,
                                   ORIGIN_BITS | (form.is_signed << (form.bits - 1)) * places),
                     constant_pair(places_of(form) * (IS_SUBNORMAL ? 0x1p127F : 1)), bias);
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

/* A single row is loaded once for a step, so it can as well follow the order that is cheapest for
 * bytes: lane t has 4t, 4t + 2, 4t + 1 and 4t + 3. */
#define TAKES_OWN_WORD (TILE_M == 1 && B_PACKED != BIT_FIELDS)

/* The lane's four of 16 bytes. The first pair is in the bytes 0 and 2. */
INLINE uint own_bytes(uint line, uint first)
{
    const uint own = plus_lane(line, TAKES_OWN_WORD ? 4 : 2) + first;
    if (TAKES_OWN_WORD && (LINES_ALIGNED || BLOCK_BYTES_OF_B % 4 == 0) && first % 4 == 0)
        return load_u32(own);
    return TAKES_OWN_WORD ? permute(load_two_bytes(own), load_two_bytes(own + 2), 0x5410)
                          : permute(load_two_bytes(own), load_two_bytes(own + 8), 0x5140);
}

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

/* Of the bytes 0 and 2. In bf16, the top bit is a number of its own. */
INLINE uint pair_of_entries(uint word)
{
    const struct pair_form form = {8, .is_signed = true};
    if (FRACTION_BITS >= 8)
        return decode_pair(word, form, constant_pair(bias_for(form, 0)));
    return fma_pairs(mask_and_flip(word, TWICE(0x7F), ORIGIN_BITS), ONES,
                     mask_and_flip(word, TWICE(0x80), SIGN_BITS | ORIGIN_BITS));
}

/* The high bits of the lane's four codes, each above the low ones in its byte. */
INLINE uint high_bits(uint line, uint block, struct gguf_integer code)
{
    if (!FORMAT.has_bit_string)
        return rotate(own_bytes(line, block + code.high.byte), code.low.bits - code.high.shift);
    const uint string = load_u16(line + (block + code.high.byte));
    return TAKES_OWN_WORD ? SPREAD_NIBBLES(string >> lane_id() % 4 * 4) << 4
                          : (string >> lane_id() % 4 * 2 & 0x303) * (1 << 4 | 1 << 19);
}

INLINE void decode_codes(uint *pairs, uint line, uint k, uint bias)
{
    const struct gguf_integer code = FORMAT_AT(k % FORMAT.block_weights).code;
    const uint block = k / FORMAT.block_weights * FORMAT.block_bytes;
    const uint place = code.high.bits || FORMAT.table ? 0 : code.low.shift;
    const struct pair_form form = {code.low.bits + code.high.bits, place, place, code.is_signed};
    uint codes = own_bytes(line, block + code.low.byte) >> (code.low.shift - place);
    if (code.high.bits)
        codes =
            bitselect(high_bits(line, block, code), codes, FOUR_TIMES((1 << code.low.bits) - 1));
    if (FORMAT.table)
        codes = look_up(codes);
#pragma unroll
    for (int i = 0; i < 2; i++)
        pairs[i] = FORMAT.table ? pair_of_entries(codes >> 8 * i)
                                : decode_pair(codes >> 8 * i, form,
                                              constant_pair(bias_for(form, code.centre)));
}

#else

/* A pair of nibbles is one byte, twice. */
#define PAIR_FORM ((struct pair_form){B_PACKED ? 4 : 8, 0, B_PACKED ? 4 : 0, B_IS_SIGNED})
#define bias_of(zero) TO_PAIR(A_TYPE)(bias_for(PAIR_FORM, zero))

INLINE uint own_nibbles(uint line, uint k)
{
    uint words[4];
    __asm__("ld.shared.v4.u32 {%0, %1, %2, %3}, [%4];"
            : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3])
            : "r"(line + k / 32 * 16));
    return permute(words[k / 8 % 4], words[k / 8 % 4 + 1], 0x4040 + lane_id() % 4 * 0x1111);
}

INLINE void decode_codes(uint *pairs, uint line, uint k, uint bias)
{
    const uint codes = B_PACKED ? own_nibbles(line, k) : own_bytes(line, k);
#pragma unroll
    for (int i = 0; i < 2; i++)
        pairs[i] = decode_pair(codes >> 8 * i, PAIR_FORM,
                               B_ZERO ? bias : constant_pair(bias_for(PAIR_FORM, 0)));
}

#endif
