/* A step as the compiler and the device get it: sources, build options and arguments. */
#ifndef CLG_VARIANT_H
#define CLG_VARIANT_H

#include "plan/schedule.h"

enum { CLG_MAX_OPTIONS = 1024 };

struct variant {
    const char *sources[CLG_MAX_SOURCES + 3]; /* their text */
    cl_uint source_count;
    char options[CLG_MAX_OPTIONS];
    bool sm_90a;
};

void clg_variant_of(struct variant *variant, const struct step *step);

/* Names a variant's binary for one device and driver. */
uint64_t clg_variant_key(const struct variant *variant, const struct device *device);

/* All that is known before a launch. Offsets are those within the workspace, else 0. */
struct arguments clg_arguments_of(const struct step *step);

#endif
