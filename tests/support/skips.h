/* Check knows only passes and failures. These keep a test that checked nothing from counting as a
 * pass. Each prints a line that starts with "Skipped:", which tools/test shows in its summary. */
#ifndef TESTS_SKIPS_H
#define TESTS_SKIPS_H

#include "tooling.h"

/* The running test cannot check its subject here. It then returns. */
void skip_test(const char *reason, ...) CLG_PRINTF(1);

/* A part of a test or a suite is left out, and the rest still checks something. */
void skip_part(const char *reason, ...) CLG_PRINTF(1);

/* ---- For suite.c ----------------------------------------------------------------------------- */

/* A test that asks families for plans and gets none is skipped, for the last reason given. */
void note_plan(void);
void note_refusal(const char *reason, ...) CLG_PRINTF(1);

/* Before the first test, after each that has not failed, and after the last. */
void skips_open(void);
void skips_end_test(void);
int skips_close(void); /* returns the number of skipped tests */

#endif
