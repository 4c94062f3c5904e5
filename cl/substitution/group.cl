/* A work-group solves for SIDES right-hand sides, and each work-item holds ROWS rows of one. In
 * each step, the owners of the next rows solve their small triangle, and all later ones subtract
 * what those rows contribute. The step's coefficients pass through local memory, fetched a step
 * ahead. */

#define FETCHES ((BLOCK * ROWS + GROUP_SIZE - 1) / GROUP_SIZE)

struct shared {
    real coefficients[2][PARTS][ROWS][BLOCK + 4]; /* by column; the diagonal has its reciprocals */
    real solved[2][PARTS][ROWS][SIDES];
};

/* The row (x) and the column (y) of a step's coefficients, such that neighbours read neighbours. */
INLINE int2 fetched_place(const struct system *system, int i)
{
    const uint at = i * GROUP_SIZE + get_local_id(0);
    return abs(system->sizes->a_column_step) == 1 ? (int2)(at / ROWS, at % ROWS)
                                                  : (int2)(at % BLOCK, at / BLOCK);
}

INLINE bool has_fetch(int i)
{
    return BLOCK * ROWS % GROUP_SIZE == 0 || i * GROUP_SIZE + get_local_id(0) < BLOCK * ROWS;
}

/* Past the last row, the triangle goes on as the identity. */
INLINE void fetch_step(struct number fetched[FETCHES], const struct system *system, int first)
{
    UNROLLED (i, FETCHES) {
        const int2 at = fetched_place(system, i) + (int2)(0, first);
        fetched[i] = (struct number){at.x == at.y, 0};
        if (has_fetch(i) && at.x < system->sizes->order && at.y <= at.x - system->sizes->is_unit)
            fetched[i] = coefficient(system, at.x, at.y);
    }
}

INLINE void share_step(__local struct shared *shared, const struct number fetched[FETCHES],
                       const struct system *system, int first)
{
    UNROLLED (i, FETCHES) {
        const int2 at = fetched_place(system, i);
        struct number a = fetched[i];
        if (at.x == first + at.y)
            a = reciprocal_of(a);
        UNROLLED (part, PARTS)
            if (has_fetch(i))
                shared->coefficients[first / ROWS % 2][part][at.y][at.x] = part ? a.im : a.re;
    }
}

/* The coefficients of a work-item's rows, in one column of the step. */
INLINE void read_column(struct number a[ROWS], __local const struct shared *shared, int turn,
                        int own, int column)
{
    real parts[PARTS][ROWS];
    UNROLLED (part, PARTS)
        UNROLLED (i, ROWS / 4)
            vstore4(*(__local const VECTOR(
                        RESULT, 4) *)&shared->coefficients[turn][part][column][own + 4 * i],
                    i, parts[part]);
    UNROLLED (i, ROWS)
        a[i] = (struct number){parts[0][i], parts[PARTS - 1][i]};
}

INLINE void solve_triangle(struct numbers x[ROWS], __local struct shared *shared, int turn, int own,
                           int side)
{
    UNROLLED (k, ROWS) {
        struct number a[ROWS];
        read_column(a, shared, turn, own, k);
        x[k] = times(a[k], x[k]);
        UNROLLED (i, ROWS)
            if (i > k)
                x[i] = less_product(x[i], a[i], x[k]);
    }
    UNROLLED (k, ROWS)
        UNROLLED (part, PARTS)
            shared->solved[turn][part][k][side] = part ? x[k].im : x[k].re;
}

INLINE void subtract_step(struct numbers x[ROWS], __local const struct shared *shared, int turn,
                          int own, int side)
{
    UNROLLED (k, ROWS) {
        struct number a[ROWS];
        read_column(a, shared, turn, own, k);
        const struct numbers solved = {shared->solved[turn][0][k][side],
                                       shared->solved[turn][PARTS - 1][k][side]};
        UNROLLED (i, ROWS)
            x[i] = less_product(x[i], a[i], solved);
    }
}

SUBSTITUTION
{
    __local struct shared shared __attribute__((aligned(32)));
    const struct system system = THIS_SYSTEM;
    const int side = get_local_id(0) % SIDES, own = get_local_id(0) / SIDES * ROWS;
    const int column = get_group_id(0) * SIDES + side;
    const int rows = column < arguments.count ? arguments.order - own : 0;
    const int end = arguments.reads_inputs ? arguments.order : 0;

    struct number fetched[FETCHES];
    if (end)
        fetch_step(fetched, &system, 0);
    struct numbers x[ROWS];
    UNROLLED (i, ROWS) {
        struct number b = {0, 0};
        if (end && i < rows)
            b = read_number(system.b, x_index(&system, own + i, column));
        x[i] = times(alpha_of(&system), (struct numbers){b.re, b.im});
    }
    for (int first = 0; first < end; first += ROWS) {
        const int turn = first / ROWS % 2;
        share_step(&shared, fetched, &system, first);
        fetch_step(fetched, &system, first + ROWS);
        barrier(CLK_LOCAL_MEM_FENCE);
        if (own == first)
            solve_triangle(x, &shared, turn, own, side);
        barrier(CLK_LOCAL_MEM_FENCE);
        if (own > first)
            subtract_step(x, &shared, turn, own, side);
    }
    UNROLLED (i, ROWS)
        if (i < rows)
            write_number(system.out, x_index(&system, own + i, column),
                         (struct number){x[i].re, x[i].im});
}
