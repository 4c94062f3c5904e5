/* vdpbf16ps and AMX. PoCL does not know that the CPU has them, so they are inline assembly; the
 * host has asked CPUID. With STAND_INS they are plain OpenCL C, so that any CPU can test their
 * callers. Both take subnormal inputs for zero, and flush subnormal sums. */

#if STAND_INS
INLINE float16 flushed(float16 x)
{
    uint16 bits = as_uint16(x);
    return as_float16((bits & 0x7F800000U) == 0 ? bits & 0x80000000U : bits);
}

INLINE float16 add_bf16_pairs(float16 a, float16 b, float16 sums)
{
#define HIGH_BF16(x) flushed(as_float16(as_uint16(x) & 0xFFFF0000U))
#define LOW_BF16(x) flushed(as_float16(as_uint16(x) << 16))
    sums = flushed(fma(HIGH_BF16(a), HIGH_BF16(b), flushed(sums)));
    return flushed(fma(LOW_BF16(a), LOW_BF16(b), sums));
}

/* A tile has 16 rows of 16 words. */
__attribute__((noinline)) void add_tile_product(uint16 *sums, const uint16 *a, const uint16 *b)
{
#define BYTE_OF(type, words, t)                                                                    \
    ((STORAGE(type)) - 1 < 0 ? as_uint16(as_int16((words) << (24 - 8 * (t))) >> 24)                \
                             : (words) >> 8 * (t)&0xFFU)
    for (int row = 0; row < 16; row++)
        for (int k = 0; k < 16; k++) {
            const uint16 word = ((const uint *)a)[row * 16 + k];
            if (BF16_WORDS)
                sums[row] = as_uint16(
                    add_bf16_pairs(as_float16(word), as_float16(b[k]), as_float16(sums[row])));
            for (int t = 0; t < 4 && !BF16_WORDS; t++)
                sums[row] += BYTE_OF(A_TYPE, word, t) * BYTE_OF(B_TYPE, b[k], t);
        }
}

#define EACH_TILE_ROW _Pragma("nounroll") for (int tile_row = 0; tile_row < 16; tile_row++)
#define TILE_ROW_AT(address, pitch) *SHIFTED(uint16, address, tile_row *(pitch))
#define TILE_REGISTERS uint16 tiles[8][16]
#define TILE_ZERO(tile) EACH_TILE_ROW tiles[tile][tile_row] = 0
#define TILE_LOAD(tile, from, pitch) EACH_TILE_ROW tiles[tile][tile_row] = TILE_ROW_AT(from, pitch)
#define TILE_STREAM TILE_LOAD
#define TILE_STORE(tile, to, pitch) EACH_TILE_ROW TILE_ROW_AT(to, pitch) = tiles[tile][tile_row]
#define TILE_ADD_PRODUCT(sums, a, b) add_tile_product(tiles[sums], tiles[a], tiles[b])
#define configure_tiles()
#define release_tiles()

#elif !IS_AMX
INLINE float16 add_bf16_pairs(float16 a, float16 b, float16 sums)
{
    __asm__("vdpbf16ps %2, %1, %0" : "+v"(sums) : "v"(a), "v"(b));
    return sums;
}

#else
/* The compiler never uses the tile registers, so the statements only have to keep their order. */
#define TILE_REGISTERS
#define TILE_MOVE(text, address, pitch)                                                            \
    __asm__ volatile(text : : "r"((size_t)(address)), "r"((long)(pitch)) : "memory")
#define TILE_ZERO(tile) __asm__ volatile("tilezero %%tmm" #tile : :)
#define TILE_LOAD(tile, from, pitch) TILE_MOVE("tileloadd (%0,%1,1), %%tmm" #tile, from, pitch)
/* For what is read once, and should not displace the rest of the first-level cache. */
#define TILE_STREAM(tile, from, pitch) TILE_MOVE("tileloaddt1 (%0,%1,1), %%tmm" #tile, from, pitch)
#define TILE_STORE(tile, to, pitch) TILE_MOVE("tilestored %%tmm" #tile ", (%0,%1,1)", to, pitch)
#define TILE_ADD_PRODUCT(sums, a, b)                                                               \
    __asm__ volatile(JOIN(JOIN(TILE_DOT_, A_TYPE), B_TYPE) " %%tmm" #b ", %%tmm" #a                \
                                                           ", %%tmm" #sums                         \
                     :                                                                             \
                     :)
#define TILE_DOT_bf16bf16 "tdpbf16ps"
#define TILE_DOT_i8i8 "tdpbssd"
#define TILE_DOT_i8u8 "tdpbsud"
#define TILE_DOT_u8i8 "tdpbusd"
#define TILE_DOT_u8u8 "tdpbuud"

/* Palette 1, with eight tiles of 16 rows of 64 bytes. */
INLINE void configure_tiles(void)
{
    const uint widths = 64 * 0x10001U, rows = 16 * 0x01010101U;
    uint configuration[16] = {1, 0, 0, 0, widths, widths, widths, widths, 0, 0, 0, 0, rows, rows};
    __asm__ volatile("ldtilecfg (%0)" : : "r"((size_t)configuration) : "memory");
}

/* Or every switch of threads would save 8 KiB, and the core could not sleep deeply. */
INLINE void release_tiles(void)
{
    __asm__ volatile("tilerelease" : :);
}
#endif
