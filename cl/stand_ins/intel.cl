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
