#ifndef CLG_INT8_ARGUMENTS_H
#define CLG_INT8_ARGUMENTS_H

/* A block of A, once rounded, is its bytes and then so many more. See struct rounded_block. */
enum { ROUNDED_EXTRA_BYTES = 64 };

struct int8_arguments {
    cl_long worker_bytes; /* of scratch, for a tile's rows of A */
    cl_long decoded_at;   /* in that, for the lines that meet its panels */
    cl_int tile_rows, tile_columns;
};

#define OWN_ARGUMENTS struct int8_arguments shares

#endif
