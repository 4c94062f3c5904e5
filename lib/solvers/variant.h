/* A kernel as the compiler gets it: sources and build options. */
#ifndef CLG_VARIANT_H
#define CLG_VARIANT_H

#include "base/device.h"
#include "problem/problem.h"

enum { CLG_MAX_SOURCES = 48, CLG_MAX_OPTIONS = 2048 };

struct variant {
    const char *sources[CLG_MAX_SOURCES]; /* their text */
    cl_uint source_count;
    char expressions[EXPRESSIONS * (CLGEMM_MAX_EXPRESSION + 128)]; /* the last source */
    char options[CLG_MAX_OPTIONS];
    /* Unless it is NULL, the driver's binary is text that this turns into the text to build. The
     * caller frees `*rewritten`. */
    clgemm_status (*rewrite)(char **rewritten, const char *binary);
};

/* `name` is a file of cl/. One that it has already stays where it is. */
void clg_variant_add_source(struct variant *variant, const char *name);

/* Adds -DNAME=value, with the name in capitals. */
void clg_variant_define(struct variant *variant, const char *name, const char *value);

/* Ends the program with a function that returns the user's text, or x if that is NULL. `head` is a
 * macro for the function's head. */
void clg_variant_add_expression(struct variant *variant, const char *head, const char *name,
                                const char *text);

/* What a compiler's log says of that text, from the number of the column on; or NULL. */
const char *clg_complaint_about(const char *name, const char *text, const char *log);

bool clg_variant_equal(const struct variant *a, const struct variant *b);

/* Names a variant's binary for one device and driver. */
uint64_t clg_variant_key(const struct variant *variant, const struct device *device);

#endif
