/* Toom-Cook at the first POINTS of 0, 1, -1, infinity, 2 and -1/2, for TILE outputs of three taps.
 * The filter is only evaluated at each point, and the scale factors are all in the output's
 * transform, so the transformed filter of a small tile is part of a large one's. */

#define POINTS (TILE + 2)

typedef VECTOR(float, WIDTH) floats;

/* A caller's workspace is aligned to no more than 16 bytes. */
#if WIDTH <= 4
#define LOAD_FLOATS(from) AT(float, WIDTH, from)
#define STORE_FLOATS(value, to) (AT(float, WIDTH, to) = (value))
#else
#define LOAD_FLOATS(from) VLOAD(WIDTH, from)
#define STORE_FLOATS(value, to) PUT(float, WIDTH, value, to)
#endif

/* Pairs of points are numbered in square shells, so that a smaller tile's come first. */
#define PAIR(y, x) ((y) < (x) ? (x) * (x) + (y) : (y) * (y) + (y) + (x))

#define EACH(i, count) _Pragma("unroll") for (int i = 0; i < (count); i++)

INLINE float filter_factor(int point, int tap)
{
    const float factors[6][3] = {{1, 0, 0}, {1, 1, 1}, {1, -1, 1},
                                 {0, 0, 1}, {1, 2, 4}, {1, -0.5F, 0.25F}};
    return factors[point][tap];
}

/* The coefficients of the polynomial whose roots are the other finite points. */
INLINE float input_factor(int point, int pixel)
{
    /* clang-format off */
    const float factors[POINTS][POINTS] = {
#if TILE == 2
        {-1, 0, 1, 0}, {0, 1, 1, 0}, {0, -1, 1, 0}, {0, -1, 0, 1}
#elif TILE == 3
        {2, -1, -2, 1, 0}, {0, -2, -1, 1, 0}, {0, 2, -3, 1, 0}, {0, 2, -1, -2, 1}, {0, -1, 0, 1, 0}
#else
        {1, 1.5F, -2, -1.5F, 1, 0}, {0, -1, -2.5F, -0.5F, 1, 0}, {0, 1, 0.5F, -2.5F, 1, 0},
        {0, 1, 1.5F, -2, -1.5F, 1}, {0, -0.5F, -1, 0.5F, 1, 0},  {0, 2, -1, -2, 1, 0}
#endif
    };
    /* clang-format on */
    return factors[point][pixel];
}

/* The powers of the point, over that polynomial's value there. */
INLINE float output_factor(int pixel, int point)
{
    /* clang-format off */
    const float factors[TILE][POINTS] = {
#if TILE == 2
        {-1, 0.5F, 0.5F, 0}, {0, 0.5F, -0.5F, 1}
#elif TILE == 3
        {0.5F, -0.5F, -1 / 6.0F, 0, 1 / 6.0F},
        {0,    -0.5F,  1 / 6.0F, 0, 2 / 6.0F},
        {0,    -0.5F, -1 / 6.0F, 1, 4 / 6.0F}
#else
        {1, -1 / 3.0F,  1 / 3.0F, 0, 1 / 15.0F, -16 / 15.0F},
        {0, -1 / 3.0F, -1 / 3.0F, 0, 2 / 15.0F,   8 / 15.0F},
        {0, -1 / 3.0F,  1 / 3.0F, 0, 4 / 15.0F,  -4 / 15.0F},
        {0, -1 / 3.0F, -1 / 3.0F, 1, 8 / 15.0F,   2 / 15.0F}
#endif
    };
    /* clang-format on */
    return factors[pixel][point];
}

/* Sums start from this, which a compiler may drop. It may not drop +0. */
#define EMPTY_SUM ((floats)-0.0F)

/* `factor` is a constant, once the loops are unrolled. */
INLINE floats add_multiple(floats sum, float factor, floats x)
{
    return factor == 0    ? sum
           : factor == 1  ? sum + x
           : factor == -1 ? sum - x
                          : MULTIPLY_ADD(float, (floats)factor, x, sum);
}

/* `count` values that are `step` apart. The other lanes are zero. */
INLINE floats gather_floats(__global const float *from, long step, int count)
{
    float values[WIDTH];
    EACH(i, WIDTH) values[i] = i < count ? from[i * step] : 0;
    return VLOAD(WIDTH, values);
}

/* A work-item's part of a tile_grid. Neighbours have adjacent channels. */
struct tile_place {
    int channel, group, x, y, image;
    long at;         /* of its vector for the first pair of points */
    int point_pitch; /* to that for the next */
};

INLINE struct tile_place place_in(const struct tile_grid *grid, int item)
{
    struct tile_place place;
    const int group_pitch = grid->vectors.value * WIDTH;
    place.channel = divide(&item, &grid->vectors) * WIDTH;
    place.group = divide(&item, &grid->groups);
    place.at = (long)item * grid->pitch + place.group * group_pitch + place.channel;
    place.point_pitch = grid->groups.value * group_pitch;
    place.x = divide(&item, &grid->across) * TILE;
    place.y = divide(&item, &grid->down) * TILE;
    place.image = item;
    return place;
}
