/* Weights whose elements have no address of their own. UNPACK_type() gives elements k and up of the
 * line that starts at `line`, where k is a multiple of the width. */

#define LANE_NUMBERS(width) JOIN(LANE_NUMBERS_, width)
#define LANE_NUMBERS_1 0U
#define LANE_NUMBERS_2 (uint2)(0, 1)
#define LANE_NUMBERS_4 (uint4)(0, 1, 2, 3)
#define LANE_NUMBERS_8 (uint8)(0, 1, 2, 3, 4, 5, 6, 7)
#define LANE_NUMBERS_16 (uint16)(LANE_NUMBERS_8, LANE_NUMBERS_8 + 8U)

/* The `count` bits, at most 32, of elements k and up, from bit 0 on. */
INLINE uint read_bits(__global const uchar *line, uint k, int bits, int count, bool aligned)
{
    __global const uchar *from = line + k / (8 / bits);
    if (count < 8)
        return *from >> k % (8 / bits) * bits;
    if (count == 8)
        return *from;
    if (count == 16)
        return aligned ? AT(ushort, 1, from) : as_ushort(vload2(0, from));
    return aligned ? AT(uint, 1, from) : as_uint(vload4(0, from));
}

/* Each lane has its element in its highest bits. */
#define HIGH_FIELDS(width, bits, line, k, aligned)                                                 \
    ((LANE_NUMBERS(width) < 32U / (bits)                                                           \
          ? (VECTOR(uint, width))read_bits(line, k, bits, SMALLER((width) * (bits), 32), aligned)  \
          : (VECTOR(uint, width))(                                                                 \
                (width) * (bits) > 32 ? read_bits(line, (k) + 8, bits, 32, aligned) : 0))          \
     << (32U - (bits)-LANE_NUMBERS(width) * (bits) % 32U))
#define SIGNED_FIELDS(width, bits, line, k, aligned)                                               \
    (AS(int, width, HIGH_FIELDS(width, bits, line, k, aligned)) >> (32 - (bits)))
#define UNSIGNED_FIELDS(width, bits, line, k, aligned)                                             \
    (HIGH_FIELDS(width, bits, line, k, aligned) >> (32 - (bits)))

#define UNPACK_i4(width, line, k, aligned) SIGNED_FIELDS(width, 4, line, k, aligned)
#define UNPACK_i2(width, line, k, aligned) SIGNED_FIELDS(width, 2, line, k, aligned)
#define UNPACK_u4(width, line, k, aligned)                                                         \
    AS(int, width, UNSIGNED_FIELDS(width, 4, line, k, aligned))
#define UNPACK_u2(width, line, k, aligned)                                                         \
    AS(int, width, UNSIGNED_FIELDS(width, 2, line, k, aligned))
#define UNPACK_e2m1(width, line, k, aligned)                                                       \
    FROM_e2m1(width, UNSIGNED_FIELDS(width, 4, line, k, aligned))
