/* The databases that a command names. Each is read once, since it may be a pipe, and all are read
 * before any is acted on. */
#ifndef TUNER_DATABASE_FILES_H
#define TUNER_DATABASE_FILES_H

#include "tooling.h"

struct database_file {
    char *path;
    json_t *root;
    const char *name;     /* of its device, in full */
    struct device device; /* as much as names the user's file for it */
};

struct database_files {
    struct database_file *all;
    size_t count;
};

/* Reads files, and the files of folders; with no `paths`, those of the user's folder. On failure
 * too, the caller calls database_files_free(). */
clgemm_status database_files_read(struct database_files *files, char *const *paths, int count);
void database_files_free(struct database_files *files);

#endif
