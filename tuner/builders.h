/* Compiles ahead of the search, into the caches. Compiling takes most of a search's time, and some
 * drivers run one compiler for each process, so the builders are processes. */
#ifndef TUNER_BUILDERS_H
#define TUNER_BUILDERS_H

#include "process.h"

enum { MOST_BUILDERS = 16, MOST_VARIANTS = 1 << 16 };

/* From worst to best. */
enum readiness { FAILED, NOT_ORDERED, ON_ITS_WAY, READY };

struct builders {
    const struct device *device;
    double timeout; /* the seconds after which a compiler counts as hung */
    double seconds; /* that a variant is expected to take */
    int count;
    struct builder {
        struct process process;
        struct variant_state *task; /* NULL if it is idle */
        double seconds;             /* that it has run */
        bool is_connecting;         /* it will say when it has a context, before its task's reply */
    } all[MOST_BUILDERS];
    struct variant_state {
        uint64_t name;
        enum readiness readiness;
        char *failure;
    } variants[MOST_VARIANTS]; /* a hash table */
    int variant_count;
};

/* Tells variants apart within one process. */
/* Of the choice's longest launch; 0 if it has none. */
uint64_t main_variant_name(const struct query *query, const struct choice *choice);

void builders_start(struct builders *builders, const struct device *device, double timeout);
void builders_stop(struct builders *builders);

int builders_idle(const struct builders *builders);

/* That of the choice's least ready kernel. FAILED comes with a message. */
enum readiness builders_readiness(struct builders *builders, const struct query *query,
                                  const struct choice *choice);

/* Gives idle builders the kernels that nobody has been asked for. */
void builders_order(struct builders *builders, const struct query *query,
                    const struct choice *choice);

/* For timings that they would disturb. On a CPU device that is all of them, so there they run only
 * within builders_work(). */
void builders_pause(struct builders *builders, bool paused);

/* Lets them work until one is done, for at most `seconds`. */
void builders_work(struct builders *builders, double seconds);

/* Lets them work until all have their contexts, or until `end`. A GPU stalls while one is made. */
void builders_await_contexts(struct builders *builders, double end);

#endif
