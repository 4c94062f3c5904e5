/* The warp-wide products of Turing. */

#if BYTE_PRODUCTS
INLINE void mma_m8n8k16(uint *sums, const uint *a, const uint *b)
{
    PTX("mma.sync.aligned.m8n8k16.row.col.s32" PTX_TYPE(A_TYPE)
            PTX_TYPE(B_TYPE) ".s32 {%0, %1}, {%2}, {%3}, {%0, %1};"
        : "+r"(sums[0]), "+r"(sums[1])
        : "r"(a[0]), "r"(b[0]));
}
#else
INLINE void mma_m16n8k8(float *sums, const uint *a, const uint *b)
{
    PTX("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32"
        " {%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
        : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
        : "r"(a[0]), "r"(a[1]), "r"(b[0]));
}
#endif
