/* The commands that look after databases. Only verifying needs a device. */
#ifndef TUNER_MAINTENANCE_H
#define TUNER_MAINTENANCE_H

#include "database_files.h"

void list_databases(const struct database_files *files, bool json);

/* Adds the files to the user's databases for their devices, or refuses them all. */
clgemm_status merge_databases(const struct database_files *files);

/* Removes from the user's files what this release cannot use, and the entries for `unwanted`. */
clgemm_status prune_databases(const struct database_files *files, const struct workload *unwanted);

/* Checks and times the device's entries again, and removes those that are wrong or that the device
 * refuses. Returns the exit status. */
int verify_database(double timeout);

#endif
