/* Operand 1 is the data, with every index at 0. The host defines EACH_INDEX over those after it. */

/* An index that is out of range reads the first element, and the run fails. */
#define ADD_INDEX(i)                                                                               \
    {                                                                                              \
        const long size = gather.size[i - 2];                                                      \
        long8 index = convert_long8(READ(i, column));                                              \
        index = index < 0 ? index + size : index;                                                  \
        const long8 is_outside = index < 0 || index >= size;                                       \
        if (any(is_outside))                                                                       \
            REPORT_FAULT();                                                                        \
        at += convert_int8(index & ~is_outside) * gather.stride[i - 2];                            \
        is_scattered |= STRIDE(i) != 0;                                                            \
    }

KERNEL(BUFFERS, const struct walk walk, const struct gather_arguments gather)
{
    typedef JOIN(STORED(TYPE_1), 8) stored;
    FOR_EACH_ITEM (item) {
        const struct place place = place_of(&walk, item);
        FOR_EACH_VECTOR (column) {
            const int count = place.end - column;
            int8 at = (column + min(LANES, (int8)(count - 1))) * STRIDE(1);
            bool is_scattered = false;
            EACH_INDEX(ADD_INDEX)
            __global const STORED(TYPE_1) *from = ROW(1);
            stored x = is_scattered ? (stored)(from[at.s0], from[at.s1], from[at.s2], from[at.s3],
                                               from[at.s4], from[at.s5], from[at.s6], from[at.s7])
                                    : JOIN(read_, STORED(TYPE_1))(from + at.s0, STRIDE(1), count);
            JOIN(write_, STORED(TYPE_0))(ROW(0) + column * STRIDE(0), STRIDE(0), count, x);
        }
    }
}
