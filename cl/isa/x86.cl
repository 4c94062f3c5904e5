/* Instructions of x86 that a compiler does not reach from plain OpenCL C. Other devices have the
 * plain forms of the same names. */

/* PoCL's vload_half() takes a vector's address for aligned, and is slow for a scalar. */
#ifdef __F16C__
#define LOAD_f16(width, from) JOIN(IN_EIGHTS_, width)(FROM_F16, ushort8, VLOAD(width, from))
#define STORE_f16(width, value, to)                                                                \
    PUT(ushort, width, JOIN(IN_EIGHTS_, width)(TO_F16, float8, value), to)
#define FROM_F16(bits) as_float8(__builtin_ia32_vcvtph2ps256(as_short8(bits)))
#define TO_F16(value) as_ushort8(__builtin_ia32_vcvtps2ph256(value, 0))
#define IN_EIGHTS_1(convert, eight, x) convert((eight)(x)).s0
#define IN_EIGHTS_2(convert, eight, x) convert((x).s01010101).s01
#define IN_EIGHTS_4(convert, eight, x) convert((x).s01230123).lo
#define IN_EIGHTS_8(convert, eight, x) convert(x)
#define IN_EIGHTS_16(convert, eight, x)                                                            \
    __builtin_shufflevector(convert((x).lo), convert((x).hi), 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10,    \
                            11, 12, 13, 14, 15)
#endif

/* Each lane takes the entry of `table` that its low four bits name. */
#ifdef __AVX512F__
#define LOOK_UP_16(table, indices) __builtin_ia32_permvarsf512(table, indices)
#endif
