/* What a program and its worker say to each other, in packets on the worker's standard input. */
#ifndef BLAS_WORKER_H
#define BLAS_WORKER_H

#include "call.h"

#define WORKER_NAME "clgemm-blas-worker"

enum verdict {
    PENDING,
    READY,    /* a process that shares the worker's caches runs it without compiling */
    REFUSED,  /* the device cannot run this shape */
    UNSHARED, /* nothing that the worker compiles can reach the program */
};

/* A request is a struct shape. Each has one of these, in the same order. */
struct reply {
    struct shape shape;
    enum verdict verdict;
    char reason[256];
};

/* ---- rehearsal.c, in the worker -------------------------------------------------------------- */

enum compiling { COMPILED_NOTHING, COMPILED_AT_LAUNCH, COMPILED_SOURCE };

/* Has the driver do all that it would do for the program, but for the arithmetic. Returns NULL, or
 * why it failed. */
const char *rehearse(enum compiling *compiling, const struct device *device,
                     const struct shape *shape);

#endif
