/* DPAS, through cl_intel_subgroup_matrix_multiply_accumulate. Its first operand is our B. */

/* At any other width the compiler silently leaves the instruction out. */
#undef KERNEL_ATTRIBUTES
#define KERNEL_ATTRIBUTES __attribute__((intel_reqd_sub_group_size(WARP_SIZE)))

#define SIGN_f16(type) type
#define SIGN_bf16(type) type
#define SIGN_i8(type) type
#define SIGN_u8(type) u##type
#define AS_OPERAND(element, type, words) JOIN(as_, JOIN(SIGN_, element)(type))(words)

#if WARP_SIZE == 8
#define EIGHT_ROWS(from) AS_OPERAND(B_TYPE, int8, VLOAD(8, from))
#else
#define EIGHT_ROWS(from) AS_OPERAND(B_TYPE, short8, VLOAD(4, from))
#endif

#define MATRIX_MAD(depth)                                                                          \
    JOIN(JOIN(JOIN(intel_sub_group_, B_TYPE), JOIN(_, A_TYPE)), _matrix_mad_k##depth)

INLINE void dpas_8_rows(product_sum *sums, const uint *x, const uint *y)
{
#if BYTE_PRODUCTS
    VSTORE(8,
           as_uint8(MATRIX_MAD(32)(EIGHT_ROWS(x), AS_OPERAND(A_TYPE, int8, VLOAD(8, y)),
                                   as_int8(VLOAD(8, sums)))),
           sums);
#else
    VSTORE(8, MATRIX_MAD(16)(EIGHT_ROWS(x), as_int8(VLOAD(8, y)), VLOAD(8, sums)), sums);
#endif
}

/* From cl_intel_subgroup_local_block_io. */
INLINE void block_read_8(uint *words, __local const uchar *from)
{
#if WARP_SIZE == 8
    VSTORE(8, intel_sub_group_block_read8((__local const uint *)from), words);
#else
    VSTORE(4, as_uint4(intel_sub_group_block_read_us8((__local const ushort *)from)), words);
#endif
}

INLINE uint exchange_word(uint word, uint mask, __local uint *unused)
{
    return intel_sub_group_shuffle_xor(word, mask);
}
