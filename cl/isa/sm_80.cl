/* Asynchronous copies and the warp-wide products of sm_80 and later. */

/* Copies 16 bytes, of which those after the first `bytes` are zeros and are not read. */
INLINE void start_copy(uint to, __global const void *from, int bytes)
{
    PTX("cp.async.cg.shared.global.L2::128B [%0], [%1], 16, %2;" ::"r"(to), "l"(from), "r"(bytes)
        : "memory");
}

/* The same for `size` bytes: 4, 8 or 16. 16 bypass the L1 cache unless they are `reused`. */
INLINE void start_short_copy(uint to, __global const void *from, int bytes, int size, bool reused)
{
#define SHORT_COPY(size)                                                                           \
    PTX("cp.async.ca.shared.global [%0], [%1], " #size ", %2;" ::"r"(to), "l"(from), "r"(bytes)    \
        : "memory")
    if (size == 4)
        SHORT_COPY(4);
    else if (size == 8)
        SHORT_COPY(8);
    else if (reused)
        SHORT_COPY(16);
    else
        start_copy(to, from, bytes);
}

/* 0 if `count` is. With a branch in its place, a work-item's loads would wait for one another. */
INLINE uint load_half_word(__global const void *from, int count)
{
    uint value = 0;
    PTX("{.reg .pred stored; setp.ne.s32 stored, %2, 0; @stored ld.global.nc.u16 %0, [%1];}"
        : "+r"(value)
        : "l"(from), "r"(count));
    return value;
}

#define commit_copies() PTX("cp.async.commit_group;" ::: "memory")
#define await_copies(left) PTX("cp.async.wait_group %0;" ::"n"(left) : "memory")

/* add_product() is for 16 x 8 sums. Its A is a fragment: two halves of the rows by two halves of k,
 * with the rows counted first. */

#if INPUT_BYTES == 8

INLINE double load_double(uint from)
{
    double value;
    PTX("ld.shared.f64 %0, [%1];" : "=d"(value) : "r"(from) : "memory");
    return value;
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

typedef uint fragment[4];

INLINE uint round_to_tf32(uint bits)
{
    __asm__("cvt.rna.tf32.f32 %0, %1;" : "=r"(bits) : "f"(as_float(bits)));
    return bits;
}

#if BYTE_PRODUCTS
#define MMA_FORM "k32.row.col.s32" PTX_TYPE(A_TYPE) PTX_TYPE(B_TYPE) ".s32"
#elif INPUT_BYTES == 1 /* from sm_89 on */
#define MMA_FORM "k32.row.col.f32" PTX_TYPE(A_TYPE) PTX_TYPE(B_TYPE) ".f32"
#elif INPUT_BYTES == 2
#define MMA_FORM "k16.row.col.f32" PTX_TYPE(A_TYPE) PTX_TYPE(A_TYPE) ".f32"
#else
#define MMA_FORM "k8.row.col.f32.tf32.tf32.f32"
#endif

INLINE void add_product(product_sum *sums, const uint *a, const uint *b)
{
    PTX("mma.sync.aligned.m16n8" MMA_FORM
        " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
        : SUM_REGISTER(sums[0]), SUM_REGISTER(sums[1]), SUM_REGISTER(sums[2]), SUM_REGISTER(sums[3])
        : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]));
}

#endif
