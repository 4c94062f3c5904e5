/* Element types. INPUT and OUTPUT are f32, f64, f16 or bf16, and ACCUMULATOR is float or double.
 * OpenCL C has no generic functions, so these are macros over a type's name and a vector width of
 * 1, 2, 4, 8 or 16. They may evaluate an argument more than once. */

#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif

/* A bare `inline` fails to link on some AMD drivers. */
#define INLINE static inline __attribute__((always_inline))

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

/* Move between global memory and accumulators. The aligned forms need a multiple of the width. */
#define LOAD(type, width, from) JOIN(LOAD_, type)(width, from)
#define STORE(type, width, value, to) JOIN(STORE_, type)(width, value, to)
#define LOAD_ALIGNED(type, width, from) JOIN(LOAD_ALIGNED_, type)(width, from)
#define STORE_ALIGNED(type, width, value, to) JOIN(STORE_ALIGNED_, type)(width, value, to)
#define AT(scalar, width, pointer) (*(__global VECTOR(scalar, width) *)(pointer))

#define STORAGE_f32 float
#define LOAD_f32 VLOAD
#define STORE_f32 VSTORE
#define LOAD_ALIGNED_f32(width, from) AT(float, width, from)
#define STORE_ALIGNED_f32(width, value, to) (AT(float, width, to) = (value))

#define STORAGE_f64 double
#define LOAD_f64 VLOAD
#define STORE_f64 VSTORE
#define LOAD_ALIGNED_f64(width, from) AT(double, width, from)
#define STORE_ALIGNED_f64(width, value, to) (AT(double, width, to) = (value))

/* These need no cl_khr_fp16. */
#define STORAGE_f16 ushort
#define LOAD_f16(width, from) VECTOR(vload_half, width)(0, (__global const half *)(from))
#define STORE_f16(width, value, to) VECTOR(vstore_half, width)(value, 0, (__global half *)(to))
#define LOAD_ALIGNED_f16 LOAD_f16
#define STORE_ALIGNED_f16 STORE_f16

#define STORAGE_bf16 ushort
#define LOAD_bf16(width, from) FROM_BF16(width, VLOAD(width, from))
#define STORE_bf16(width, value, to) VSTORE(width, TO_BF16(width, value), to)
#define LOAD_ALIGNED_bf16(width, from) FROM_BF16(width, AT(ushort, width, from))
#define STORE_ALIGNED_bf16(width, value, to) (AT(ushort, width, to) = TO_BF16(width, value))
#define FROM_BF16(width, bits) VECTOR(as_float, width)(VECTOR(convert_uint, width)(bits) << 16)
#define TO_BF16(width, value)                                                                      \
    VECTOR(convert_ushort, width)(ROUND_HIGH_HALF(VECTOR(as_uint, width)(value)) >> 16)
/* To nearest even. Rounding could carry a NaN over into a number, so it is made quiet instead. */
#define ROUND_HIGH_HALF(bits)                                                                      \
    (((bits)&0x7FFFFFFFU) > 0x7F800000U ? (bits) | 0x400000U                                       \
                                        : (bits) + 0x7FFFU + ((bits) >> 16 & 1U))

typedef JOIN(STORAGE_, INPUT) input;
typedef JOIN(STORAGE_, OUTPUT) output;
typedef ACCUMULATOR accumulator;

#define SCALAR_float(bits) as_float((uint)(bits))
#define SCALAR_double(bits) as_double(bits)
#define SCALAR(bits) JOIN(SCALAR_, ACCUMULATOR)(bits)
