/* A step as the compiler gets it: sources and build options. */
#ifndef CLG_VARIANT_H
#define CLG_VARIANT_H

#include "solvers/arguments_of.h"

enum { CLG_MAX_OPTIONS = 2048, CLG_SHARED_SOURCES = 8 };

struct variant {
    const char *sources[CLG_SHARED_SOURCES + CLG_MAX_SOURCES]; /* their text */
    cl_uint source_count;
    char expressions[EXPRESSIONS * (CLGEMM_MAX_EXPRESSION + 128)]; /* the last source */
    char options[CLG_MAX_OPTIONS];
    bool sm_90a;
};

/* `name` is a file of cl/. */
void clg_add_source(struct variant *variant, const char *name);

void clg_variant_of(struct variant *variant, const struct step *step);

/* What a compiler's log says of the expression, from the number of the column on; or NULL. */
const char *clg_complaint_about(struct expression expression, const char *log);

/* Names a variant's binary for one device and driver. */
uint64_t clg_variant_key(const struct variant *variant, const struct device *device);

#endif
