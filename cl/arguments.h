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
#else
#include <clgemm.h>
#endif

/* Divides numbers below 2^31 with a multiplication and a shift. */
struct divisor {
    cl_uint value, multiplier, shift;
};

struct placement {
    cl_long offset, ld, batch_stride, plane_stride;
};

/* The output is cut into tiles, and k into steps. Tiles are numbered down bands of `band` rows. */
struct tiling {
    cl_int tiles, steps, slice_steps, full_bands;
    struct divisor slices, tiles_per_matrix, tiles_per_band, band, last_band;
    cl_int unused;
};

/* See struct window on the host. */
struct window_arguments {
    cl_long input_pitch[3], image_pitch;
    cl_int channels, input[3], stride[3], dilation[3], padding[3];
    struct divisor output[3], filter[3], tap_pitch;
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
    struct tensor_shape a, b, out;
    struct divisor boxes[3], steps_per_tap;
    cl_int log2_side[3];
    cl_int output_passes; /* it is too large to be found in the cache by whatever reads it next */
};

/* How the cpu family cuts a matrix into parts and k into blocks, and lays out a worker's scratch.
 */
struct blocking {
    cl_int parts_m, parts_n;
    cl_int depth, pitch; /* the values of k in a block, and the room for them in a packed line */
    cl_int worker_bytes, panels_at, staged_at, sums_at;
};

struct arguments {
    cl_ulong alpha, beta; /* the bits of the accumulator's type */
    cl_ulong serial;      /* no two plans of a context share it */
    struct placement a, b, out;
    cl_long c_offset, bias_offset, bias_batch_stride, scratch_offset;
    cl_int batch, m, n, k;
    struct tiling tiling;
    struct window_arguments window;
    struct pack_arguments pack;
    struct box_arguments box;
    struct blocking blocking;
};

#endif
