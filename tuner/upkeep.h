/* The commands that look after databases. Only verifying needs a device. */
#ifndef TUNER_UPKEEP_H
#define TUNER_UPKEEP_H

#include "tooling.h"

/* With no `files`, those of the user's folder. */
clgemm_status list_databases(char *const *files, int count, bool json);

/* Adds the files, or the files of folders, to the user's databases for their devices. */
clgemm_status merge_databases(char *const *files, int count);

/* Removes from the user's databases what this release cannot use, and the entries for `unwanted`.
 */
clgemm_status prune_databases(const struct workload *unwanted);

/* Checks and times the device's entries again, and removes those that fail. Returns the exit
 * status. */
int verify_database(double timeout);

#endif
