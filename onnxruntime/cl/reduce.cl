/* The walk is over the outputs. With pieces of one, a vector runs along the reduced axis. Otherwise
 * it holds adjacent outputs. The host defines COMBINATION of a and b, and its NEUTRAL element. */

typedef VECTOR(TYPE_0) T;

INLINE T combine(T a, T b)
{
    return COMBINATION;
}

/* The first member gets the result. */
INLINE T combine_team(T x, __local T *shares, int team, int member)
{
    shares += get_local_id(0);
    for (int apart = team / 2; apart; apart /= 2) {
        *shares = x;
        barrier(CLK_LOCAL_MEM_FENCE);
        if (member < apart)
            x = combine(x, shares[apart]);
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    return x;
}

KERNEL(BUFFERS, const struct walk walk, const struct reduce_arguments reduce)
{
    __local T shares[GROUP];
    FOR_EACH_ITEM (item) {
        const struct place place = place_of(&walk, item);
        const int count = place.end - place.first, length = count > 0 ? reduce.length : 0;
        __global const STORED(TYPE_1) *from = ROW(1) + place.first * STRIDE(1);
        T total = NEUTRAL;
        if (walk.piece == 1)
            for (int i = MEMBER * WIDTH; i < length; i += TEAM * WIDTH) {
                T x = LOAD(1, from + i * reduce.stride, reduce.stride, length - i);
                total = combine(total, CONVERT(TYPE_0, LANES < length - i) != 0 ? x : NEUTRAL);
            }
        else
            for (int i = MEMBER; i < length; i += TEAM)
                total = combine(total, LOAD(1, from + i * reduce.stride, STRIDE(1), count));
#if !ON_CPU
        total = combine_team(total, shares, TEAM, MEMBER);
#endif
        if (walk.piece == 1) {
            total = combine(total, total.s45670123);
            total = combine(total, total.s23016745);
            total = combine(total, total.s10325476);
        }
        if (count > 0 && MEMBER == 0)
            WRITE(place.first, reduce.is_mean ? total / (SCALAR(TYPE_0))length : total);
    }
}
