/* Running the tools, which must be on the PATH, as a user does. */
#ifndef TESTS_COMMANDS_H
#define TESTS_COMMANDS_H

#include "support/suite.h"

#define MATMUL "matmul m=130 n=293 k=237"
#define TINY "matmul m=1 n=1 k=1"
#define TUNE_TINY "clgemm-tune --budget 0.01 '" TINY "'"

/* Before a command; see layer.c. */
#define WITH_LAYER "LD_PRELOAD=\"$CLGEMM_TEST_LAYER\" "

#define assert_exits(status, ...)                                                                  \
    do {                                                                                           \
        int found = run(__VA_ARGS__);                                                              \
        ck_assert_msg(found == (status), "exit status %d: %.1500s", found, read_text("err"));      \
    } while (0)

/* One variant, for the tests whose subject is not the search. */
static inline void fix_the_kernel(void)
{
    setenv("CLGEMM_KERNEL", PLAIN_KERNEL, 1);
}

static inline const char *database_path(void)
{
    const glob_t *files = files_matching("db/*.json");
    ck_assert_uint_eq(files->gl_pathc, 1);
    return files->gl_pathv[0];
}

static inline int count_of(const char *part, const char *text)
{
    int count = 0;
    for (; (text = strstr(text, part)); text++)
        count++;
    return count;
}

#endif
