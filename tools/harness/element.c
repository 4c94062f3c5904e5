#include "harness/element.h"

#include <math.h>
#include <string.h>

static const struct format {
    int digits, least_exponent, greatest_exponent;
} formats[] = {
    [CLGEMM_F32] = {24, -126, 127},
    [CLGEMM_F64] = {53, -1022, 1023},
    [CLGEMM_F16] = {11, -14, 15},
    [CLGEMM_BF16] = {8, -126, 127},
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
    if (!isnormal(value))
        return type == CLGEMM_F64 || !isfinite(value) ? value : copysign(0, value);
    double spacing = element_spacing(type, value), rounded = nearbyint(value / spacing) * spacing;
    return ilogb(rounded) > formats[type].greatest_exponent ? copysign(INFINITY, value) : rounded;
}

static double from_f16(uint16_t bits)
{
    int exponent = bits >> 10 & 31, fraction = bits & 1023;
    double size = exponent == 31 ? (fraction ? NAN : INFINITY)
                  : exponent     ? ldexp(1024 + fraction, exponent - 25)
                                 : ldexp(fraction, -24);
    return bits >> 15 ? -size : size;
}

/* `value` is an f16 already. */
static uint16_t to_f16(double value)
{
    double size = fabs(value);
    int bits = isnan(value) ? 0x7E00 : 0x7C00;
    if (isfinite(value)) {
        int exponent = size < 0x1p-14 ? -14 : ilogb(size);
        bits = (exponent + 14) * 1024 + (int)ldexp(size, 10 - exponent);
    }
    return (uint16_t)(signbit(value) ? bits | 0x8000 : bits);
}

double element_get(const void *array, clgemm_type type, int64_t index)
{
    if (type == CLGEMM_F64)
        return ((const double *)array)[index];
    if (type == CLGEMM_F32)
        return ((const float *)array)[index];
    uint16_t bits = ((const uint16_t *)array)[index];
    if (type == CLGEMM_F16)
        return from_f16(bits);
    uint32_t wide = (uint32_t)bits << 16;
    float value;
    memcpy(&value, &wide, sizeof value);
    return value;
}

void element_set(void *array, clgemm_type type, int64_t index, double value)
{
    if (type == CLGEMM_F64) {
        ((double *)array)[index] = value;
    } else if (type == CLGEMM_F32) {
        ((float *)array)[index] = (float)value;
    } else {
        float rounded = (float)element_round(type, value);
        uint32_t wide;
        memcpy(&wide, &rounded, sizeof wide);
        ((uint16_t *)array)[index] = type == CLGEMM_F16 ? to_f16(rounded) : (uint16_t)(wide >> 16);
    }
}
