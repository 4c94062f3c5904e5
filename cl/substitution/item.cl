/* Each work-item solves for VECTORS x VECTOR_LANES right-hand sides on its own, ROWS rows at a
 * time: it subtracts what the earlier rows contribute, as a product's register tile would, and then
 * solves the small triangle. The loop for CPUs, and for devices with small work-groups. */

#define SIDES (VECTORS * VECTOR_LANES)

/* The work-item's part of X, with real and imaginary parts apart. */
typedef union {
    lanes vectors[BLOCK][PARTS][VECTORS];
    real elements[BLOCK][PARTS][SIDES];
} panel;

INLINE struct numbers panel_vector(const panel *x, int row, int j)
{
    return (struct numbers){x->vectors[row][0][j], x->vectors[row][PARTS - 1][j]};
}

/* For sides that lie along their rows, forwards or backwards. Returns the rows that it has moved.
 */
INLINE int move_squares(panel *x, const struct system *system, int first, bool writes)
{
    int row = 0;
#if VECTOR_LANES > 1 && !COMPLEX
    const int flip = system->sizes->x_row_step < 0 ? VECTOR_LANES - 1 : 0;
    for (; row + VECTOR_LANES <= system->sizes->order; row += VECTOR_LANES)
#pragma nounroll
        for (int j = 0; j < VECTORS; j++) {
#define SIDE_START(i) x_index(system, row + flip, first + j * VECTOR_LANES + (i))
            lanes square[VECTOR_LANES];
            UNROLLED (i, VECTOR_LANES)
                square[i] = writes ? x->vectors[row + (i ^ flip)][0][j]
                                   : VLOAD(VECTOR_LANES, system->b + SIDE_START(i));
            transpose(square);
            UNROLLED (i, VECTOR_LANES)
                if (writes)
                    PUT(RESULT, VECTOR_LANES, square[i], system->out + SIDE_START(i));
                else
                    x->vectors[row + (i ^ flip)][0][j] = square[i];
        }
#endif
    return row;
}

/* Between the panel and B or the output, in the order of memory. */
INLINE void move_panel(panel *x, const struct system *system, int first, int count, bool writes)
{
    const struct substitution_arguments *sizes = system->sizes;
    if (!COMPLEX && sizes->x_column_step == 1 && count == SIDES) {
        for (int row = 0; row < sizes->order; row++)
            UNROLLED (j, VECTORS) {
                long index = x_index(system, row, first) + j * VECTOR_LANES;
                if (writes)
                    PUT(RESULT, VECTOR_LANES, x->vectors[row][0][j], system->out + index);
                else
                    x->vectors[row][0][j] = VLOAD(VECTOR_LANES, system->b + index);
            }
        return;
    }
    const int moved =
        count == SIDES && abs(sizes->x_row_step) == 1 ? move_squares(x, system, first, writes) : 0;
    for (int side = 0; side < count; side++)
#pragma unroll 4
        for (int row = moved; row < sizes->order; row++)
            UNROLLED (part, PARTS) {
                long index = PARTS * x_index(system, row, first + side) + part;
                if (writes)
                    system->out[index] = x->elements[row][part][side];
                else
                    x->elements[row][part][side] = system->b[index];
            }
}

/* Rows past the last one repeat its coefficients, and are never stored. */
INLINE void solve_rows(panel *x, const struct system *system, int first)
{
    const int last = system->sizes->order - 1;
    struct numbers sums[ROWS][VECTORS];
    UNROLLED (i, ROWS)
        UNROLLED (j, VECTORS)
            sums[i][j] = times(alpha_of(system), panel_vector(x, min(first + i, last), j));
#pragma unroll 2
    for (int k = 0; k < first; k++)
        UNROLLED (i, ROWS)
            UNROLLED (j, VECTORS)
                sums[i][j] = less_product(sums[i][j], coefficient(system, min(first + i, last), k),
                                          panel_vector(x, k, j));
    UNROLLED (i, ROWS) {
        const int row = first + i;
        if (row > last)
            continue;
        UNROLLED (k, ROWS)
            UNROLLED (j, VECTORS)
                if (k < i)
                    sums[i][j] =
                        less_product(sums[i][j], coefficient(system, row, first + k), sums[k][j]);
        UNROLLED (j, VECTORS) {
            if (!system->sizes->is_unit)
                sums[i][j] = times(reciprocal_of(coefficient(system, row, row)), sums[i][j]);
            x->vectors[row][PARTS - 1][j] = sums[i][j].im;
            x->vectors[row][0][j] = sums[i][j].re;
        }
    }
}

/* PoCL compiles three copies of whatever a kernel inlines. */
TARGET __attribute__((noinline)) void solve_sides(const struct system *system, int first)
{
    const struct substitution_arguments *sizes = system->sizes;
    const int count = min(SIDES, sizes->count - first);
    panel x;
    for (int row = 0; row < sizes->order && (count < SIDES || !sizes->reads_inputs); row++)
        UNROLLED (j, PARTS * VECTORS)
            x.vectors[row][j / VECTORS][j % VECTORS] = 0;
    if (sizes->reads_inputs)
        move_panel(&x, system, first, count, false);
    for (int row = 0; sizes->reads_inputs && row < sizes->order; row += ROWS) {
        /* A diagonal of the next work-item's sides meets their cache lines, however they lie. */
        UNROLLED (i, VECTOR_LANES > 1 ? ROWS : 0) {
            long index = x_index(system, row + i, first + SIDES + (row + i) % SIDES);
            prefetch_line((__global const uchar *)(system->b + PARTS * index));
            prefetch_line((__global const uchar *)(system->out + PARTS * index));
        }
        solve_rows(&x, system, row);
    }
    move_panel(&x, system, first, count, true);
}

SUBSTITUTION
{
    const struct system system = THIS_SYSTEM;
    if (get_global_id(0) * SIDES < (size_t)arguments.count)
        solve_sides(&system, get_global_id(0) * SIDES);
}
