/* What the winograd solver adds to prepared weights. */
#ifndef CLG_WINOGRAD_H
#define CLG_WINOGRAD_H

#include "solvers/weights.h"

/* Transforms the filter for the largest tile, which serves the smaller ones too. The result follows
 * the filter itself, which `layout` has, so that every other solver can still read that. */
const char *clg_prepare_winograd(struct schedule *schedule, struct weights_layout *layout,
                                 const struct problem *problem);

#endif
