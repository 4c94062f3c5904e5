#include "solvers/boxes.h"

/* The copy engine's limits. */
enum { BATCH_AXIS = 4, LARGEST_BOX_SIDE = 256, LARGEST_BOX_STRIDE = 8 };
#define STRIDE_BYTES_LIMIT (INT64_C(1) << 40)

static int64_t image_count(const struct contraction *contraction)
{
    return contraction->window.rank ? contraction->window.images : contraction->m;
}

/* The longest side that a box can have on an axis, up to `most`; 0 if that is 0. */
static int side_within(const struct window *window, int axis, int most)
{
    if (axis >= window->rank || window->stride[axis] > LARGEST_BOX_STRIDE || !most)
        return most > 0;
    int side = (int)min64(most, LARGEST_BOX_SIDE / window->stride[axis]);
    if (!window->on_b)
        return 1 << (31 - __builtin_clz((unsigned)side));
    /* Along k, a pixel past the edge would multiply inputs by 0, and they may be infinite. */
    side = (int)min64(side, window->output[axis]);
    while (window->output[axis] % side)
        side--;
    return side;
}

static struct pixel_box box_of(const struct contraction *contraction, int x, int y, int z,
                               int pixels)
{
    const struct window *window = &contraction->window;
    struct pixel_box box = {{x, y, z}, .images = pixels / (x * y * z)};
    box.count = ceil_div(image_count(contraction), box.images);
    if (window->on_b) /* few are then filled with zeros */
        box.images = (int)ceil_div(image_count(contraction), box.count);
    for (int axis = 0; axis < window->rank; axis++)
        box.count *= ceil_div(window->output[axis], box.side[axis]);
    return box;
}

/* A filter gradient's boxes are its steps, of which each slice of split_k needs one. */
static bool is_better(const struct contraction *contraction, int64_t count, int64_t best)
{
    const int64_t slices = contraction->window.on_b ? contraction->slices : 1;
    const bool fills = fills_slices(count, slices);
    return best == INT64_MAX || (fills == fills_slices(best, slices) ? count < best : fills);
}

struct pixel_box clg_choose_box(const struct contraction *contraction, int pixels)
{
    const struct window *window = &contraction->window;
    struct pixel_box best = {.count = INT64_MAX};
    /* Of equals, the widest wins: its pixels are adjacent in memory. */
    for (int x = side_within(window, 0, pixels); x; x = side_within(window, 0, x - 1))
        for (int y = side_within(window, 1, pixels / x); y; y = side_within(window, 1, y - 1))
            for (int z = side_within(window, 2, pixels / (x * y)); z;
                 z = side_within(window, 2, z - 1)) {
                const struct pixel_box box = box_of(contraction, x, y, z, pixels);
                best = is_better(contraction, box.count, best.count) ? box : best;
            }
    return best;
}

int clg_block_columns(const struct contraction *contraction)
{
    const struct window *window = &contraction->window;
    int columns = 64;
    while (window->on_b && tap_count(window) > 1 && columns > 8 && window->channels % columns)
        columns -= 8;
    return columns;
}

int64_t clg_tile_rows(const struct contraction *contraction, int tile_m)
{
    if (contraction->window.rank || !contraction->a.k_major || contraction->groups)
        return tile_m;
    return round_up(ceil_div(contraction->m, ceil_div(contraction->m, tile_m)), 16);
}

int64_t clg_box_lines(const struct contraction *contraction, const struct operand *operand,
                      int tile_lines)
{
    const int64_t count = operand == &contraction->a ? contraction->m : contraction->n;
    if (!operand->k_major)
        return ceil_div(tile_lines, 64) *
               min64(operand == &contraction->b ? clg_block_columns(contraction) : 64,
                     min64(block_lines(tile_lines), round_up(count, 8)));
    if (operand == &contraction->b)
        return min64(tile_lines, contraction->n);
    return contraction->window.rank ? tile_lines
                                    : min64(clg_tile_rows(contraction, tile_lines), contraction->m);
}

struct shaper {
    struct tensor_shape *shape;
    int element_bytes;
    bool fits;
};

static void set_axis(struct shaper *shaper, int axis, int64_t size, int64_t pitch, int64_t side,
                     int64_t stride)
{
    int64_t bytes = size > 1 ? saturating_mul(pitch, shaper->element_bytes) : 16;
    stride = side > 1 ? stride : 1;
    shaper->fits &= bytes < STRIDE_BYTES_LIMIT && size <= INT32_MAX;
    shaper->shape->size[axis] = (cl_uint)size;
    shaper->shape->box[axis] = (cl_ushort)(side * stride);
    shaper->shape->box_stride[axis] = (cl_ushort)stride;
    if (axis)
        shaper->shape->stride_bytes[axis - 1] = (cl_ulong)bytes;
}

static struct shaper start_shape(struct tensor_shape *shape, clgemm_type type, int64_t length,
                                 int64_t box_length)
{
    struct shaper shaper = {shape, type_bytes(type), true};
    set_axis(&shaper, 0, length, 1, box_length, 1);
    for (int axis = 1; axis <= BATCH_AXIS; axis++)
        set_axis(&shaper, axis, 1, 0, 1, 1);
    return shaper;
}

