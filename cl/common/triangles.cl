/* Which outputs, tiles and values of k count in a product that has triangles. A stretch is an int2
 * of its first number and the one after its last. */

#if TRIANGULAR
/* The columns, or the values of k, that any of these lines has in the triangle. */
INLINE int2 reach_of(int triangle, int2 lines, int pairs)
{
    return (int2)(triangle == UPPER ? lines.x << pairs : 0,
                  triangle == LOWER ? lines.y << pairs : INT_MAX);
}

/* The lines that so many columns are, of which a complex one has two. */
INLINE int2 lines_in(int2 columns, int pairs)
{
    return (int2)(columns.x >> pairs, (columns.y + pairs) >> pairs);
}

INLINE int2 common_part(int2 a, int2 b)
{
    int first = max(a.x, b.x);
    return (int2)(first, max(min(a.y, b.y), first));
}

/* Those of the rows that have an output in these columns. */
INLINE int2 needed_rows(const struct arguments *sizes, int2 rows, int2 columns)
{
    const struct triangles of = sizes->triangles.of;
    const int mirrored = MASKS_OUTPUT ? LOWER + UPPER - of.out : WHOLE_MATRIX;
    return common_part(rows, reach_of(mirrored, lines_in(columns, of.pairs), 0));
}

/* The values of k that add anything to these outputs. */
INLINE int2 needed_depth(const struct arguments *sizes, int2 rows, int2 columns, int2 depth)
{
    const struct triangles of = sizes->triangles.of;
    depth = common_part(depth, reach_of(of.a, rows, of.pairs));
    depth = common_part(depth, reach_of(of.b, lines_in(columns, of.pairs), of.pairs));
    rows = needed_rows(sizes, rows, columns);
    return rows.x < rows.y ? depth : depth.xx;
}

/* Whether all these outputs are inside the triangle and off its diagonal. */
INLINE bool avoids_diagonal(const struct arguments *sizes, int2 rows, int2 columns)
{
    const struct triangles of = sizes->triangles.of;
    const int2 lines = lines_in(columns, of.pairs);
    return !MASKS_OUTPUT || (of.out == LOWER ? lines.y <= rows.x : lines.x >= rows.y);
}

INLINE bool is_in_triangle(const struct arguments *sizes, int row, int column)
{
    const struct triangles of = sizes->triangles.of;
    column >>= of.pairs;
    return of.out == LOWER ? column <= row : column >= row;
}

INLINE bool is_imaginary_diagonal(const struct arguments *sizes, int row, int column)
{
    return COMPLEX && sizes->triangles.of.real_diagonal && column == 2 * row + 1;
}

/* For workers with equal shares of the columns of tiles: long and short ones come in pairs. */
INLINE int balanced_column(const struct arguments *sizes, int index, int count)
{
    const struct triangles of = sizes->triangles.of;
    const bool starts_long = of.out == LOWER || of.b == UPPER;
    return (index % 2 == 0) == starts_long ? index / 2 : count - 1 - index / 2;
}

/* An output's triangle is folded into a rectangle: each row of tiles in its upper half continues
 * with one of the lower half. The few tiles that are left over fall outside the triangle. */
INLINE void unfold_tile(struct tile *tile, const struct arguments *sizes)
{
    const struct triangles of = sizes->triangles.of;
    const struct tile_size size = sizes->triangles.tile;
    const int partner = (sizes->m - 1) / size.rows - tile->m;
    const int end = END_TILE(of, size, tile->m, (sizes->n - 1) / size.columns + 1);
    tile->n += FIRST_TILE(of, size, tile->m);
    if (tile->n >= end && partner != tile->m) {
        tile->m = partner;
        tile->n += FIRST_TILE(of, size, partner) - end;
    }
}

/* Tiles with more steps start earlier. */
INLINE void enter_triangles(struct tile *tile, const struct arguments *sizes)
{
    const struct triangles of = sizes->triangles.of;
    const struct tile_size size = sizes->triangles.tile;
    if (!size.rows)
        return;
    if (MASKS_OUTPUT)
        unfold_tile(tile, sizes);
    if (of.a == LOWER)
        tile->m = (sizes->m - 1) / size.rows - tile->m;
    if (of.b == LOWER)
        tile->n = (sizes->n - 1) / size.columns - tile->n;
    const int2 depth = needed_depth(sizes, (tile->m + (int2)(0, 1)) * size.rows,
                                    (tile->n + (int2)(0, 1)) * size.columns,
                                    (int2)(tile->first_step, tile->end_step) * size.depth);
    tile->first_step = depth.x / size.depth;
    tile->end_step = depth.x < depth.y ? (depth.y - 1) / size.depth + 1 : tile->first_step;
}
#else
#define needed_rows(sizes, rows, columns) (rows)
#define needed_depth(sizes, rows, columns, depth) (depth)
#define avoids_diagonal(sizes, rows, columns) true
#define balanced_column(sizes, index, count) (index)
#define is_in_triangle(sizes, row, column) true
#define is_imaginary_diagonal(sizes, row, column) false
#define enter_triangles(tile, sizes)
#endif
