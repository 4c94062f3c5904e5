/* Element types, by their names in problem text. ACCUMULATOR, for sums, and RESULT, for the
 * epilogue, are float, double, uint or ulong: unsigned, so that integers wrap. OpenCL C has no
 * generic functions, so these are macros over a type's name and a vector width of 1, 2, 4, 8 or 16.
 * They may evaluate an argument more than once. */

#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif

/* A bare `inline` fails to link on some AMD drivers. */
#define INLINE static inline __attribute__((always_inline))

/* For functions that are not inlined. Debian's PoCL for Arm has built its library with these
 * features, and would call even fma() from a function that lacks one. */
#if defined(__aarch64__) && defined(__linux__) && __clang_major__ >= 14 && __clang_major__ <= 15
#define TARGET __attribute__((target("neon,outline-atomics,v8a")))
#else
#define TARGET
#endif

#define JOIN(a, b) JOIN_EXPANDED(a, b)
#define JOIN_EXPANDED(a, b) a##b
#define LARGER(a, b) ((a) > (b) ? (a) : (b))
#define SMALLER(a, b) ((a) < (b) ? (a) : (b))

/* VECTOR(float, 4) is float4, and VECTOR(as_uint, 1) is as_uint. */
#define VECTOR(name, width) JOIN(WIDEN_, width)(name)
#define WIDEN_1(name) name
#define WIDEN_2(name) JOIN_EXPANDED(name, 2)
#define WIDEN_4(name) JOIN_EXPANDED(name, 4)
#define WIDEN_8(name) JOIN_EXPANDED(name, 8)
#define WIDEN_16(name) JOIN_EXPANDED(name, 16)

/* vloadn and vstoren for any width. */
#define VLOAD(width, from) JOIN_EXPANDED(vload, width)(0, from)
#define VSTORE(width, value, to) JOIN_EXPANDED(vstore, width)(value, 0, to)
#define vload1(offset, from) (from)[offset]
#define vstore1(value, offset, to) ((to)[offset] = (value))

/* A store to global memory. PoCL cuts vstore16() into four stores, but keeps a struct's whole. */
#if defined(__x86_64__) || defined(__aarch64__)
#define PUT(scalar, width, value, to)                                                              \
    do {                                                                                           \
        struct __attribute__((packed, may_alias)) unaligned {                                      \
            VECTOR(scalar, width) whole;                                                           \
        };                                                                                         \
        ((__global struct unaligned *)(to))->whole = (value);                                      \
    } while (0)
#else
#define PUT(scalar, width, value, to) VSTORE(width, value, to)
#endif

/* PoCL ignores prefetch(), and runtimes that compile through SPIR reject the builtin. */
INLINE void prefetch_line(__global const uchar *address)
{
#if defined(__x86_64__) || defined(__aarch64__)
    __builtin_prefetch((const void *)(size_t)address);
#else
    prefetch(address, 1);
#endif
}

#define CONVERT(scalar, width, value) VECTOR(JOIN(convert_, scalar), width)(value)
#define AS(scalar, width, value) VECTOR(JOIN(as_, scalar), width)(value)

/* Loads give floats, doubles or the stored integers, and stores take results. The aligned forms
 * need a multiple of the width, or of 16 bytes if that is less. */
