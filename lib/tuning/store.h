/* Writes the user's databases. The library only reads them. */
#ifndef CLG_STORE_H
#define CLG_STORE_H

#include "tuning/database.h"

/* Reads the user's file for the device, edits it and replaces it, all under a lock. Whatever `edit`
 * leaves alone stays as it is, known to this release or not. */
typedef clgemm_status store_editor(json_t *root, void *argument);
clgemm_status store_edit(const struct device *device, store_editor *edit, void *argument);

/* For an entry that moves between two files, whose drivers may differ. False without memory. */
bool store_keep_driver(json_t *entry, json_t *from, json_t *to);

/* False, with a message, for an entry that this release cannot use. `entry` points at `problem`. */
bool store_read_entry(struct entry *entry, char problem[CLGEMM_MAX_TEXT], json_t *json);

/* NULL without memory. */
json_t *store_entry_json(const struct entry *entry);

/* Moves the entries that match to a file of the same name with this suffix, which --merge can read.
 * `entry` is NULL for one that this release cannot use. */
#define STORE_REMOVED ".removed"
typedef bool store_filter(const struct entry *entry, const void *argument);
clgemm_status store_remove(size_t *removed, const struct device *device, store_filter *matches,
                           const void *argument);

struct result {
    const struct device *device;
    struct entry entry;
    const struct database *tried; /* its entries for the problem have just lost to this one */
    bool beat_all;                /* else only those of its own solver have */
};

/* The result replaces the entries that it beat, where they would hide it. One that another tuner
 * has stored meanwhile gives way only to a faster result of its solver. Times from other
 * drivers are not compared with it. */
clgemm_status store_result(struct result result);

/* Replaces the file with a JSON object that has "entries". */
clgemm_status store_write(const char *path, json_t *root);

#endif
