/* Finds functions in the other libraries of the process, for a library that stands in front of
 * them.
 */
#ifndef BLAS_LIBRARIES_H
#define BLAS_LIBRARIES_H

#include <limits.h>
#include <stdint.h>

struct library {
    uintptr_t start, end;
    char path[PATH_MAX];
};

/* For an address in generated code, it has no path and holds just that address. */
struct library library_at(uintptr_t address);

/* From any library but this one; or NULL. The library then stays loaded. */
void *find_elsewhere(const char *symbol);

/* The same, first as the dynamic linker would for `caller`. */
void *find_for(const struct library *caller, const char *symbol);

#endif
