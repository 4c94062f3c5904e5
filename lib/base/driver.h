/* The OpenCL calls that start a driver or its compiler. They leave the program its signals. */
#ifndef CLG_DRIVER_H
#define CLG_DRIVER_H

#include "base/error.h"

/* The devices of all platforms, up to `room` of them. There is at least one. */
clgemm_status clg_driver_devices(cl_device_id *ids, int room, int *count);

clgemm_status clg_driver_context(cl_context *out, cl_device_id device);

/* clBuildProgram() for one device. */
cl_int clg_driver_build(cl_program program, cl_device_id device, const char *options);

#endif
