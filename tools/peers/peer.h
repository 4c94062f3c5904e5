/* Another library, timed beside ours. Each is one file and one line in main.c. */
#ifndef PEERS_PEER_H
#define PEERS_PEER_H

#include "tooling.h"

struct peer {
    const char *name;
    /* Prepares the trial's problem, on random data in as many sets of buffers as the trial has,
     * and runs it once. CLGEMM_UNSUPPORTED if the peer has no such operation. */
    clgemm_status (*start)(void **state, const struct trial *trial);
    /* As trial_time(). */
    clgemm_status (*time)(double *microseconds, void *state, int count);
    /* Follows every start that succeeded. */
    void (*stop)(void *state);
    /* Once it has started; or NULL. */
    const char *(*version)(void);
};

#endif
