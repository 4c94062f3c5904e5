/* Measured times of many kernels on many problems, and their file. It holds enough of the device to
 * estimate them again without it. */
#ifndef TUNER_TIMINGS_H
#define TUNER_TIMINGS_H

#include "tooling.h"

struct timing {
    size_t job; /* in the workload; those of one job are adjacent */
    struct choice choice;
    double microseconds;
};

struct timings {
    struct device device;
    struct workload workload;
    struct timing *all;
    size_t count, room;
};

clgemm_status timings_add(struct timings *timings, struct timing timing);

/* Timings of kernels that this release lacks are left out. */
clgemm_status timings_read(struct timings *timings, const char *path);
clgemm_status timings_write(const struct timings *timings, const char *path);

void timings_free(struct timings *timings);

#endif
