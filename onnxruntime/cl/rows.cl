/* Softmax and norm. An item is a whole row, which stays in the cache from one pass to the next. */

#define INSIDE(column, x, otherwise) (LANES < place.end - (column) ? (x) : (float8)(otherwise))

INLINE float4 merge(float4 a, float4 b, bool is_maximum)
{
    return is_maximum ? fmax(a, b) : a + b;
}

INLINE float merge_lanes(float4 x, bool is_maximum)
{
    x = merge(x, x.zwxy, is_maximum);
    return merge(x, x.yxwz, is_maximum).x;
}

/* Each member gets the result. A team has a multiple of four, and each pass has `shares` of its
 * own, so one barrier is enough. */
INLINE float merge_team(float8 own, bool is_maximum, __local float4 *shares, int team)
{
    float x = merge_lanes(merge(own.lo, own.hi, is_maximum), is_maximum);
#if !ON_CPU
    ((__local float *)shares)[get_local_id(0)] = x;
    barrier(CLK_LOCAL_MEM_FENCE);
    shares += (get_local_id(0) & -team) / 4;
    float4 total = shares[0];
    for (int i = 1; i < team / 4; i++)
        total = merge(total, shares[i], is_maximum);
    x = merge_lanes(total, is_maximum);
#endif
    return x;
}

#if OPERANDS == 2
KERNEL(BUFFERS, const struct walk walk, const struct softmax_arguments softmax)
{
    __local float4 shares[2][(GROUP + 3) / 4];
    FOR_EACH_ITEM (item) {
        const struct place place = place_of(&walk, item);
        float8 largest = -INFINITY, sums = 0;
        FOR_EACH_VECTOR (column)
            largest = fmax(largest, READ(1, column));
        const float most = merge_team(largest, true, shares[0], TEAM);
        FOR_EACH_VECTOR (column)
            sums += INSIDE(column, exp(READ(1, column) - most), 0);
        const float sum = merge_team(sums, false, shares[1], TEAM);
        const float factor = 1 / sum, logarithm = log(sum);
        FOR_EACH_VECTOR (column) {
            const float8 x = READ(1, column) - most;
            WRITE(column, softmax.is_logarithmic ? x - logarithm : exp(x) * factor);
        }
    }
}
#else
#define WHOLE_AT(i, column) ((__global JOIN(STORED(TYPE_##i), 8) *)(ROW(i) + (column)))
#define READ_WHOLE(i, column) JOIN(widen_, TYPE_##i)(*WHOLE_AT(i, column))
#define PARAMETER(i, column) (STRIDE(i) ? READ_WHOLE(i, column) : LOAD(i, ROW(i), 0, 1))
#define FOR_EACH_KEPT(i, column)                                                                   \
    _Pragma("unroll") for (int i = 0, column = MEMBER * WIDTH; i < VECTORS_FOR_A_MEMBER;           \
                           i++, column += TEAM * WIDTH)

/* Operands 2 and 3 are the scale and the shift. */
KERNEL(BUFFERS, const struct walk walk, const struct norm_arguments norm)
{
    __local float4 shares[2][(GROUP + 3) / 4];
    FOR_EACH_ITEM (item) {
        const struct place place = place_of(&walk, item);
        float8 sums = 0, squares = 0;
#if !ON_CPU
        /* With no branch between them, a member's loads are all in flight at once. */
        if (norm.fits_registers) {
            float8 x[VECTORS_FOR_A_MEMBER];
            FOR_EACH_KEPT (i, column)
                x[i] = READ_WHOLE(1, column < place.end ? column : 0);
            FOR_EACH_KEPT (i, column)
                sums += norm.is_centred && column < place.end ? x[i] : (float8)0;
            const float mean = merge_team(sums, false, shares[0], TEAM) / walk.size[0];
            FOR_EACH_KEPT (i, column) {
                x[i] = column < place.end ? x[i] - mean : (float8)0;
                squares += x[i] * x[i];
            }
            const float variance = merge_team(squares, false, shares[1], TEAM) / walk.size[0];
            const float factor = rsqrt(variance + norm.epsilon);
            FOR_EACH_KEPT (i, column)
                if (column < place.end)
                    *WHOLE_AT(0, column) = JOIN(narrow_, TYPE_0)(
                        x[i] * factor * PARAMETER(2, column) + PARAMETER(3, column));
            return;
        }
#endif
        if (norm.is_centred)
            FOR_EACH_VECTOR (column)
                sums += INSIDE(column, READ(1, column), 0);
        const float mean = merge_team(sums, false, shares[0], TEAM) / walk.size[0];
        FOR_EACH_VECTOR (column) {
            const float8 x = INSIDE(column, READ(1, column) - mean, 0);
            squares += x * x;
        }
        const float variance = merge_team(squares, false, shares[1], TEAM) / walk.size[0];
        const float factor = 1 / sqrt(variance + norm.epsilon);
        FOR_EACH_VECTOR (column)
            WRITE(column, (READ(1, column) - mean) * factor * READ(2, column) + READ(3, column));
    }
}
#endif
