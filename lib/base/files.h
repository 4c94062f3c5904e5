/* The user's folders, whole-file reads, atomic writes and locks. */
#ifndef CLG_FILES_H
#define CLG_FILES_H

#include "base/error.h"
#include "base/file_system.h"

/* These give the empty string when the environment names no such folder. */
void clg_database_folder(char path[CLG_MAX_PATH]);
void clg_cache_folder(char path[CLG_MAX_PATH]);

/* Where the last part of the path starts. */
int clg_name_offset(const char *path);

void clg_join_path(char path[CLG_MAX_PATH], const char *folder, const char *name);

/* Makes the folder and its parents. */
clgemm_status clg_make_folder(const char *path);

/* Makes the folder of databases, and fails unless it can be written. */
clgemm_status clg_make_database_folder(char path[CLG_MAX_PATH]);

/* Reads a file of at most `limit` bytes. The caller frees `*bytes`, which ends with an extra NUL.
 */
clgemm_status clg_read_file(const char *path, size_t limit, char **bytes, size_t *size);

/* The absolute path at the end of any links. The file need not exist, but its folder must. */
clgemm_status clg_real_path(char real[CLG_MAX_PATH], const char *path);

/* Readers see the old file or the new one, never a part; a failure leaves the old one. A link is
 * followed, and owner and mode are kept. A new file follows the umask, and if root makes it, it
 * belongs to its folder's owner. */
clgemm_status clg_replace_file(const char *path, const void *bytes, size_t size);

/* Until clg_unlock_file(), keeps other processes from taking the lock of the same file, by whatever
 * link they reach it. */
clgemm_status clg_lock_file(struct file_lock *lock, const char *path);

/* The length of the byte-order mark that Windows editors put before UTF-8 text: 3 or 0. */
size_t clg_bom_length(const char *text);

/* A file that is compiled into the library. Both lists end with a NULL name. */
struct embedded_file {
    const char *name;
    const unsigned char *text;
};
extern const struct embedded_file clg_kernel_sources[], clg_shipped_databases[];

#endif
