/* Floats of eight bits and fewer, in software. No step goes through a subnormal f32, which some
 * devices flush and others take long over. */

/* `bits` are uints without their sign, for a format with so many bits of fraction and that bias. */
#define SMALL_MAGNITUDE(width, bits, fraction, bias)                                               \
    ((bits) < 1U << (fraction)                                                                     \
         ? CONVERT(float, width, AS(int, width, bits)) * (1.0F / (1 << ((bias) + (fraction)-1)))   \
         : AS(float, width, ((bits) << (23 - (fraction))) + ((127U - (bias)) << 23)))
#define WITH_SIGN(width, magnitude, bits, sign_bit)                                                \
    AS(float, width, AS(uint, width, magnitude) | (bits) >> (sign_bit) << 31)

#define FROM_e4m3(width, bits)                                                                     \
    WITH_SIGN(width,                                                                               \
              ((bits)&0x7FU) == 0x7FU ? (VECTOR(float, width))NAN                                  \
                                      : SMALL_MAGNITUDE(width, (bits)&0x7FU, 3, 7),                \
              bits, 7)
#define FROM_e5m2(width, bits)                                                                     \
    WITH_SIGN(width,                                                                               \
              ((bits)&0x7FU) >= 0x7CU ? AS(float, width, (bits) << 30 >> 9 | 0x7F800000U)          \
                                      : SMALL_MAGNITUDE(width, (bits)&0x7FU, 2, 15),               \
              bits, 7)
#define FROM_e2m1(width, bits) WITH_SIGN(width, SMALL_MAGNITUDE(width, (bits)&7U, 1, 1), bits, 3)

/* To nearest even, from the bits of a magnitude within range. Adding a float whose last place is
 * the smallest subnormal does the rounding for those. */
#define SMALL_BITS(width, bits, fraction, bias)                                                    \
    ((bits) < (128U - (bias)) << 23                                                                \
         ? AS(uint, width, AS(float, width, bits) + (float)(1 << (24 - (bias) - (fraction)))) &    \
               0xFFU                                                                               \
         : ((bits) - ((127U - (bias)) << 23) + ((1U << (22 - (fraction))) - 1U) +                  \
            ((bits) >> (23 - (fraction)) & 1U)) >>                                                 \
               (23 - (fraction)))
/* Oclgrind gets min() of a vector and a scalar wrong. */
#define TO_SMALL(width, bits, fraction, bias, largest)                                             \
    CONVERT(uchar, width,                                                                          \
            (((bits)&0x7FFFFFFFU) > 0x7F800000U                                                    \
                 ? (VECTOR(uint, width))0x7FU                                                      \
                 : SMALL_BITS(                                                                     \
                       width,                                                                      \
                       min((bits)&0x7FFFFFFFU, AS(uint, width, (VECTOR(float, width))(largest))),  \
                       fraction, bias)) |                                                          \
                (bits) >> 31 << 7)
#define TO_e4m3(width, value) TO_SMALL(width, AS(uint, width, value), 3, 7, 448.0F)
#define TO_e5m2(width, value) TO_SMALL(width, AS(uint, width, value), 2, 15, 57344.0F)

#define STORAGE_e4m3 uchar
#define LOAD_e4m3(width, from) FROM_e4m3(width, CONVERT(uint, width, VLOAD(width, from)))
#define STORE_e4m3(width, value, to) VSTORE(width, TO_e4m3(width, value), to)
#define LOAD_ALIGNED_e4m3(width, from)                                                             \
    FROM_e4m3(width, CONVERT(uint, width, AT(uchar, width, from)))
#define STORE_ALIGNED_e4m3(width, value, to) (AT(uchar, width, to) = TO_e4m3(width, value))

#define STORAGE_e5m2 uchar
#define LOAD_e5m2(width, from) FROM_e5m2(width, CONVERT(uint, width, VLOAD(width, from)))
#define STORE_e5m2(width, value, to) VSTORE(width, TO_e5m2(width, value), to)
#define LOAD_ALIGNED_e5m2(width, from)                                                             \
    FROM_e5m2(width, CONVERT(uint, width, AT(uchar, width, from)))
#define STORE_ALIGNED_e5m2(width, value, to) (AT(uchar, width, to) = TO_e5m2(width, value))
