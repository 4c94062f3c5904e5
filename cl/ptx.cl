/* What the families for NVIDIA GPUs share. Their addresses in local memory are plain numbers. */

#define PTX __asm__ volatile
#define STRING(text) STRING_EXPANDED(text)
#define STRING_EXPANDED(text) #text

INLINE uint lane_id(void)
{
    return get_local_id(0) % 32;
}

/* The shuffle tells the compiler that all lanes agree, which frees their registers. */
INLINE uint warp_id(void)
{
    uint warp;
    PTX("shfl.sync.idx.b32 %0, %1, 0, 31, -1;" : "=r"(warp) : "r"((uint)get_local_id(0) / 32));
    return warp;
}

#define sync_warp() PTX("bar.warp.sync -1;" ::: "memory")

/* The offset of a row's `byte`. Its 16-byte vectors are shuffled so that the same vector of eight
 * adjacent rows lies in eight different banks. Hopper's copy engine knows this layout. */
INLINE uint swizzle(uint row, uint byte, uint row_bytes)
{
    uint turn = row_bytes >= 128 ? row % 8 : row * row_bytes / 128 % (row_bytes / 16);
    return row * row_bytes + (byte ^ turn * 16);
}

/* Tensor cores leave the sums of 16 x 8 outputs spread over a warp, four in each lane: two adjacent
 * columns of one row, then the same columns eight rows down. */
INLINE int own_row(void)
{
    return lane_id() / 4;
}

INLINE int own_column(void)
{
    return lane_id() % 4 * 2;
}

#define PACK_f16 "cvt.rn.f16x2.f32"
#define PACK_bf16 "cvt.rn.bf16x2.f32"
#if OUT_BYTES == 2
#define PACK JOIN(PACK_, OUTPUT)
#else
#define PACK PACK_bf16 /* unused */
#endif

/* Rounds two adjacent results for an output of 16 bits. */
INLINE uint pack_pair(float first, float second)
{
    uint pair;
    __asm__(PACK " %0, %1, %2;" : "=r"(pair) : "f"(second), "f"(first));
    return pair;
}
