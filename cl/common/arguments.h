/* The sizes and strides that every kernel takes by value. The host and the device both compile this
 * file, so 64-bit members come first and no struct needs padding. */
#ifndef CLG_ARGUMENTS_H
#define CLG_ARGUMENTS_H

#ifdef __OPENCL_C_VERSION__
typedef ushort cl_ushort;
typedef int cl_int;
typedef uint cl_uint;
typedef long cl_long;
typedef ulong cl_ulong;
typedef float cl_float;
#else
#include <clgemm.h>
#endif

/* Divides numbers below 2^31 with a multiplication and a shift. */
struct divisor {
    cl_uint value, multiplier, shift;
};

/* `value` is 1 / `divisor`, rounded to nearest. */
struct reciprocal {
    cl_float value, divisor;
};

/* The offset counts bytes. Strides count elements, or bytes for inputs of two different sizes. */
struct placement {
    cl_long offset, ld, inc, batch_stride[4];
};

/* The smaller tensors of a launch. B's scale applies either to its blocks or to the columns. */
enum aux_slot {
    SLOT_BIAS,
    SLOT_A_SCALE,
    SLOT_B_SCALE,
    SLOT_A_ZERO,
    SLOT_B_ZERO,
    SLOT_COUNTS,
    SLOT_T0,
    SLOT_T1,
    SLOT_T2,
    AUX_SLOTS
};

/* The output is cut into tiles, and k into steps. Tiles are numbered down bands of `band` rows. */
struct tiling {
    cl_int tiles, steps, slice_steps, full_bands;
    struct divisor slices, tiles_per_matrix, tiles_per_band, band, last_band;
    cl_int group_band; /* where groups of rows make bands of their own, and `band` is 1 */
};

/* See struct window on the host. */
struct window_arguments {
    cl_long input_pitch[3], image_pitch;
    cl_int channels, input[3], stride[3], dilation[3], padding[3];
    struct divisor output[3], filter[3], tap_pitch;
};

/* See struct phases on the host. A phase has the window's outputs and taps, or one fewer. */
struct phase_arguments {
    cl_int size[3], filter[3], stride[3], dilation[3], padding[3];
    cl_uint fewer_outputs[3], fewer_taps[3]; /* the multipliers of those divisors */
};

/* Repacking places each `width` lines of the source `before` lines into `padded_width` lines. */
struct pack_arguments {
    struct divisor padded_width;
    cl_int width, before, unused;
};

/* A tensor as Hopper's copy engine sees it. Axis 0 is contiguous; one copy moves a box. */
struct tensor_shape {
    cl_ulong stride_bytes[4]; /* of axes 1 to 4 */
    cl_uint size[5];
    cl_ushort box[5], box_stride[5];
};

/* A tile of the hopper family is a box of output pixels with power-of-two sides. */
struct box_arguments {
    cl_ulong serial; /* no two plans of a context share it */
    struct tensor_shape a, b, out;
    struct divisor boxes[3], steps_per_tap;
    cl_int log2_side[3];
    cl_ushort b_passes, output_passes; /* too large to be in the cache when it is next read */
};

/* How the cpu family cuts a matrix into parts and k into blocks, and lays out a worker's scratch.
 */
struct blocking {
    cl_int parts_m, parts_n, part_rows, pieces;
    cl_int depth, pitch; /* the values of k in a block, and the words of a packed line */
    cl_int worker_bytes, staged_at, sums_at; /* after a line of zeros, and the panels */
};

/* The depthwise family cuts each row of the output into strips. */
struct strip_arguments {
    struct divisor in_a_row;
    cl_int count, in_a_tile;
};

/* The patch family cuts each image of the output into rectangles. */
struct patch_arguments {
    struct divisor across, down;
    cl_int count, in_a_tile;
};

/* With the buffers, the portable families' part fits the 1024 bytes that every device takes. */
struct arguments {
    cl_ulong alpha[2], beta[2], scalars[4], low, high; /* the bits of the result's type */
    struct placement a, b, c, out;
    cl_long plane_stride, scratch_offset, aux_offset[AUX_SLOTS];
    struct reciprocal out_factor; /* of out_scale */
    cl_float out_zero, unused;
    cl_int batch, m, n, k, groups;
    cl_int a_axes, b_axes, shared_axes;
    struct divisor batch_size[3], block;
    struct tiling tiling;
    struct window_arguments window;
    struct phase_arguments phases;
    union { /* one for each kind of kernel */
        struct pack_arguments pack;
        struct blocking blocking;
        struct strip_arguments strips;
        struct patch_arguments patches;
    };
#if !defined(__OPENCL_C_VERSION__) || defined(MAP_ENTRIES)
    struct box_arguments box;
#endif
};

#endif
