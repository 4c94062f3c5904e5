/* Turns a tile's products, which are A, back into its pixels, and applies the epilogue. */

KERNEL
{
    const struct call call = THIS_CALL;
    const struct tile_grid *grid = &arguments.grid;
    if (get_global_id(0) >= (size_t)grid->items)
        return;
    const struct tile_place place = place_in(grid, get_global_id(0));
    floats pixels[TILE * TILE];
    EACH(i, TILE * TILE) pixels[i] = arguments.k ? EMPTY_SUM : 0;
    if (arguments.k)
        EACH(down, POINTS)
        {
            floats row[TILE];
            EACH(x, TILE) row[x] = EMPTY_SUM;
            EACH(across, POINTS)
            {
                const floats product =
                    LOAD_FLOATS(call.a + place.at + PAIR(down, across) * place.point_pitch);
                EACH(x, TILE) row[x] = add_multiple(row[x], output_factor(x, across), product);
            }
            EACH(y, TILE)
            EACH(x, TILE)
            pixels[y * TILE + x] =
                add_multiple(pixels[y * TILE + x], output_factor(y, down), row[x]);
        }

    const int first = (place.image * grid->height + place.y) * grid->width + place.x;
#define IS_INSIDE(i) (place.y + (i) / TILE < grid->height && place.x + (i) % TILE < grid->width)
#define PIXEL(i) (first + (i) / TILE * grid->width + (i) % TILE)
    if (SHORT_ACTIVATION && !EXPRESSION && !reads_c(&call) &&
        place.channel + WIDTH <= arguments.n) {
        EACH(i, TILE * TILE) if (IS_INSIDE(i))
        {
            results x =
                finish_vector(&call, pixels[i], place.group, PIXEL(i), place.channel, false);
            __global output *to =
                call.out + output_index(&call, place.group, PIXEL(i), place.channel);
            if (WHOLE_VECTORS)
                STORE_ALIGNED(OUTPUT, VECTOR_WIDTH, x, to);
            else
                STORE(OUTPUT, VECTOR_WIDTH, x, to);
        }
        return;
    }
    /* The general epilogue is too long to unroll, so it goes through memory. */
    floats waiting[TILE * TILE];
    EACH(i, TILE * TILE) waiting[i] = pixels[i];
#pragma unroll 1
    for (int i = 0; i < TILE * TILE; i++)
        if (IS_INSIDE(i))
            write_vector(&call, waiting[i], place.group, PIXEL(i), place.channel, reads_c(&call));
}
