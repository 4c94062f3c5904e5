#include "core/types.h"

#include <math.h>

const struct type_facts types[TYPE_COUNT] = {
    [OTHER_TYPE] = {"another type", 1, 0, CLGEMM_DEFAULT_TYPE},
    [F32] = {"f32", 4, 1, CLGEMM_F32},
    [F16] = {"f16", 2, 10, CLGEMM_F16},
    [I8] = {"i8", 1, 3, CLGEMM_I8},
    [U8] = {"u8", 1, 2, CLGEMM_U8},
    [I32] = {"i32", 4, 6, CLGEMM_I32},
    [I64] = {"i64", 8, 7, CLGEMM_I64},
    [BOOL] = {"truth", 1, 9, CLGEMM_U8},
};

enum type type_from_onnx(int64_t code)
{
    for (enum type type = F32; type < TYPE_COUNT; type++)
        if (types[type].in_onnx == code)
            return type;
    return OTHER_TYPE;
}

enum { HALF_SIGN = 0x8000, HALF_INFINITY = 0x7C00, HALF_NAN = 0x7E00, HALF_UNIT = 0x400 };

static double from_half(uint16_t bits)
{
    int exponent = (bits & HALF_INFINITY) / HALF_UNIT, fraction = bits % HALF_UNIT;
    double size = exponent == 31 ? (fraction ? NAN : INFINITY)
                  : exponent     ? ldexp(fraction + HALF_UNIT, exponent - 25)
                                 : ldexp(fraction, -24);
    return bits & HALF_SIGN ? -size : size;
}

static uint16_t to_half(double real)
{
    int sign = signbit(real) ? HALF_SIGN : 0;
    if (!(fabs(real) < 65520))
        return (uint16_t)(sign | (isnan(real) ? HALF_NAN : HALF_INFINITY));
    int exponent = fabs(real) < 0x1p-14 ? -14 : ilogb(real);
    /* The leading digit, and any carry, add to the exponent's field. */
    int digits = (int)rint(ldexp(fabs(real), 10 - exponent));
    return (uint16_t)(sign | ((exponent + 14) * HALF_UNIT + digits));
}

union number load_number(enum type type, const void *elements, int64_t index)
{
    switch (type) {
    case F32:
        return (union number){.real = ((const float *)elements)[index]};
    case F16:
        return (union number){.real = from_half(((const uint16_t *)elements)[index])};
    case I8:
        return (union number){.whole = (int64_t)((const int8_t *)elements)[index]};
    case I32:
        return (union number){.whole = ((const int32_t *)elements)[index]};
    case I64:
        return (union number){.whole = ((const int64_t *)elements)[index]};
    default:
        return (union number){.whole = ((const uint8_t *)elements)[index]};
    }
}

void store_number(enum type type, void *elements, int64_t index, union number number)
{
    if (type == F32)
        ((float *)elements)[index] = (float)number.real;
    else if (type == F16)
        ((uint16_t *)elements)[index] = to_half(number.real);
    else if (type == I32)
        ((uint32_t *)elements)[index] = (uint32_t)number.whole;
    else if (type == I64)
        ((int64_t *)elements)[index] = number.whole;
    else
        ((uint8_t *)elements)[index] = (uint8_t)number.whole;
}

union number convert_number(union number number, enum type from, enum type to)
{
    if (is_real(from) == is_real(to))
        return number;
    if (is_real(to))
        return (union number){.real = (double)number.whole};
    return (union number){.whole = fabs(number.real) < 0x1p63 ? (int64_t)number.real : INT64_MIN};
}
