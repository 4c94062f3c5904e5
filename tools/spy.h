/* Watches what the library asks of the C library and of OpenCL. A program that uses it is linked
 * with $(spy_flags), which reroutes our own calls and none of the driver's. For one thread. */
#ifndef TOOLS_SPY_H
#define TOOLS_SPY_H

#include <stdbool.h>
#include <stdint.h>

extern struct spy {
    bool drops_launches; /* clSetKernelArg and clEnqueueNDRangeKernel return at once */
    int64_t launches;
    int64_t allocations;     /* of host memory and of buffers */
    int64_t events, buffers; /* references taken, less those given back */
} spy;

#endif
