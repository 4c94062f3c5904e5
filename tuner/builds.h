/* Compiles ahead of the search, into the binary cache. Compiling takes most of a search's time, and
 * NVIDIA's driver runs one compiler for each process, so the builders are processes. */
#ifndef TUNER_BUILDS_H
#define TUNER_BUILDS_H

#include "choice/choice.h"
#include "harness/command.h"

/* Call it before command_open(): a driver that has started does not survive a fork. */
void builders_start(const struct command *command);
void builders_stop(void);

/* Asks for the choice's kernels that are not in the cache. Returns whether a builder is still idle.
 */
bool builders_order(const struct device *device, const struct contraction *contraction,
                    const struct choice *choice);

/* What the builders fail to deliver is compiled by the plan that needs it. */
void builders_await(void);

#endif
