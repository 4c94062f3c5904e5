/* The processes that touch the driver. Whatever it does to one, the tuner lives on. */
#ifndef TUNER_WORKER_H
#define TUNER_WORKER_H

#include "tooling.h"

/* Those from PREPARE on do the earlier ones too, if need be: a worker has no state to restore. */
enum request_kind {
    DESCRIBE,      /* the device */
    MEASURE_PEAKS, /* of the device */
    COMPILE,       /* the launch's kernel into the caches, for another process to load */
    PROBE,         /* whether programs get the choice's family on this driver */
    PROBE_TYPE,    /* one of that family's probes, with the reason for a failure */
    PREPARE,       /* the problem's buffers and reference */
    PLAN,          /* the choice for the problem */
    TIME,          /* so many launches of it */
    VERIFY,        /* its result */
};

/* Its pointers are to constants, which a child process has at the same addresses. */
struct request {
    enum request_kind kind;
    struct problem problem;
    struct choice choice;
    clgemm_type probe_type;
    int launches;
    struct launch launch; /* to compile */
};

struct peaks {
    double f32_gflops, f64_gflops, gigabytes; /* each second; 0 if unknown */
};

struct reply {
    clgemm_status status;
    double microseconds;
    int sets; /* of buffers */
    struct device device;
    struct choice forced;
    struct peaks peaks;
    char message[CLG_MAX_MESSAGE];
};

/* Answers requests until the channel closes. */
void worker_serve(const struct channel *tuner, const char *device_selector);

/* The device's measured GFLOP/s for the problem's arithmetic; 0 for integers and for what tensor
 * cores may compute, which are not measured. */
double peak_for(const struct peaks *peaks, const struct device *device,
                const struct problem *problem);

clgemm_status measure_peaks(struct peaks *peaks, clgemm_context *context, cl_command_queue queue);

#endif
