#include "tooling/gguf_blocks.h"

#include "tooling/element.h"

#include <math.h>

static int field_in(const uint8_t *block, struct bit_field field)
{
    return (block[field.byte] >> field.shift) % (1 << field.bits);
}

static int integer_in(const uint8_t *block, struct gguf_integer integer)
{
    if (!integer.low.bits)
        return 1;
    int bits = field_in(block, integer.low) | field_in(block, integer.high) << integer.low.bits;
    return (integer.is_signed && bits > INT8_MAX ? bits - 256 : bits) - integer.centre;
}

double gguf_block_get(const uint8_t *block, clgemm_type type, int place)
{
    const struct gguf_weight at = clg_types[type].format((unsigned)place);
    int code = integer_in(block, at.code);
    if (at.table)
        code = (int)((GGUF_TABLE_WORD(at.table, code / 4) >> code % 4 * 8 & 0xFF) ^ 0x80) - 0x80;
    double d =
        at.d_is_exponent ? ldexp(1, block[at.d] - 128) : element_get(block + at.d, CLGEMM_F16, 0);
    double weight = d * integer_in(block, at.scale) * code;
    if (at.min_sign)
        weight +=
            at.min_sign * element_get(block + at.dmin, CLGEMM_F16, 0) * integer_in(block, at.min);
    return (float)weight;
}

static void set_field(uint8_t *block, struct bit_field field, unsigned value)
{
    unsigned mask = ((1U << field.bits) - 1) << field.shift;
    block[field.byte] = (uint8_t)((block[field.byte] & ~mask) | (value << field.shift & mask));
}

/* Within 2 of zero. */
static void draw_small(uint8_t *block, struct gguf_integer integer, uint64_t *random)
{
    int value = (int)(next_random(random) % 5) - 2;
    value = integer.centre || integer.is_signed ? value + integer.centre : (value + 3) / 2;
    set_field(block, integer.low, (unsigned)value);
    set_field(block, integer.high, (unsigned)value >> integer.low.bits);
}

/* So that weights of all formats have about one size, and sums of them fit f16. */
static void draw_factor(uint8_t *to, struct gguf_integer times, bool small, uint64_t *random)
{
    elements_draw(to, CLGEMM_F16, 0, 1, small, random);
    if (!small)
        element_set(
            to, CLGEMM_F16, 0,
            ldexp(element_get(to, CLGEMM_F16, 0), -(int)(times.low.bits + times.high.bits)));
}

void gguf_block_draw(uint8_t *block, clgemm_type type, bool small, uint64_t *random)
{
    const struct gguf_weight format = clg_types[type].format(0);
    for (unsigned byte = 0; byte < format.block_bytes; byte++)
        block[byte] = (uint8_t)next_random(random);
    for (unsigned k = 0; small && k < format.block_weights; k++) {
        const struct gguf_weight at = clg_types[type].format(k);
        if (at.code.is_signed)
            draw_small(block, at.code, random);
        if (k % at.run == 0) {
            draw_small(block, at.scale, random);
            draw_small(block, at.min, random);
        }
    }
    if (format.d_is_exponent)
        block[format.d] = (uint8_t)(small ? 128 + block[format.d] % 2 : 128 - block[format.d] % 8);
    else
        draw_factor(block + format.d, format.scale, small, random);
    if (format.min_sign)
        draw_factor(block + format.dmin, format.min, small, random);
}
