/* A device's tuning database. docs/tuning.md describes the file. */
#ifndef CLG_DATABASE_H
#define CLG_DATABASE_H

#include "choice/choice.h"
#include "support/files.h"

struct entry {
    char *problem; /* as clg_problem_print() writes it */
    struct contraction contraction;
    struct choice choice;
    double microseconds;
};

struct database {
    struct entry *entries;
    size_t count;
};

/* The user's file for the device, or the empty string if the environment names no folder. */
void clg_database_path(char path[CLG_MAX_PATH], const struct device *device);

/* A missing file is an empty database. Entries that this release cannot use are logged and skipped.
 */
clgemm_status clg_database_load(struct database *database, const struct device *device);

/* Loads what ships for this very device, and for others of its architecture. */
clgemm_status clg_database_load_shipped(struct database *own, struct database *related,
                                        const struct device *device);

void clg_database_free(struct database *database);

/* Puts a result into the user's file, under a lock, and keeps every other entry as it is. It
 * replaces the problem's entry of the same family. If it `beat_all` families, it also replaces
 * those that claim to be faster. */
clgemm_status clg_database_store(const struct device *device, const char *problem,
                                 const struct choice *choice, double microseconds, bool beat_all);

#endif
