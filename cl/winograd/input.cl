/* Transforms a tile's POINTS by POINTS pixels, for a vector of channels. */

INLINE void transform_tile(__global float *restrict to, __global const float *restrict from,
                           const struct input_transform *own, struct tile_place place, bool whole)
{
    const int left = place.x - own->padding_x, top = place.y - own->padding_y;
    const int width = own->grid.width, height = own->grid.height;
    from += (((long)place.image * height + top) * width + left) * own->pixel_pitch;
    floats rows[POINTS][POINTS];
    EACH(y, POINTS)
    {
        floats pixels[POINTS];
        EACH(x, POINTS)
        {
            __global const float *pixel = from + ((long)y * width + x) * own->pixel_pitch;
            pixels[x] = (uint)top + y >= (uint)height || (uint)left + x >= (uint)width ? (floats)0
                        : whole ? VLOAD(WIDTH, pixel)
                                : gather_floats(pixel, 1, own->channels - place.channel);
        }
        EACH(point, POINTS)
        {
            rows[y][point] = EMPTY_SUM;
            EACH(x, POINTS)
            rows[y][point] = add_multiple(rows[y][point], input_factor(point, x), pixels[x]);
        }
    }
    EACH(x, POINTS) EACH(point, POINTS)
    {
        floats sum = EMPTY_SUM;
        EACH(y, POINTS) sum = add_multiple(sum, input_factor(point, y), rows[y][x]);
        STORE_FLOATS(sum, to + PAIR(point, x) * place.point_pitch);
    }
}

ENTRY_POINT(__global const uchar *restrict from_buffer, __global uchar *restrict to_buffer,
            const struct input_transform arguments)
{
    if (get_global_id(0) >= (size_t)arguments.grid.items)
        return;
    const struct tile_place place = place_in(&arguments.grid, get_global_id(0));
    __global const float *from = SHIFTED(const float, from_buffer, arguments.from_offset) +
                                 (long)place.group * arguments.channels + place.channel;
    transform_tile(SHIFTED(float, to_buffer, arguments.to_offset) + place.at, from, &arguments,
                   place, WHOLE_CHANNELS || place.channel + WIDTH <= arguments.channels);
}
