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

/* Or the compiler keeps a pointer's base and index apart, and adds them again for each use. */
#define keep_whole(pointer) __asm__("" : "+l"(pointer))

/* Or it takes a selection apart again for each comparison. */
#define keep_as_one(number) __asm__("" : "+r"(number))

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

/* `value` of lane number `lane` of the four that share a row. */
INLINE uint from_lane(uint value, uint lane)
{
    PTX("shfl.sync.idx.b32 %0, %0, %1, 0x1C03, -1;" : "+r"(value) : "r"(lane));
    return value;
}

INLINE uint exchange_word(uint word, uint mask, __local uint *unused)
{
    PTX("shfl.sync.bfly.b32 %0, %0, %1, 31, -1;" : "+r"(word) : "r"(mask));
    return word;
}

/* Each of a row's four lanes gives away four words, and gets that of its own number from each. */
INLINE void transpose_in_row(uint *words)
{
#pragma unroll
    for (int bit = 1; bit <= 2; bit++)
#pragma unroll
        for (int low = 0; low < 4; low++) {
            if (low & bit)
                continue;
            bool is_high = lane_id() & bit;
            uint first = words[low], second = words[low | bit];
            uint got = from_lane(is_high ? first : second, lane_id() ^ bit);
            words[low] = is_high ? got : first;
            words[low | bit] = is_high ? second : got;
        }
}

/* For loads and stores. What is `passing` is the first to leave the L2 cache. */
INLINE ulong cache_policy(bool passing)
{
    ulong first, normal;
    __asm__("createpolicy.fractional.L2::evict_first.b64 %0;" : "=l"(first));
    __asm__("createpolicy.fractional.L2::evict_normal.b64 %0;" : "=l"(normal));
    return passing ? first : normal;
}

#if BYTE_PRODUCTS
#define SUM_REGISTER "+r"
#else
#define SUM_REGISTER "+f"
#endif

INLINE void prefetch_into_l2(__global const void *address)
{
    PTX("prefetch.global.L2 [%0];" ::"l"(address));
}

/* Four matrices of 8 x 8 halves, from sm_75 on. Each eight lanes name the rows of one. */
INLINE void load_matrices(uint *words, uint from, const uint *offset, bool transposed)
{
#define LOAD_MATRICES(how)                                                                         \
    PTX("ldmatrix.sync.aligned.m8n8.x4" how ".shared.b16 {%0, %1, %2, %3}, [%4];"                  \
        : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3])                           \
        : "r"(from + *offset)                                                                      \
        : "memory")
    if (transposed)
        LOAD_MATRICES(".trans");
    else
        LOAD_MATRICES("");
}
