/* Makes a dense, aligned matrix of one that may be stored as a triangle, of which it reads nothing
 * else. Each work-item writes ROWS x COLUMNS elements of PARTS real numbers. */

typedef VECTOR(SCALAR_TYPE, PARTS) element;

INLINE element read_element(__global const SCALAR_TYPE *from, long index, bool conjugates)
{
    element value = VLOAD(PARTS, from + index * PARTS);
#if PARTS == 2
    value.y = conjugates ? -value.y : value.y;
#endif
    return value;
}

INLINE element real_part(element value)
{
#if PARTS == 2
    value.y = 0;
#endif
    return value;
}

/* How the source holds a block that lies on one side of the diagonal. */
struct reading {
    bool is_zero, transposes, conjugates;
};

INLINE struct reading reading_at(const struct unfold_arguments *job, int row, int column)
{
    const bool is_outside = job->triangle && (job->triangle == LOWER ? column > row : column < row);
    return (struct reading){is_outside && job->structure < SYMMETRIC_MATRIX,
                            job->transposes != is_outside,
                            job->conjugates != (is_outside && job->structure == HERMITIAN_MATRIX)};
}

INLINE element element_at(__global const SCALAR_TYPE *from, const struct unfold_arguments *job,
                          int row, int column)
{
    const struct reading how = reading_at(job, row, column);
    if (how.is_zero || column >= job->columns)
        return 0;
    if (row == column && job->structure == UNIT_TRIANGULAR_MATRIX)
        return real_part(1);
    const element value = read_element(
        from, how.transposes ? column * job->from_ld + row : row * job->from_ld + column,
        how.conjugates);
    return row == column && job->structure == HERMITIAN_MATRIX ? real_part(value) : value;
}

#define WRITE_ROW(i, value_at_j)                                                                   \
    do {                                                                                           \
        SCALAR_TYPE values[COLUMNS * PARTS];                                                       \
        _Pragma("unroll") for (int j = 0; j < COLUMNS; j++)                                        \
            VSTORE(PARTS, value_at_j, values + j * PARTS);                                         \
        AT(SCALAR_TYPE, WIDTH, to + (i)*job.to_ld * PARTS) = VLOAD(WIDTH, values);                 \
    } while (0)

ENTRY_POINT(__global const uchar *restrict from_buffer, __global uchar *restrict to_buffer,
            const struct unfold_arguments job)
{
    if (get_global_id(0) >= (size_t)job.tiling.tiles)
        return;
    const struct tile tile = tile_at(&job.tiling, get_global_id(0));
    const int row = tile.m * ROWS, column = tile.n * COLUMNS, rows = min(ROWS, job.rows - row);
    const long ld = job.from_ld;
    __global const SCALAR_TYPE *from = SHIFTED(const SCALAR_TYPE, from_buffer, job.from_offset);
    __global SCALAR_TYPE *to =
        SHIFTED(SCALAR_TYPE, to_buffer, job.to_offset) + (row * job.to_ld + column) * PARTS;
    const struct reading how = reading_at(&job, row, column);
    const bool meets_diagonal = job.triangle && column < row + ROWS && row < column + COLUMNS;
#pragma nounroll
    for (int i = 0; i < rows; i++)
        if (meets_diagonal || column + COLUMNS > job.columns)
            WRITE_ROW(i, element_at(from, &job, row + i, column + j));
        else if (how.is_zero)
            WRITE_ROW(i, (element)0);
        else if (how.transposes)
            WRITE_ROW(i, read_element(from, (column + j) * ld + row + i, how.conjugates));
        else
            WRITE_ROW(i, read_element(from, (row + i) * ld + column + j, how.conjugates));
}
