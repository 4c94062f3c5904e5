/* The types of element that the provider serves, and their values on the host. */
#ifndef PROVIDER_TYPES_H
#define PROVIDER_TYPES_H

#include <clgemm.h>
#include <stdbool.h>

enum type { OTHER_TYPE, F32, F16, I8, U8, I32, I64, BOOL, TYPE_COUNT };

/* Sets of them. */
enum {
    REALS = 1 << F32 | 1 << F16,
    BYTES = 1 << I8 | 1 << U8,
    INTEGERS = BYTES | 1 << I32 | 1 << I64,
    NUMBERS = REALS | INTEGERS,
    BOOLS = 1 << BOOL,
    ANY_TYPE = NUMBERS | BOOLS
};

extern const struct type_facts {
    const char *name;
    size_t bytes;
    int in_onnx;
    clgemm_type in_library;
} types[TYPE_COUNT];

static inline bool is_real(enum type type)
{
    return type == F32 || type == F16;
}

enum type type_from_onnx(int64_t code);

/* An element. Its type says which member holds it. */
union number {
    double real;
    int64_t whole;
};

union number load_number(enum type type, const void *elements, int64_t index);

/* Reals are rounded to nearest even, and integers wrap. */
void store_number(enum type type, void *elements, int64_t index, union number number);

/* As a C cast does, before the rounding or wrapping of a store. */
union number convert_number(union number number, enum type from, enum type to);

#endif
