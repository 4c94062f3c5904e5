#ifndef CLG_RUNTIME_WEIGHTS_H
#define CLG_RUNTIME_WEIGHTS_H

#include "solvers/weights.h"

struct clgemm_weights {
    clgemm_context *context;
    char text[CLG_MAX_WEIGHTS_TEXT];
    struct weights_layout layout;
    cl_mem memory;
};

#endif
