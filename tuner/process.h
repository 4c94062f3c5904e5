/* A worker as the tuner sees it. The tuner itself never calls OpenCL, so it can fork at any time.
 */
#ifndef TUNER_PROCESS_H
#define TUNER_PROCESS_H

#include "worker.h"

struct process {
    struct child_process child; /* none until it is first needed, and after it has been lost */
    bool has_faulted;           /* during its last request */
};

/* From now on, Ctrl-C and SIGTERM cut every wait short. Any `tick` runs a few times a second. */
void processes_begin(const char *device_selector, void (*tick)(void));

/* The signal that asked the tuner to stop, or 0. */
int interruption(void);

/* A failure shows in the reply. */
void process_send(struct process *process, const struct request *request);

/* Waits for up to `seconds`, and returns the index of a process that has answered or died, or -1.
 */
int process_await(struct process *const *processes, int count, double seconds);

/* After process_await(). A process that died or lost its context is CLGEMM_DRIVER_ERROR, and is
 * replaced at the next request. */
clgemm_status process_receive(struct process *process, struct reply *reply);

/* All three. A process that takes more than `seconds` counts as lost. */
clgemm_status process_ask(struct process *process, const struct request *request,
                          struct reply *reply, double seconds);

void process_pause(struct process *process, bool paused);
void process_kill(struct process *process);

/* Kills it without waiting. A GPU's driver takes up to a second to end a dozen contexts. */
void process_dismiss(struct process *process);

#endif
