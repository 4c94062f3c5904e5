/* DPAS with M = 8, after the specification of cl_intel_subgroup_matrix_multiply_accumulate: D = X Y
 * + D, where X has B's type. Component m of X is row m, of which each work-item has an equal part.
 * A work-item has one whole column of Y and of D. */

STAND_IN void matrix_mad(product_sum *d, const warp_register *x, const warp_register *y, uint lane)
{
    const uint depth = BYTE_PRODUCTS ? 32 : 16, part = depth / WARP_SIZE;
    for (uint m = 0; m < 8; m++)
        for (uint k = 0; k < depth; k++)
            d[m] += element_in(x, k / part, m * part + k % part, SIDE_B) *
                    element_in(y, lane, k, SIDE_A);
}

#define dpas_8_rows(d, x, y) matrix_mad(d, x, y, lane_id())

/* Component i of a work-item's result is the element at its number plus i times the sub-group's
 * size. The elements are uints for sub-groups of 8, and ushorts for those of 16. */
STAND_IN void block_read_8(warp_register *result, __local const uchar *from)
{
    EACH_LANE (lane)
        for (uint i = 0; i < 8; i++) {
            if (WARP_SIZE == 8)
                result[i].lanes[lane] = ((__local const uint *)from)[lane + i * 8];
            else
                result[i / 2].lanes[lane] = (i % 2 ? result[i / 2].lanes[lane] : 0) |
                                            (uint)((__local const ushort *)from)[lane + i * 16]
                                                << i % 2 * 16;
        }
}
