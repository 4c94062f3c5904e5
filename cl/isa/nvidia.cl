/* NVIDIA's instructions that its compiler does not reach from plain OpenCL C.
 * It moves vectors of halves one element at a time, and of shorts four at a time. */

#define PTX_TYPE(type) JOIN(PTX_TYPE_, type)
#define PTX_TYPE_f32 ".tf32"
#define PTX_TYPE_f16 ".f16"
#define PTX_TYPE_bf16 ".bf16"
#define PTX_TYPE_e4m3 ".e4m3"
#define PTX_TYPE_e5m2 ".e5m2"
#define PTX_TYPE_i8 ".s8"
#define PTX_TYPE_u8 ".u8"

INLINE float2 from_bf16_pair(uint pair)
{
    return as_float2((uint2)(pair << 16, pair & 0xFFFF0000U));
}

#if defined(__NVPTX__) && COMPUTE_CAPABILITY

INLINE float2 from_f16_pair(uint pair)
{
    float first, second;
    __asm__("{.reg .b16 low, high; mov.b32 {low, high}, %2; cvt.f32.f16 %0, low;"
            "cvt.f32.f16 %1, high;}"
            : "=f"(first), "=f"(second)
            : "r"(pair));
    return (float2)(first, second);
}

#if COMPUTE_CAPABILITY >= 80
#define DEFINE_PAIRS(type)                                                                         \
    INLINE uint to_##type##_pair(float2 values)                                                    \
    {                                                                                              \
        uint pair;                                                                                 \
        __asm__("cvt.rn" PTX_TYPE(type) "x2.f32 %0, %1, %2;"                                       \
                : "=r"(pair)                                                                       \
                : "f"(values.y), "f"(values.x));                                                   \
        return pair;                                                                               \
    }
DEFINE_PAIRS(f16)
DEFINE_PAIRS(bf16)
#else
INLINE uint to_f16_pair(float2 values)
{
    uint pair;
    __asm__("{.reg .b16 low, high; cvt.rn.f16.f32 low, %1; cvt.rn.f16.f32 high, %2;"
            "mov.b32 %0, {low, high};}"
            : "=r"(pair)
            : "f"(values.x), "f"(values.y));
    return pair;
}

INLINE uint to_bf16_pair(float2 values)
{
    return as_uint(TO_BF16(2, values));
}
#endif
#define TO_PAIR(type) JOIN(JOIN(to_, type), _pair)

#define LOAD_PAIRS_1(type, from) LOAD_##type(1, from)
#define LOAD_PAIRS_2(type, from) from_##type##_pair(AT(uint, 1, from))
#define LOAD_PAIRS_4(type, from) FROM_TWO_PAIRS(type, AT(uint, 2, from))
#define LOAD_PAIRS_8(type, from)                                                                   \
    (float8)(FROM_TWO_PAIRS(type, AT(uint, 4, from).lo), FROM_TWO_PAIRS(type, AT(uint, 4, from).hi))
#define LOAD_PAIRS_16(type, from) LOAD_##type(16, from)
#define FROM_TWO_PAIRS(type, pairs)                                                                \
    (float4)(from_##type##_pair((pairs).x), from_##type##_pair((pairs).y))
#define WIDEN_PAIRS(type, pairs) FROM_TWO_PAIRS(type, pairs) /* where `type` is a macro */

#define STORE_PAIRS_1(type, value, to) STORE_##type(1, value, to)
#define STORE_PAIRS_2(type, value, to) (AT(uint, 1, to) = TO_PAIR(type)(value))
#define STORE_PAIRS_4(type, value, to) (AT(uint, 2, to) = TO_TWO_PAIRS(type, value))
#define STORE_PAIRS_8(type, value, to)                                                             \
    (AT(uint, 4, to) = (uint4)(TO_TWO_PAIRS(type, (value).lo), TO_TWO_PAIRS(type, (value).hi)))
#define STORE_PAIRS_16(type, value, to) STORE_##type(16, value, to)
#define TO_TWO_PAIRS(type, values) (uint2)(TO_PAIR(type)((values).lo), TO_PAIR(type)((values).hi))

#undef LOAD_ALIGNED_f16
#undef LOAD_ALIGNED_bf16
#undef STORE_ALIGNED_f16
#undef STORE_ALIGNED_bf16
#define LOAD_ALIGNED_f16(width, from) JOIN(LOAD_PAIRS_, width)(f16, from)
#define LOAD_ALIGNED_bf16(width, from) JOIN(LOAD_PAIRS_, width)(bf16, from)
#define STORE_ALIGNED_f16(width, value, to) JOIN(STORE_PAIRS_, width)(f16, value, to)
#define STORE_ALIGNED_bf16(width, value, to) JOIN(STORE_PAIRS_, width)(bf16, value, to)

/* "rcp" or "ex2" of a float in place, within two units of the last place. */
#define APPROXIMATE(instruction, x) __asm__(instruction ".approx.ftz.f32 %0, %0;" : "+f"(x))

#else

INLINE float2 from_f16_pair(uint pair)
{
    return vload_half2(0, (const half *)&pair);
}

#endif
