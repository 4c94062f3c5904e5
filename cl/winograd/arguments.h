#ifndef CLG_WINOGRAD_ARGUMENTS_H
#define CLG_WINOGRAD_ARGUMENTS_H

#ifndef __OPENCL_C_VERSION__
#include "common/shared.h"
#endif

/* The tiles of all images. A transformed tile is a row of each group's channels for each point, and
 * a group's channels are padded to `vectors` whole vectors. */
struct tile_grid {
    struct divisor vectors, groups, across, down;
    cl_int items;
    cl_int width, height; /* of the input, or of the output */
    cl_int pitch;         /* from one transformed tile to the next */
};

struct input_transform {
    cl_long from_offset, to_offset, pixel_pitch;
    struct tile_grid grid;
    cl_int channels, padding_x, padding_y, unused;
};

/* A work-item takes a vector of outputs if it writes panels, and else a vector of channels. */
struct filter_transform {
    cl_long from_offset, to_offset;
    cl_long first_tap, tap_pitch, channel_pitch, output_pitch; /* in the stored filter */
    cl_long to_ld, to_matrix;
    struct divisor inner, outer;
    cl_int items, channels, outputs, groups;
};

#define OWN_ARGUMENTS struct tile_grid grid

#endif
