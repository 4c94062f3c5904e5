/* AMD's matrix instructions, as clang's builtins. Their first operand is our B. */

#pragma OPENCL EXTENSION cl_khr_fp16 : enable

/* GPU_ENABLE_WAVE32_MODE=0 makes the driver compile for 64 lanes. */
#if defined(__AMDGCN_WAVEFRONT_SIZE) && __AMDGCN_WAVEFRONT_SIZE != WARP_SIZE
#error "the driver compiles for wavefronts of another size"
#endif

#define BY_TYPE(name) JOIN(name##_, A_TYPE)
#define WORDS(count, type, from) JOIN(as_, type)(VLOAD(count, from))
#define IS_SIGNED(type) ((STORAGE(type)) - 1 < 0)

#if WARP_SIZE == 32

#undef compute_now
#define compute_now(value) __asm__ volatile("" ::"v"(value))

#if UNIT_GENERATION == 11
#define WMMA_f16(x, y, sums)                                                                       \
    __builtin_amdgcn_wmma_f32_16x16x16_f16_w32(WORDS(8, half16, x), WORDS(8, half16, y), sums)
#define WMMA_bf16(x, y, sums)                                                                      \
    __builtin_amdgcn_wmma_f32_16x16x16_bf16_w32(WORDS(8, short16, x), WORDS(8, short16, y), sums)
#define WMMA_i8(x, y, sums)                                                                        \
    as_uint8(__builtin_amdgcn_wmma_i32_16x16x16_iu8_w32(IS_SIGNED(B_TYPE), WORDS(4, int4, x),      \
                                                        IS_SIGNED(A_TYPE), WORDS(4, int4, y),      \
                                                        as_int8(sums), false))
#else
#define WMMA_f16(x, y, sums)                                                                       \
    __builtin_amdgcn_wmma_f32_16x16x16_f16_w32_gfx12(WORDS(4, half8, x), WORDS(4, half8, y), sums)
#define WMMA_bf16(x, y, sums)                                                                      \
    __builtin_amdgcn_wmma_f32_16x16x16_bf16_w32_gfx12(WORDS(4, short8, x), WORDS(4, short8, y),    \
                                                      sums)
#define WMMA_i8(x, y, sums)                                                                        \
    as_uint8(__builtin_amdgcn_wmma_i32_16x16x16_iu8_w32_gfx12(                                     \
        IS_SIGNED(B_TYPE), WORDS(2, int2, x), IS_SIGNED(A_TYPE), WORDS(2, int2, y), as_int8(sums), \
        false))
#endif
#define WMMA_u8 WMMA_i8

INLINE void wmma_16x16x16(product_sum *sums, const uint *x, const uint *y)
{
    VSTORE(8, BY_TYPE(WMMA)(x, y, VLOAD(8, sums)), sums);
}

#else

#define MFMA_f16(x, y, sums)                                                                       \
    __builtin_amdgcn_mfma_f32_16x16x16f16(WORDS(2, half4, x), WORDS(2, half4, y), sums, 0, 0, 0)
#define MFMA_bf16(x, y, sums)                                                                      \
    __builtin_amdgcn_mfma_f32_16x16x16bf16_1k(WORDS(2, short4, x), WORDS(2, short4, y), sums, 0,   \
                                              0, 0)
#define MFMA_i8(x, y, sums)                                                                        \
    as_uint4(__builtin_amdgcn_mfma_i32_16x16x16i8(*(x), *(y), as_int4(sums), 0, 0, 0))

#if WIDENS_F16
INLINE void mfma_16x16x4_f32(float *sums, const uint *x, const uint *y)
{
    VSTORE(
        4,
        __builtin_amdgcn_mfma_f32_16x16x4f32(as_float(*x), as_float(*y), VLOAD(4, sums), 0, 0, 0),
        sums);
}
#elif BYTE_PRODUCTS && UNIT_GENERATION >= 3
INLINE void mfma_16x16x32_i8(uint *sums, const uint *x, const uint *y)
{
    VSTORE(4,
           as_uint4(__builtin_amdgcn_mfma_i32_16x16x32_i8(WORDS(2, long, x), WORDS(2, long, y),
                                                          WORDS(4, int4, sums), 0, 0, 0)),
           sums);
}
#else
INLINE void mfma_16x16x16(product_sum *sums, const uint *x, const uint *y)
{
    VSTORE(4, BY_TYPE(MFMA)(x, y, VLOAD(4, sums)), sums);
}
#endif

#endif

INLINE uint exchange_word(uint word, uint mask, __local uint *unused)
{
    return __builtin_amdgcn_ds_bpermute(4 * (lane_id() ^ mask), word);
}
