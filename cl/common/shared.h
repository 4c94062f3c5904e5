/* What the host and all kernels share. Both compile this file, so 64-bit members come first and no
 * struct needs padding. A solver's own arguments are in its folder's arguments.h. */
#ifndef CLG_SHARED_H
#define CLG_SHARED_H

#ifdef __OPENCL_C_VERSION__ /* the build puts clgemm.h's spreads and activations before this */
typedef uchar cl_uchar;
typedef ushort cl_ushort;
typedef int cl_int;
typedef uint cl_uint;
typedef long cl_long;
typedef ulong cl_ulong;
typedef float cl_float;
#else
#include <clgemm.h>
#endif

/* A clgemm_spread: one value for each group's B. */
#define PER_MATRIX ((clgemm_spread)(CLGEMM_PER_BLOCK + 1))

/* How an operand's elements are stored, as a kernel's A_PACKED and B_PACKED say. */
#define BIT_FIELDS 1
#define GGUF_BLOCKS 2

/* How a strided operand holds complex numbers: k counts their parts, and in blocks lines do too. */
enum complex_form { REAL, PAIRS, BLOCKS_OF_FOUR };

/* What the user's expression calls the output's axes. */
enum coordinates { ROW_AND_COLUMN, COLUMN_AND_ROW, PIXEL_AND_CHANNEL };

/* The lines in a panel of prepared weights. They are adjacent, with k as the slow axis. */
#define PANEL_LINES(element_bytes) ((element_bytes) > 4 ? 8 : 16)

/* The smaller tensors of a product. B's scale applies either to its blocks or to the columns. */
#define EACH_AUX_SLOT(apply)                                                                       \
    apply(BIAS) apply(A_SCALE) apply(B_SCALE) apply(A_ZERO) apply(B_ZERO) apply(COUNTS) apply(T0)  \
        apply(T1) apply(T2)
#define SLOT_OF(name) SLOT_##name,
enum aux_slot { EACH_AUX_SLOT(SLOT_OF) AUX_SLOTS };

/* `value` is 1 / `divisor`, rounded to nearest. */
struct reciprocal {
    cl_float value, divisor;
};

/* The caller's numbers for one launch. */
struct scalars {
    cl_ulong alpha[2], beta[2], given[4], low, high; /* the bits of the result's type */
    struct reciprocal out_factor;                    /* of out_scale */
    cl_float out_zero, unused;
};

/* Divides numbers below 2^31 with a multiplication and a shift. */
struct divisor {
    cl_uint value, multiplier, shift;
};

/* The output is cut into tiles, and k into steps. Tiles are numbered down bands of `band` rows. */
struct tiling {
    cl_int tiles, steps, slice_steps, full_bands;
    struct divisor slices, tiles_per_matrix, tiles_per_band, band, last_band;
    cl_int group_band; /* where groups of rows make bands of their own, and `band` is 1 */
};

/* The tiles after the first `whole_tiles` are split into slices, which the launch adds itself. The
 * first `longer_slices` have the tiling's slice_steps, and the others one fewer. */
struct join_arguments {
    struct divisor slices;
    cl_int whole_tiles, longer_slices;
    cl_int patience; /* how often a slice looks for the others before it gives up */
};

/* The persistent buffer starts with a counter for each such tile. */
enum { JOIN_COUNTERS = 2048, JOIN_COUNTER_BYTES = 32 };

/* The part of a matrix that counts. In LOWER, a column (or k) is at most the row (or line). */
enum triangle { WHOLE_MATRIX, LOWER, UPPER };

/* What a stored triangle stands for, as flags. Unless it is SYMMETRIC, the other one is zeros. */
enum structure { SYMMETRIC = 1, HERMITIAN = 2, UNIT_DIAGONAL = 4, CONJUGATED = 8 };

/* Only one triangle of the output is read and written, or an input is zero outside one. */
struct triangles {
    cl_int out, a, b;
    cl_int pairs;         /* 1 if columns and k count the two parts of complex numbers, else 0 */
    cl_int real_diagonal; /* the output is Hermitian */
    cl_int stored, structure; /* of the input that is `structured` */
};

/* All zeros for a kernel that leaves out no tile. */
struct tile_size {
    cl_int rows, columns, depth;
};

struct triangle_arguments {
    struct triangles of;
    struct tile_size tile;
};

/* The first tile in a row of them that meets the output's triangle, and the one after the last. */
#define FIRST_TILE(triangles, size, row)                                                           \
    ((triangles).out == UPPER ? ((row) * (size).rows << (triangles).pairs) / (size).columns : 0)
#define END_TILE(triangles, size, row, tiles_n)                                                    \
    ((triangles).out == UPPER                                                                      \
         ? (tiles_n)                                                                               \
         : ((((row) + 1) * (size).rows << (triangles).pairs) - 1) / (size).columns + 1)

/* The offset counts bytes. Strides count elements, or bytes for inputs of two different sizes. */
struct placement {
    cl_long offset, ld, inc, batch_stride[4];
};

/* See struct window on the host. */
struct window_arguments {
    cl_long input_pitch[3], image_pitch;
    cl_int channels, input[3], stride[3], dilation[3], padding[3];
    struct divisor output[3], filter[3], tap_pitch;
};

/* One axis of the forward convolution, for a backward pass. The taps that meet one phase of the
 * stride are `tap_step` apart. */
struct forward_axis {
    cl_int size, filter, stride, dilation, padding, tap_step;
};

/* See struct phases on the host. A phase has the window's outputs and taps, or one fewer. */
struct phase_arguments {
    struct forward_axis axes[3];
    cl_uint fewer_outputs[3], fewer_taps[3]; /* the multipliers of those divisors */
};

#endif