/* The planes of a split input count as further matrices along the fastest axis. */
static void set_batch_axes(struct shaper *shaper, const struct contraction *contraction,
                           const struct operand *operand, int planes)
{
    for (int axis = 0; axis < contraction->batch_rank; axis++, planes = 1) {
        int64_t size = contraction->batch_rank == 1 ? matrix_count(contraction, operand)
                                                    : contraction->batch_size[axis];
        set_axis(shaper, BATCH_AXIS - axis, (operand->batch_stride[axis] ? size : 1) * planes,
                 planes > 1 ? operand->plane_stride : operand->batch_stride[axis], 1, 1);
    }
}

/* Of a convolution's output, or its gradient, for the first `pixels` of a box. */
static void set_output_axes(struct shaper *shaper, const struct pixel_box *box,
                            const struct window *window, int64_t pitch, int64_t pixels)
{
    for (int axis = 0; axis < window->rank; axis++) {
        int64_t side = min64(pixels, box->side[axis]);
        set_axis(shaper, 1 + axis, window->output[axis], pitch, side, 1);
        pitch *= window->output[axis];
        pixels /= side;
    }
    set_axis(shaper, 1 + window->rank, window->images, pitch, pixels, 1);
}

static void set_input_axes(struct shaper *shaper, const struct pixel_box *box,
                           const struct window *window)
{
    for (int axis = 0; axis < window->rank; axis++)
        set_axis(shaper, 1 + axis, window->input[axis], window->input_pitch[axis], box->side[axis],
                 window->stride[axis]);
    set_axis(shaper, 1 + window->rank, window->images, window->image_pitch, box->images, 1);
}

static bool shape_input(struct box_arguments *box, const struct contraction *contraction,
                        const struct pixel_box *pixels, const struct operand *operand,
                        int tile_lines, int step_bytes)
{
    const struct window *window = &contraction->window;
    bool is_a = operand == &contraction->a;
    int64_t count = is_a ? contraction->m : contraction->n;
    int64_t depth = window->rank ? window->channels : contraction->k;
    int step = step_bytes / type_bytes(operand->type), planes = contraction->planes;
    int lines = (int)clg_box_lines(contraction, operand, tile_lines);
    int row_bytes = step_bytes;
    if (operand->k_major && planes == 1)
        row_bytes = (int)min64(step_bytes, round_up(depth * type_bytes(operand->type), 16));
    box->short_row_bytes |= (cl_uint)(row_bytes % step_bytes);
    if (window->on_b)
        row_bytes = pixel_count(pixels) * type_bytes(operand->type);
    *(is_a ? &box->a_bytes : &box->b_bytes) = (cl_uint)(lines * row_bytes);
    struct shaper shaper =
        start_shape(is_a ? &box->a : &box->b, operand->type,
                    operand->k_major || is_window(contraction, operand) ? depth : count,
                    operand->k_major ? row_bytes / type_bytes(operand->type)
                                     : lines / ceil_div(tile_lines, 64));
    set_batch_axes(&shaper, contraction, operand, planes);
    if (is_window(contraction, operand)) {
        set_input_axes(&shaper, pixels, window);
    } else if (window->on_b) {
        set_output_axes(&shaper, pixels, window, operand->ld, pixel_count(pixels));
    } else if (!operand->k_major) {
        set_axis(&shaper, 1, depth, operand->ld, step, 1);
        if (operand->reversed)
            set_axis(&shaper, 2, forward_taps(&contraction->phases), operand->inc, 1, 1);
    } else {
        set_axis(&shaper, 1, count, operand->ld, lines, 1);
        if (window->rank)
            set_axis(&shaper, 2, tap_count(window), window->tap_pitch, 1, 1);
    }
    return shaper.fits;
}

static bool shape_output(struct box_arguments *box, const struct contraction *contraction,
                         const struct pixel_box *pixels, int columns)
{
    const struct window *window = &contraction->window;
    struct shaper shaper = start_shape(&box->out, contraction->out.type, contraction->n, columns);
    set_batch_axes(&shaper, contraction, &contraction->out, 1);
    if (window->rank && !window->on_b)
        set_output_axes(&shaper, pixels, window, contraction->out.ld, 16);
    else
        set_axis(&shaper, 1, contraction->m, contraction->out.ld, 16, 1);
    return shaper.fits;
}

const char *clg_shape_tensors(struct box_arguments *box, const struct contraction *contraction,
                              const struct pixel_box *pixels, int tile_m, int tile_n,
                              int step_bytes, int slab_columns)
{
    if (contraction->window.rank == 3 && contraction->batch * contraction->planes > 1)
        return "a 3-D convolution leaves no axis for groups or for math=split";
    if (contraction->batch_rank == CLGEMM_MAX_BATCH_RANK)
        return "the copy engine has three axes for a batch";
    box->tile_rows = (cl_int)clg_tile_rows(contraction, tile_m);
    for (int axis = 0; axis < contraction->window.rank; axis++) {
        box->log2_side[axis] = __builtin_ctz((unsigned)pixels->side[axis]);
        box->boxes[axis] =
            clg_divisor(ceil_div(contraction->window.output[axis], pixels->side[axis]));
    }
    bool fits = shape_input(box, contraction, pixels, &contraction->a, tile_m, step_bytes) &&
                shape_input(box, contraction, pixels, &contraction->b, tile_n, step_bytes) &&
                (!slab_columns || shape_output(box, contraction, pixels, slab_columns));
    return fits ? NULL : "a stride is too large for the copy engine";
}
