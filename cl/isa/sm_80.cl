/* Asynchronous copies and the warp-wide products of sm_80 and later. */

/* Copies 16 bytes, of which those after the first `bytes` are zeros and are not read. */
INLINE void start_copy(uint to, __global const input *from, int bytes)
{
    PTX("cp.async.cg.shared.global.L2::128B [%0], [%1], 16, %2;" ::"r"(to), "l"(from), "r"(bytes)
        : "memory");
}

/* The same for `size` bytes: 4, 8 or 16. */
INLINE void start_short_copy(uint to, __global const input *from, int bytes, int size)
{
#define SHORT_COPY(size)                                                                           \
    PTX("cp.async.ca.shared.global [%0], [%1], " #size ", %2;" ::"r"(to), "l"(from), "r"(bytes)    \
        : "memory")
    if (size == 4)
        SHORT_COPY(4);
    else if (size == 8)
        SHORT_COPY(8);
    else
        start_copy(to, from, bytes);
}

/* 0 if `count` is. With a branch in its place, a work-item's loads would wait for one another. */
INLINE uint load_half_word(__global const input *from, int count)
{
    uint value = 0;
    PTX("{.reg .pred stored; setp.ne.s32 stored, %2, 0; @stored ld.global.nc.u16 %0, [%1];}"
        : "+r"(value)
        : "l"(from), "r"(count));
    return value;
}

/* swizzle() for rows of 16 doubles that are each one value of k. A half warp reads 32 bytes of rows
 * 0, 1, 8 and 9, or of those that follow them. */
INLINE uint swizzle_doubles(uint row, uint byte)
{
    return row * 128 + (byte ^ (row % 2 + row / 8 % 2 * 2) * 32);
}

#define commit_copies() PTX("cp.async.commit_group;" ::: "memory")
#define await_copies(left) PTX("cp.async.wait_group %0;" ::"n"(left) : "memory")

/* A fragment is a lane's share of 16 lines over one slice of k. It has four parts: two halves of
 * the lines by two halves of k. A counts the lines first, and B counts k first. */

#if INPUT_BYTES == 8

#define SLICE_BYTES 64
typedef double fragment_part, fragment[4];

/* The order of k within a step is free, as long as A and B agree. This one has no bank conflicts.
 */
INLINE void load_fragment(double *parts, uint from, enum side side, uint line, uint slice,
                          uint row_bytes)
{
#pragma unroll
    for (int part = 0; part < 4; part++) {
        uint line_half = side == SIDE_A ? part % 2 : part / 2;
        uint k_half = side == SIDE_A ? part / 2 : part % 2;
        uint byte = lane_id() % 2 * 8 + lane_id() / 2 % 2 * 64 + slice * 32 + k_half * 16;
        uint at = K_MAJOR(side)
                      ? (line + 8 * line_half) * row_bytes + swizzle(own_row(), byte, row_bytes)
                      : swizzle_doubles(lane_id() % 2 + lane_id() / 2 % 2 * 8,
                                        8 * own_row() + 64 * line_half) +
                            (4 * slice + 2 * k_half) * row_bytes;
        PTX("ld.shared.f64 %0, [%1];" : "=d"(parts[part]) : "r"(from + at) : "memory");
    }
}

INLINE void add_product(double *sums, const double *a, const double *b)
{
#if COMPUTE_CAPABILITY >= 90
    PTX("mma.sync.aligned.m16n8k8.row.col.f64.f64.f64.f64"
        " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
        : "+d"(sums[0]), "+d"(sums[1]), "+d"(sums[2]), "+d"(sums[3])
        : "d"(a[0]), "d"(a[1]), "d"(a[2]), "d"(a[3]), "d"(b[0]), "d"(b[1]));
#else
#pragma unroll
    for (int i = 0; i < 4; i++)
        PTX("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%2}, {%3}, {%0, %1};"
            : "+d"(sums[i % 2 * 2]), "+d"(sums[i % 2 * 2 + 1])
            : "d"(a[i]), "d"(b[i / 2]));
#endif
}

#else

#define SLICE_BYTES 32
typedef uint fragment_part, fragment[4];

#define LOAD_MATRICES(how)                                                                         \
    PTX("ldmatrix.sync.aligned.m8n8.x4" how ".shared.b16 {%0, %1, %2, %3}, [%4];"                  \
        : "=r"(parts[0]), "=r"(parts[1]), "=r"(parts[2]), "=r"(parts[3])                           \
        : "r"(from)                                                                                \
        : "memory")

/* `line` is a multiple of 16. Each eight lanes name the rows of one part. */
INLINE void load_fragment(uint *parts, uint from, enum side side, uint line, uint slice,
                          uint row_bytes)
{
    uint part = lane_id() / 8, row = lane_id() % 8;
    uint line_half = side == SIDE_A ? part % 2 : part / 2;
    uint k_half = side == SIDE_A ? part / 2 : part % 2;
    if (K_MAJOR(side)) {
        from +=
            line * row_bytes + swizzle(8 * line_half + row, 32 * slice + 16 * k_half, row_bytes);
        LOAD_MATRICES("");
    } else {
        from += 16 * slice * row_bytes +
                swizzle(8 * k_half + row, 2 * line + 16 * line_half, row_bytes);
        LOAD_MATRICES(".trans");
    }
#pragma unroll
    for (int i = 0; i < (INPUT_BYTES == 4 ? 4 : 0); i++)
        __asm__("cvt.rna.tf32.f32 %0, %1;" : "=r"(parts[i]) : "f"(as_float(parts[i])));
}

#if BYTE_PRODUCTS
#define MMA_FORM "k32.row.col.s32" PTX_TYPE(A_TYPE) PTX_TYPE(B_TYPE) ".s32"
#elif INPUT_BYTES == 2
#define MMA_FORM "k16.row.col.f32" PTX_TYPE(A_TYPE) PTX_TYPE(A_TYPE) ".f32"
#else
#define MMA_FORM "k8.row.col.f32.tf32.tf32.f32"
#endif

INLINE void add_product(accumulator *totals, const uint *a, const uint *b)
{
    product_sum sums[4];
#pragma unroll
    for (int i = 0; i < 4; i++)
        sums[i] = WHOLE_NUMBERS ? (product_sum)WHOLE_BASE : (product_sum)totals[i];
    PTX("mma.sync.aligned.m16n8" MMA_FORM
        " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
        : SUM_REGISTER(sums[0]), SUM_REGISTER(sums[1]), SUM_REGISTER(sums[2]), SUM_REGISTER(sums[3])
        : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]));
#pragma unroll
    for (int i = 0; i < 4; i++)
        totals[i] = WHOLE_NUMBERS ? totals[i] + whole_above_base(sums[i]) : (accumulator)sums[i];
}

#endif
