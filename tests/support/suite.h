/* What every suite shares: main(), a scratch folder for each test, and the device.
 *
 * Each test runs in a process of its own, so it may change the environment. NVIDIA's OpenCL does
 * not survive fork(), so nothing outside a test may call OpenCL. */
#ifndef TESTS_SUITE_H
#define TESTS_SUITE_H

#include "context.h"
#include "plan/plan.h"

#include <check.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Each suite defines this. */
void add_tests(TCase *tests);

#define add_table_test(tests, test, table) tcase_add_loop_test(tests, test, 0, COUNT_OF(table))

/* Unlike Check's own assertions, which write to a file each time, this is free when it holds. */
#define assert_ok(call)                                                                            \
    do {                                                                                           \
        if ((call) != CLGEMM_SUCCESS)                                                              \
            ck_abort_msg("%s failed: %s", #call, clgemm_error_message());                          \
    } while (0)
#define assert_cl(call) ck_assert_int_eq(call, CL_SUCCESS)

/* A whole number from the environment. */
int64_t setting(const char *name, int64_t otherwise);

/* Prints a line at once, so that it survives a crash. */
void say(const char *format, ...) CLG_PRINTF(1);

/* The device that CLGEMM_DEVICE names, by default the CPU. */
struct session {
    clgemm_context *context;
    cl_command_queue queue; /* in order */
};
struct session session_open(void);
void session_close(struct session *session);
cl_command_queue session_queue(const struct session *session,
                               cl_command_queue_properties properties);

#endif