#define STORAGE(type) JOIN(STORAGE_, type)
#define LOAD(type, width, from) JOIN(LOAD_, type)(width, from)
#define STORE(type, width, value, to) JOIN(STORE_, type)(width, value, to)
#define LOAD_ALIGNED(type, width, from) JOIN(LOAD_ALIGNED_, type)(width, from)
#define STORE_ALIGNED(type, width, value, to) JOIN(STORE_ALIGNED_, type)(width, value, to)
#define AT(scalar, width, pointer) (*(__global VECTOR(scalar, width) *)(pointer))
#define AT_4_BYTES(scalar, width, pointer) JOIN(AT_4_BYTES_, width)(scalar, width, pointer)
#define AT_4_BYTES_1 AT
#define AT_4_BYTES_2 AT
#define AT_4_BYTES_4 AT
#define AT_4_BYTES_8(scalar, width, from)                                                          \
    (scalar##8)(AT(scalar, 4, from), AT(scalar, 4, (from) + 4))
#define AT_4_BYTES_16(scalar, width, from) VLOAD(16, from)

#define STORAGE_f32 float
#define LOAD_f32 VLOAD
#define STORE_f32(width, value, to) PUT(float, width, value, to)
#define LOAD_ALIGNED_f32(width, from) AT_4_BYTES(float, width, from)
#define STORE_ALIGNED_f32(width, value, to) (AT(float, width, to) = (value))

#define STORAGE_f64 double
#define LOAD_f64 VLOAD
#define STORE_f64(width, value, to) PUT(double, width, value, to)
#define LOAD_ALIGNED_f64(width, from) AT(double, width, from)
#define STORE_ALIGNED_f64(width, value, to) (AT(double, width, to) = (value))

/* These need no cl_khr_fp16. */
#define STORAGE_f16 ushort
#ifndef __F16C__ /* see x86.cl */
#define LOAD_f16(width, from) VECTOR(vload_half, width)(0, (__global const half *)(from))
#define STORE_f16(width, value, to) VECTOR(vstore_half, width)(value, 0, (__global half *)(to))
#endif
#define LOAD_ALIGNED_f16 LOAD_f16
#define STORE_ALIGNED_f16 STORE_f16

#define STORAGE_bf16 ushort
#define LOAD_bf16(width, from) FROM_BF16(width, VLOAD(width, from))
#define STORE_bf16(width, value, to) PUT(ushort, width, TO_BF16(width, value), to)
#define LOAD_ALIGNED_bf16(width, from) FROM_BF16(width, AT(ushort, width, from))
#define STORE_ALIGNED_bf16(width, value, to) (AT(ushort, width, to) = TO_BF16(width, value))
#define FROM_BF16(width, bits) VECTOR(as_float, width)(VECTOR(convert_uint, width)(bits) << 16)
#define TO_BF16(width, value)                                                                      \
    VECTOR(convert_ushort, width)(ROUND_HIGH_HALF(VECTOR(as_uint, width)(value)) >> 16)
/* To nearest even. Rounding could carry a NaN over into a number, so it is made quiet instead. */
#define ROUND_HIGH_HALF(bits)                                                                      \
    (((bits)&0x7FFFFFFFU) > 0x7F800000U ? (bits) | 0x400000U                                       \
                                        : (bits) + 0x7FFFU + ((bits) >> 16 & 1U))

#define STORAGE_i8 char
#define LOAD_i8 VLOAD
#define STORE_i8(width, value, to) VSTORE(width, TO_BYTE(char, width, value), to)
#define LOAD_ALIGNED_i8(width, from) AT(char, width, from)
#define STORE_ALIGNED_i8(width, value, to) (AT(char, width, to) = TO_BYTE(char, width, value))

#define STORAGE_u8 uchar
#define LOAD_u8 VLOAD
#define STORE_u8(width, value, to) VSTORE(width, TO_BYTE(uchar, width, value), to)
#define LOAD_ALIGNED_u8(width, from) AT(uchar, width, from)
#define STORE_ALIGNED_u8(width, value, to) (AT(uchar, width, to) = TO_BYTE(uchar, width, value))
/* The epilogue has made the value a whole number within range. */
#define TO_BYTE(scalar, width, value) CONVERT(scalar, width, CONVERT(int, width, value))

#define STORAGE_i32 int
#define LOAD_i32 VLOAD
#define STORE_i32(width, value, to) PUT(int, width, AS(int, width, value), to)
#define LOAD_ALIGNED_i32(width, from) AT_4_BYTES(int, width, from)
#define STORE_ALIGNED_i32(width, value, to) (AT(int, width, to) = AS(int, width, value))

#define STORAGE_i64 long
#define LOAD_i64 VLOAD
#define STORE_i64(width, value, to) PUT(long, width, AS(long, width, value), to)
#define LOAD_ALIGNED_i64(width, from) AT(long, width, from)
#define STORE_ALIGNED_i64(width, value, to) (AT(long, width, to) = AS(long, width, value))

#define SCALAR_float(bits) as_float((uint)(bits))
#define SCALAR_double(bits) as_double(bits)
#define SCALAR_uint(bits) ((uint)(bits))
#define SCALAR_ulong(bits) (bits)
#define SCALAR(bits) JOIN(SCALAR_, RESULT)(bits)

/* The type that a value is compared and converted as. */
#define SIGNED(scalar) JOIN(SIGNED_, scalar)
#define SIGNED_float float
#define SIGNED_double double
#define SIGNED_uint int
#define SIGNED_ulong long

#define MULTIPLY_ADD(scalar, a, b, c) JOIN(MULTIPLY_ADD_, scalar)(a, b, c)
/* Without the instruction, fma() is a slow routine. */
#if HAS_FMA
#define MULTIPLY_ADD_float fma
#else
#define MULTIPLY_ADD_float MULTIPLY_ADD_uint
#endif
#if HAS_F64_FMA
#define MULTIPLY_ADD_double fma
#else
#define MULTIPLY_ADD_double MULTIPLY_ADD_uint
#endif
#define MULTIPLY_ADD_uint(a, b, c) ((a) * (b) + (c))
#define MULTIPLY_ADD_ulong MULTIPLY_ADD_uint
#define ADD_PRODUCT(a, b, sum) MULTIPLY_ADD(ACCUMULATOR, a, b, sum)

/* What matrix instructions add their products to. */
#if BYTE_PRODUCTS
typedef uint product_sum;
#elif INPUT_BYTES == 8
typedef double product_sum;
#else
typedef float product_sum;
#endif

/* With this added, a whole number below 2^22 shows in a float's low bits. A conversion is slower.
 */
#define WHOLE_BASE 0x1.8p23F

INLINE uint whole_above_base(float sum)
{
    return as_uint(sum) - as_uint(WHOLE_BASE);
}
