/* A context's compiled programs. Each variant is built once, whichever thread asks. */
#ifndef CLG_PROGRAM_H
#define CLG_PROGRAM_H

#include "solvers/variant.h"

/* Makes a kernel of the variant, for the caller to release. A program that had to be compiled goes
 * into the binary cache if `persist` is set. */
clgemm_status clg_kernel_create(cl_kernel *kernel, clgemm_context *context,
                                const struct variant *variant, bool persist);

/* Puts the variant into the binary cache, ready to load quickly, and keeps nothing. */
clgemm_status clg_precompile(const clgemm_context *context, const struct variant *variant);

struct program;
void clg_programs_free(struct program *list);

#endif
