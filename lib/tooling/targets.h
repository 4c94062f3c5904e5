/* GPUs that need not be there, as their drivers describe them. */
#ifndef CLG_TARGETS_H
#define CLG_TARGETS_H

#include "base/device.h"

/* Makes `device` a typical card of the architecture `name`, such as sm_75, gfx1100 or dg2. */
clgemm_status pose_target(struct device *device, const char *name);

#endif
