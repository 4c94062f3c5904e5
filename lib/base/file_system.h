/* What the operating system does with files; os/ has the code. Paths are UTF-8 on Windows too. A
 * function that fails leaves the reason in errno. */
#ifndef CLG_FILE_SYSTEM_H
#define CLG_FILE_SYSTEM_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

enum { CLG_MAX_PATH = 4096 };

/* The characters that divide a path. The first is the one to write. */
extern const char clg_separators[];

/* The bytes at the start of a path that name no folder that could be made, such as "C:\". */
size_t clg_root_length(const char *path);

/* Where the system wants a program's files, or the empty string if the environment does not say.
 * `clg_home_variable` is what would. */
enum user_folder { USER_DATA, USER_CACHE };
void clg_user_folder(char path[CLG_MAX_PATH], enum user_folder which);
extern const char clg_home_variable[];

/* Of the file at the end of any links. */
struct file_facts {
    enum { NO_FILE, REGULAR_FILE, FOLDER, SPECIAL_FILE } kind;
    int64_t bytes, modified; /* the time only orders files */
};
struct file_facts clg_file_facts(const char *path);

static inline bool clg_file_exists(const char *path)
{
    return clg_file_facts(path).kind != NO_FILE;
}

bool clg_may_write(const char *path);

/* The absolute path at the end of any links. The file need not exist, but its folder must. */
bool clg_resolve_path(char real[CLG_MAX_PATH], const char *path);

/* Fails with EEXIST if it is there. */
bool clg_create_folder(const char *path);

/* Visits the names in no particular order. */
bool clg_list_folder(const char *path, void (*visit)(const char *name, void *argument),
                     void *argument);

/* In binary. Child processes do not inherit it. */
FILE *clg_open_to_read(const char *path);

void clg_touch_file(const char *path);
bool clg_remove_file(const char *path);

/* Writes a file beside `real`, to the disk, and renames it to that. */
bool clg_swap_file(const char *real, const void *bytes, size_t size);

/* A file of its own that one process holds at a time, and that is gone when none does. Those who
 * may write `guarded` may take it. */
struct file_lock {
    int descriptor;
    char path[CLG_MAX_PATH];
};
bool clg_take_lock(struct file_lock *lock, const char *guarded);
void clg_unlock_file(struct file_lock *lock);

/* Opens or creates a file that no other process appends to until it is closed. Returns its
 * descriptor, or -1. */
int clg_open_to_append(const char *path);
/* Appends all of the text, or none. */
bool clg_append_to_file(int descriptor, const char *text);
void clg_close_file(int descriptor);

#endif
