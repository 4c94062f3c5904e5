/* Reads a device's tuning database. docs/database.md describes the file. */
#ifndef CLG_DATABASE_H
#define CLG_DATABASE_H

#include "base/files.h"
#include "solvers/choice.h"
#include "tuning/traits.h"

#include <jansson.h>
#include <string.h>

enum { CLG_DATABASE_FORMAT = 1, CLG_MAX_DATABASE_BYTES = 64 << 20 };

static inline uint32_t clg_text_hash(const char *text)
{
    return (uint32_t)hash_bytes(HASH_START, text, strlen(text));
}

struct entry {
    char *problem; /* as clg_problem_print() writes it */
    struct choice choice;
    double microseconds;
    double seconds; /* that its search had; 0 if the file does not say */
    uint32_t driver_hash;
};

static inline bool is_of_other_driver(const struct entry *entry, const struct device *device)
{
    return entry->driver_hash != clg_text_hash(device->driver);
}

/* What a lookup scans. */
struct entry_key {
    uint32_t hash; /* of the problem */
    struct traits traits;
};

struct database {
    struct entry *entries;
    struct entry_key *keys;
    size_t count;
    size_t outdated, unusable; /* entries that were skipped: for another revision, and the rest */
    struct fitted_costs costs;
};

/* The user's file for the device, or the empty string if the environment names no folder. */
void clg_database_path(char path[CLG_MAX_PATH], const struct device *device);

/* Replaces what `database` holds. A missing file is an empty database. Entries that this release
 * cannot use are logged and skipped. */
clgemm_status clg_database_load_all(struct database *database, const struct device *device);

/* The same, but each problem keeps the entries of one driver, so that their times can be compared:
 * the device's if it has any, else that of its last entry. */
clgemm_status clg_database_load(struct database *database, const struct device *device);

/* Adds the file's entries to `own` if it is for this very device, or to `related` if it is for
 * another of its architecture. `*fits` says whether it was either. */
clgemm_status clg_database_add(struct database *own, struct database *related, bool *fits,
                               const struct device *device, json_t *root, const char *name);

clgemm_status clg_database_load_shipped(struct database *own, struct database *related,
                                        const struct device *device);

/* Makes room for `more` entries. */
clgemm_status clg_database_reserve(struct database *database, size_t more);

void clg_database_free(struct database *database);

/* ---- The JSON, for the tools that edit it ---------------------------------------------------- */

/* `name` is for messages. The caller releases `*root`. */
clgemm_status clg_database_parse(json_t **root, const char *name, const char *text, size_t size);

/* Leaves `*root` NULL if there is no file. */
clgemm_status clg_database_read(json_t **root, const char *path);

/* Fills in the entry's choice and times. CLGEMM_UNSUPPORTED if it is for another revision. */
clgemm_status clg_entry_read(struct entry *entry, struct problem *problem, json_t *json);

/* The driver that an entry was measured on; empty if the file does not say. */
const char *clg_entry_driver(json_t *entry, json_t *root);

/* The file's "device"; NULL without memory. */
json_t *clg_device_identity(const struct device *device);

#endif
