/* What the slot, its fillings and their instructions all compute with.
 *
 * A device that only stands in for a matrix unit has no warps. There, each work-item keeps the
 * operand registers of all its warp's lanes, and computes its own sums from them. That needs no
 * barrier, which would hide the races of the loop around it. */

#if INPUT_BYTES == 8
typedef double register_bits;
#else
typedef uint register_bits;
#endif

#if STAND_INS
typedef struct {
    register_bits lanes[WARP_SIZE];
} warp_register;
#define EACH_LANE(lane) _Pragma("nounroll") for (uint lane = 0; lane < WARP_SIZE; lane++)
#define IN_LANE(name, lane) (name).lanes[lane]
#define UNROLL_BLOCKS _Pragma("nounroll")
#else
typedef register_bits warp_register;
#define EACH_LANE(lane) _Pragma("unroll") for (uint lane = lane_id(), once = 1; once; once = 0)
#define IN_LANE(name, lane) (name)
#define UNROLL_BLOCKS _Pragma("unroll") /* for loops over fragments and blocks */
#endif

/* Intel's compiler will not unroll several copies of an epilogue, and would keep sums in memory
 * that its loop indexes. So such a loop writes the first sums, and moves the others up. */
#if defined(__NVPTX__) && !STAND_INS
#define UNROLL_EPILOGUE _Pragma("unroll")
#else
#define UNROLL_EPILOGUE _Pragma("nounroll")
#endif

/* For a compiler that would put products off until after a branch, and keep their fragments. */
#define compute_now(value) (void)0

/* NVIDIA's instructions take addresses in local memory as numbers. */
#if MATRIX_LOADS && !STAND_INS
typedef uint local_address;
#define LOCAL_ADDRESS(pointer) ((uint)(size_t)(pointer))
#else
typedef __local uchar *local_address;
#define LOCAL_ADDRESS(pointer) ((__local uchar *)(pointer))
#endif

/* A fragment is a lane's share of 16 lines over one slice of k. */
#define SLICE_BYTES (INPUT_BYTES == 8 ? 64 : 32)
typedef warp_register warp_fragment[FRAGMENT_WORDS];

/* A block is the product of two fragments: 16 x 16 sums. */
#define BLOCK_SUMS (256 / WARP_SIZE)

/* What the rows of an operand in local memory hold. Every filling reads the first two, whose rows
 * are swizzled and a power of two long. Some are quicker with others: see BEST_LAYOUT(). */
enum local_layout {
    ALONG_K,      /* a line */
    ALONG_LINES,  /* one value of k; not for bytes or f32 */
    PADDED_LINES, /* the same, with padding instead of a swizzle */
    PADDED_PAIRS, /* two values of k of 16 bits, as a word for each line */
    DENSE_SLICES  /* one slice of all lines */
};

/* In a fragment: one of its 16 lines, and a byte of its slice. */
struct fragment_place {
    uint line, byte;
};

INLINE void set_registers(warp_register *four, uint lane, uint4 words)
{
    IN_LANE(four[0], lane) = words.x, IN_LANE(four[1], lane) = words.y;
    IN_LANE(four[2], lane) = words.z, IN_LANE(four[3], lane) = words.w;
}

/* Four lines of two values of k, as a word for each line. */
INLINE uint4 interleave(uint2 even, uint2 odd)
{
    const uint2 first = (even & 0xFFFFU) | odd << 16, second = even >> 16 | (odd & 0xFFFF0000U);
    return (uint4)(first.x, second.x, first.y, second.y);
}

/* The two ends of a word's f16 values. */
INLINE float f16_in(uint word, int end)
{
    const ushort bits = word >> 16 * end;
    return vload_half(0, (const half *)&bits);
}
