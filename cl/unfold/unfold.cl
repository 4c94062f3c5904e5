/* Makes a dense, aligned matrix of one that may be stored as a triangle, of which it reads nothing
 * else. Each work-item writes ROWS vectors of WIDTH real numbers, of which an element has PARTS. */

typedef SCALAR_TYPE real;
typedef VECTOR(SCALAR_TYPE, WIDTH) reals;
#define COLUMNS (WIDTH / PARTS)

/* The workspace is aligned to 16 bytes, which is all of a vector on a GPU. */
#if ROWS > 1
#define STORE_ROW(values, to) PUT(SCALAR_TYPE, WIDTH, values, to)
#else
#define STORE_ROW(values, to) (AT(SCALAR_TYPE, WIDTH, to) = (values))
#endif

/* How the source holds what lies on one side of the diagonal. */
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

INLINE real part_at(__global const real *from, const struct unfold_arguments *job, int row,
                    int column, int part)
{
    const struct reading how = reading_at(job, row, column);
    if (row == column && job->structure == UNIT_TRIANGULAR_MATRIX)
        return !part;
    if (how.is_zero || (row == column && part && job->structure == HERMITIAN_MATRIX))
        return 0;
    const long index = how.transposes ? column * job->from_ld + row : row * job->from_ld + column;
    return part && how.conjugates ? -from[index * PARTS + part] : from[index * PARTS + part];
}

INLINE void put_row(__global real *to, reals values, bool conjugates)
{
#if PARTS == 2
    values.odd = conjugates ? -values.odd : values.odd;
#endif
    STORE_ROW(values, to);
}

/* PoCL would interleave the work-items of a group. */
#if ROWS > 1
#define BLOCK_FUNCTION TARGET __attribute__((noinline))
#else
#define BLOCK_FUNCTION INLINE
#endif

BLOCK_FUNCTION void unfold_block(__global real *restrict to, __global const real *restrict from,
                                 const struct unfold_arguments *job, int row, int column)
{
    const struct reading how = reading_at(job, row, column);
    const int rows = min(ROWS, job->rows - row), columns = min(COLUMNS, job->columns - column);
    const long from_ld = job->from_ld * PARTS, to_ld = job->to_ld * PARTS;
    to += row * to_ld + column * PARTS;
    if (columns < COLUMNS || (job->triangle && column < row + ROWS && row < column + COLUMNS)) {
        for (int i = 0; i < rows; i++)
            for (int j = 0; j < columns * PARTS; j++)
                to[i * to_ld + j] = part_at(from, job, row + i, column + j / PARTS, j % PARTS);
    } else if (how.is_zero) {
        for (int i = 0; i < rows; i++)
            put_row(to + i * to_ld, 0, false);
    } else if (how.transposes) {
        from += column * from_ld + row * PARTS;
        /* A core does not foresee lines that lie a row apart. */
        for (int j = 0; ROWS > 1 && j < COLUMNS * (ROWS / COLUMNS); j++)
            prefetch_line((__global const uchar *)(from + (COLUMNS + j % COLUMNS) * from_ld +
                                                   j / COLUMNS * WIDTH));
        for (int i = 0; i < rows; i++) {
            real values[WIDTH];
#pragma unroll
            for (int j = 0; j < WIDTH; j++)
                values[j] = from[j / PARTS * from_ld + i * PARTS + j % PARTS];
            put_row(to + i * to_ld, VLOAD(WIDTH, values), how.conjugates);
        }
    } else {
        from += row * from_ld + column * PARTS;
        for (int i = 0; i < rows; i++)
            put_row(to + i * to_ld, VLOAD(WIDTH, from + i * from_ld), how.conjugates);
    }
}

ENTRY_POINT(__global const uchar *restrict from_buffer, __global uchar *restrict to_buffer,
            const struct unfold_arguments job)
{
    if (get_global_id(0) >= (size_t)job.tiling.tiles)
        return;
    const struct tile tile = tile_at(&job.tiling, get_global_id(0));
    unfold_block(SHIFTED(real, to_buffer, job.to_offset),
                 SHIFTED(const real, from_buffer, job.from_offset), &job, tile.m * ROWS,
                 tile.n * COLUMNS);
}
