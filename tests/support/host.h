/* A test's surroundings: files, programs and the locale. */
#ifndef TESTS_HOST_H
#define TESTS_HOST_H

#include "tooling.h"

#include <glob.h>
#include <stdbool.h>

void write_text(const char *path, const char *text);

/* The results of these two last until the next call. */
const char *read_text(const char *path);
const glob_t *files_matching(const char *pattern);

/* Turns the library's log on, and sends it to an empty file "log". */
void capture_log(void);

/* Stands in for a full disk. Check writes files too, so lift it with SIZE_MAX before asserting. */
void limit_file_size(size_t bytes);

/* Runs a shell command with its output in the files "out" and "err", and returns its status. */
int run(const char *format, ...) CLG_PRINTF(1);

/* False, with a word on standard output, if the system has no source for the locale. */
bool enter_locale(const char *name, const char *charset);

#endif
