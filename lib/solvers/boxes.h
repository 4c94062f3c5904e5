/* A contraction as Hopper's copy engine sees it: three tensors of five axes, moved in boxes.
 *
 *     A, the output   (channel, the pixel's axes..., image, ..., batch)
 *     B               (channel, line, tap, -, batch)
 *
 * A plain matrix has no pixel axes: its rows count as images, and k as the channels of one tap. An
 * input that is not k-major has its first two axes swapped. Planes count as further batches.
 * In a filter gradient both inputs are like a convolution's A, and the output is a plain matrix. */
#ifndef CLG_BOXES_H
#define CLG_BOXES_H

#include "hopper/arguments.h"
#include "solvers/product.h"

enum { BOX_ROW_BYTES = 128, STEP_PIXELS = 64 /* of a filter gradient */ };

/* The lines in a block of an operand that is not k-major. */
static inline int block_lines(int tile_lines)
{
    return tile_lines <= 32 ? tile_lines : 64;
}

/* The output's pixels, or a matrix's rows, cut into `count` equal boxes. Those of a tile have
 * powers of two as sides. A filter gradient's steps have sides that divide the output's, and may
 * not be full. */
struct pixel_box {
    int side[CLGEMM_MAX_RANK], images;
    int64_t count;
};

static inline int pixel_count(const struct pixel_box *box)
{
    return box->side[0] * box->side[1] * box->side[2] * box->images;
}

/* The box of up to so many `pixels` of which the fewest are needed. */
struct pixel_box clg_choose_box(const struct contraction *contraction, int pixels);

/* How many of each 64 columns of a tile are in use. In a filter gradient they come from one box, so
 * they must be of one tap. */
int clg_block_columns(const struct contraction *contraction);

static inline int tile_columns(const struct contraction *contraction, int tile_n)
{
    return tile_n * clg_block_columns(contraction) / 64;
}

/* The rows that each tile of a plain A has. The copy engine takes several times as long for a row
 * that it must fill with zeros, so the tiles are as equal as can be. */
int64_t clg_tile_rows(const struct contraction *contraction, int tile_m);

/* The lines in a box of the operand, for tiles of so many. A lone tile's has only those that exist.
 */
int64_t clg_box_lines(const struct contraction *contraction, const struct operand *operand,
                      int tile_lines);

/* The output is written 16 rows by `slab_columns` at a time, if that is
 * not 0. Returns why the copy engine cannot serve, or NULL. */
const char *clg_shape_tensors(struct box_arguments *box, const struct contraction *contraction,
                              const struct pixel_box *pixels, int tile_m, int tile_n,
                              int step_bytes, int slab_columns);

#endif
