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

/* Cuts the output's pixels, or a matrix's rows, into boxes, as few as can be, and returns how many.
 */
int64_t clg_choose_boxes(struct box_arguments *box, const struct contraction *contraction,
                         int pixels);

/* The rows that each tile of a plain A has. The copy engine takes several times as long for a row
 * that it must fill with zeros, so the tiles are as equal as can be. */
int64_t clg_tile_rows(const struct contraction *contraction, int tile_m);

/* The lines in a box of the operand, for tiles of so many. A lone tile's has only those that exist.
 */
int64_t clg_box_lines(const struct contraction *contraction, const struct operand *operand,
                      int tile_lines);

/* After clg_choose_boxes(). The output is written 16 rows by `slab_columns` at a time, if that is
 * not 0. Returns why the copy engine cannot serve, or NULL. */
const char *clg_shape_tensors(struct box_arguments *box, const struct contraction *contraction,
                              int tile_m, int tile_n, int step_bytes, int slab_columns);

#endif
