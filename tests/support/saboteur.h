/* Fails one call to OpenCL or to the allocator, and counts what is held. For one thread, in a
 * program whose allocator the linker wraps. */
#ifndef TESTS_SABOTEUR_H
#define TESTS_SABOTEUR_H

#include <stdbool.h>

extern struct saboteur {
    bool is_watching;
    int countdown;       /* the call that takes it to 0 fails */
    const char *victim;  /* that call's name */
    int objects, blocks; /* references to OpenCL objects, and allocations */
} saboteur;

#endif
