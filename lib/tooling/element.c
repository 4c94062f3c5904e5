#include "tooling/element.h"

#include "tooling/gguf_blocks.h"

#include <math.h>
#include <string.h>

static const struct format {
    int digits, least_exponent, exponent_bits;
    double largest;
} formats[CLG_LAST_TYPE + 1] = {
    [CLGEMM_F32] = {24, -126, 8, 0x1.fffffep127},
    [CLGEMM_F64] = {53, -1022, 11, 0x1.fffffffffffffp1023},
    [CLGEMM_F16] = {11, -14, 5, 65504},
    [CLGEMM_BF16] = {8, -126, 8, 0x1.fep127},
    [CLGEMM_E4M3] = {4, -6, 4, 448},
    [CLGEMM_E5M2] = {3, -14, 5, 57344},
    [CLGEMM_E2M1] = {2, 0, 2, 6},
};

double element_spacing(clgemm_type type, double value)
{
    const struct format *format = &formats[type];
    int exponent = isnormal(value) ? ilogb(value) : format->least_exponent;
    if (exponent < format->least_exponent)
        exponent = format->least_exponent;
    return ldexp(1, exponent + 1 - format->digits);
}

double element_round(clgemm_type type, double value)
{
    if (type == CLGEMM_I8 || type == CLGEMM_U8) {
        double least = type == CLGEMM_I8 ? -128 : 0;
        return fmin(fmax(nearbyint(value), least), least + 255);
    }
    if (type == CLGEMM_I32)
        return value - 0x1p32 * floor((value + 0x1p31) / 0x1p32);
    if (type == CLGEMM_F64 || type == CLGEMM_I64 || isnan(value))
        return value;
    double spacing = element_spacing(type, value), rounded = nearbyint(value / spacing) * spacing;
    double largest = formats[type].largest;
    return fabs(rounded) <= largest ? rounded
                                    : copysign(type_bytes(type) == 1 ? largest : INFINITY, value);
}

static double from_bits(clgemm_type type, unsigned bits)
{
    const struct format *format = &formats[type];
    int places = format->digits - 1,
        exponent = (int)(bits >> places) % (1 << format->exponent_bits);
    int fraction = (int)bits % (1 << places);
    double size = ldexp(fraction + (exponent ? 1 << places : 0),
                        format->least_exponent + (exponent ? exponent - 1 : 0) - places);
    if (size > format->largest)
        size = fraction ? NAN : INFINITY;
    return bits >> (places + format->exponent_bits) ? -size : size;
}

static unsigned to_bits(clgemm_type type, double value)
{
    const struct format *format = &formats[type];
    int places = format->digits - 1;
    unsigned sign = 1U << (places + format->exponent_bits), bits = sign - 1;
    double size = fabs(element_round(type, value));
    if (isinf(size))
        bits = sign - (1U << places);
    if (isfinite(size)) {
        int exponent = (int)max64(size == 0 ? INT32_MIN : ilogb(size), format->least_exponent);
        bits = ((unsigned)(exponent - format->least_exponent) << places) +
               (unsigned)ldexp(size, places - exponent);
    }
    return signbit(value) ? bits | sign : bits;
}

static double packed_get(const uint8_t *array, clgemm_type type, int64_t index)
{
    const struct type_facts *facts = &clg_types[type];
    const uint8_t *unit = array + index / facts->elements * facts->bytes;
    int place = (int)(index % facts->elements), bits = 8 / facts->elements;
    if (has_own_scales(type))
        return gguf_block_get(unit, type, place);
    int field = (*unit >> place * bits) % (1 << bits);
    if (type == CLGEMM_E2M1)
        return from_bits(type, (unsigned)field);
    return facts->kind == SIGNED && field >> (bits - 1) ? field - (1 << bits) : field;
}

double element_get(const void *array, clgemm_type type, int64_t index)
{
    switch (type) {
    case CLGEMM_F64:
        return ((const double *)array)[index];
    case CLGEMM_F32:
        return ((const float *)array)[index];
    case CLGEMM_I8:
        return ((const int8_t *)array)[index];
    case CLGEMM_U8:
        return ((const uint8_t *)array)[index];
    case CLGEMM_I32:
        return ((const int32_t *)array)[index];
    case CLGEMM_I64:
        return (double)((const int64_t *)array)[index];
    default:
        if (is_packed(type))
            return packed_get(array, type, index);
        return from_bits(type, type_bytes(type) == 2 ? ((const uint16_t *)array)[index]
                                                     : ((const uint8_t *)array)[index]);
    }
}

void element_set(void *array, clgemm_type type, int64_t index, double value)
{
    if (type == CLGEMM_F64)
        ((double *)array)[index] = value;
    else if (type == CLGEMM_F32)
        ((float *)array)[index] = (float)value;
    else if (type == CLGEMM_I64)
        ((int64_t *)array)[index] = (int64_t)value;
    else if (type == CLGEMM_I32)
        ((int32_t *)array)[index] = (int32_t)element_round(type, value);
    else if (is_integer(type))
        ((uint8_t *)array)[index] = (uint8_t)(int)element_round(type, value);
    else if (type_bytes(type) == 2)
        ((uint16_t *)array)[index] = (uint16_t)to_bits(type, value);
    else
        ((uint8_t *)array)[index] = (uint8_t)to_bits(type, value);
}

static double draw(clgemm_type type, bool small, uint64_t *random)
{
    uint64_t bits = next_random(random);
    double offset = type == CLGEMM_U8 ? 0 : 1;
    if (small)
        return (double)(bits % 7) - 3 * offset;
    if (is_integer(type))
        return (double)(bits % 256) - 128 * offset;
    return (double)(bits >> 11) * 0x1p-52 - 1;
}

void elements_draw(void *array, clgemm_type type, int64_t first, int64_t count, bool small,
                   uint64_t *random)
{
    const struct type_facts *facts = &clg_types[type];
    for (int64_t i = first; i < first + count; i += facts->elements) {
        if (!is_packed(type)) {
            element_set(array, type, i, draw(type, small, random));
            continue;
        }
        uint8_t *unit = (uint8_t *)array + i / facts->elements * facts->bytes;
        if (has_own_scales(type))
            gguf_block_draw(unit, type, small, random);
        else
            *unit = (uint8_t)next_random(random);
    }
}
