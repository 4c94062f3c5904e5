/* CPU devices: work-groups of one, wide vectors, packed panels and cache blocking. */
#include "families/family.h"

const struct family clg_cpu_family = {.name = "cpu", .revision = 1};
