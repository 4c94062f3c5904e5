/* A chain of elementwise functions. The host writes CHAIN from the macros here. */

#define VARIABLE(name, i) const VECTOR(TYPE_##i) name = READ(i, column);
#define REAL(name, i) const float8 name = as_float((uint)walk.operands[i].offset);
#define INTEGER(name, i) const VECTOR(TYPE_##i) name = (SCALAR(TYPE_##i))walk.operands[i].offset;

/* `expression` sees a, b and c in the type `from`. */
#define FUNCTION(name, to, from, first, second, third, expression)                                 \
    VECTOR(to) name;                                                                               \
    {                                                                                              \
        typedef VECTOR(from) T;                                                                    \
        const T a = CONVERT(from, first), b = CONVERT(from, second), c = CONVERT(from, third);     \
        name = expression;                                                                         \
    }

#define TRUTH(comparison) (convert_int8(comparison) & 1)
#define CHECK_DIVISOR(name)                                                                        \
    if (any(name == 0))                                                                            \
        REPORT_FAULT();

KERNEL(BUFFERS, const struct walk walk)
{
    FOR_EACH_ITEM (item) {
        const struct place place = place_of(&walk, item);
        FOR_EACH_VECTOR (column) {
            CHAIN
        }
    }
}
