/* Evaluates the filters at each pair of points, and writes them as the prepared B of the product.
 */

ENTRY_POINT(__global const uchar *restrict from_buffer, __global uchar *restrict to_buffer,
            const struct filter_transform arguments)
{
    if (get_global_id(0) >= (size_t)arguments.items)
        return;
    int group = get_global_id(0);
    const int inner = divide(&group, &arguments.inner), outer = divide(&group, &arguments.outer);
    const int channel = IN_PANELS ? inner : inner * WIDTH, line = IN_PANELS ? outer * WIDTH : outer;
    const int count = IN_PANELS ? arguments.outputs - line : arguments.channels - channel;
    const long step = IN_PANELS ? arguments.output_pitch : arguments.channel_pitch;
    __global const float *from = SHIFTED(const float, from_buffer, arguments.from_offset) +
                                 (long)group * arguments.outputs * arguments.channels * 9 +
                                 line * arguments.output_pitch + channel * arguments.channel_pitch +
                                 arguments.first_tap;
    __global float *to = SHIFTED(float, to_buffer, arguments.to_offset) +
                         group * arguments.to_matrix + outer * arguments.to_ld + inner * WIDTH;
    floats rows[3][POINTS];
    EACH(y, 3)
    {
        EACH(point, POINTS) rows[y][point] = EMPTY_SUM;
        EACH(x, 3)
        {
            __global const float *first = from + (3 * y + x) * arguments.tap_pitch;
            const floats tap =
                gather_floats(first, step, IN_PANELS && count >= WIDTH ? WIDTH : count);
            EACH(point, POINTS)
            rows[y][point] = add_multiple(rows[y][point], filter_factor(point, x), tap);
        }
    }
    EACH(x, POINTS) EACH(point, POINTS)
    {
        floats sum = EMPTY_SUM;
        EACH(y, 3) sum = add_multiple(sum, filter_factor(point, y), rows[y][x]);
        STORE_FLOATS(sum, to + PAIR(point, x) * (long)arguments.groups * arguments.to_matrix);
    }
}
