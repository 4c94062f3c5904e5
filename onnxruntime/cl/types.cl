/* Vectors of each type, in memory and in registers. All reals are computed in f32. The host defines
 * TYPE_0, TYPE_1 and so on for a kernel's operands. */

/* A bare `inline` fails to link on some AMD drivers. */
#define INLINE static inline __attribute__((always_inline))

#define JOIN(a, b) JOIN_EXPANDED(a, b)
#define JOIN_EXPANDED(a, b) a##b

#define STORED(type) JOIN(STORED_, type)
#define STORED_f32 float
#define STORED_f16 ushort
#define STORED_i8 char
#define STORED_u8 uchar
#define STORED_i32 int
#define STORED_i64 long
#define STORED_truth uchar

#define SCALAR(type) JOIN(SCALAR_, type)
#define SCALAR_f32 float
#define SCALAR_f16 float
#define SCALAR_i8 int
#define SCALAR_u8 int
#define SCALAR_i32 int
#define SCALAR_i64 long
#define SCALAR_truth int

#define VECTOR(type) JOIN(SCALAR(type), 8)
#define CONVERT(type, x) JOIN(convert_, VECTOR(type))(x)
#define LANES (int8)(0, 1, 2, 3, 4, 5, 6, 7)

/* PoCL's vload_half8() wants an aligned address, which a private vector has. */
INLINE float8 widen_f16(ushort8 bits)
{
#ifdef __F16C__
    return as_float8(__builtin_ia32_vcvtph2ps256(as_short8(bits)));
#else
    return vload_half8(0, (const half *)&bits);
#endif
}

INLINE ushort8 narrow_f16(float8 x)
{
#ifdef __F16C__
    return as_ushort8(__builtin_ia32_vcvtps2ph256(x, 0));
#else
    ushort8 bits;
    vstore_half8_rte(x, 0, (half *)&bits);
    return bits;
#endif
}

#define widen_f32 convert_float8
#define narrow_f32 convert_float8
#define widen_i8 convert_int8
#define narrow_i8 convert_char8
#define widen_u8 convert_int8
#define narrow_u8 convert_uchar8
#define widen_i32 convert_int8
#define narrow_i32 convert_int8
#define widen_i64 convert_long8
#define narrow_i64 convert_long8
#define widen_truth convert_int8
#define narrow_truth convert_uchar8

/* Rounds or wraps, as storing would. */
#define AS_STORED(type, x) JOIN(widen_, type)(JOIN(narrow_, type)(x))

/* A GPU moves a whole vector only if it is aligned. */
#if ON_CPU
#define WHOLE(scalar)                                                                              \
    struct __attribute__((packed, may_alias)) {                                                    \
        scalar##8 vector;                                                                          \
    }
#define IS_WHOLE(address, stride, count) ((stride) == 1 && (count) >= WIDTH)
#else
#define WHOLE(scalar)                                                                              \
    struct {                                                                                       \
        scalar##8 vector;                                                                          \
    }
#define IS_WHOLE(address, stride, count)                                                           \
    ((stride) == 1 && (count) >= WIDTH && (size_t)(address) % (WIDTH * sizeof *(address)) == 0)
#endif

/* Strides are tested as the kernel runs, so that one program serves every shape and layout. Lanes
 * past `count` repeat the last that exists. */
#define DEFINE_ACCESS(scalar)                                                                      \
    typedef WHOLE(scalar) whole_##scalar;                                                          \
    INLINE scalar##8 read_##scalar(__global const scalar *from, int stride, int count)             \
    {                                                                                              \
        if (IS_WHOLE(from, stride, count))                                                         \
            return ((__global const whole_##scalar *)from)->vector;                                \
        if (!stride)                                                                               \
            return (scalar##8)(*from);                                                             \
        int8 at = min(LANES, (int8)(count - 1)) * stride;                                          \
        return (scalar##8)(from[at.s0], from[at.s1], from[at.s2], from[at.s3], from[at.s4],        \
                           from[at.s5], from[at.s6], from[at.s7]);                                 \
    }                                                                                              \
    INLINE void write_##scalar(__global scalar *to, int stride, int count, scalar##8 x)            \
    {                                                                                              \
        const scalar lanes[] = {x.s0, x.s1, x.s2, x.s3, x.s4, x.s5, x.s6, x.s7};                   \
        if (IS_WHOLE(to, stride, count))                                                           \
            ((__global whole_##scalar *)to)->vector = x;                                           \
        else                                                                                       \
            _Pragma("unroll") for (int i = 0; i < WIDTH; i++) if (i < count) to[i * stride] =      \
                lanes[i];                                                                          \
    }

DEFINE_ACCESS(float)
DEFINE_ACCESS(ushort)
DEFINE_ACCESS(char)
DEFINE_ACCESS(uchar)
DEFINE_ACCESS(int)
DEFINE_ACCESS(long)
