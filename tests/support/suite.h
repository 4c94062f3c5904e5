/* What every suite shares: main(), a scratch folder for each test, and the device.
 *
 * Each test runs in a process of its own, so it may change the environment, unless its suite calls
 * run_in_one_process(). NVIDIA's OpenCL does not survive fork(), so nothing outside a test may call
 * OpenCL. */
#ifndef TESTS_SUITE_H
#define TESTS_SUITE_H

#include "support/host.h"
#include "support/skips.h"
#include "tooling.h"

#include <check.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Each suite defines this. */
void add_tests(TCase *tests);

/* For add_tests(). Starting a driver and compiling cost far more than most tests do. */
void run_in_one_process(void);

#define add_table_test(tests, test, table) tcase_add_loop_test(tests, test, 0, COUNT_OF(table))

/* Runs the test for each of clg_solvers, with its index in `_i`, or for CLGEMM_KERNEL's alone.
 * It leaves out `transpose`, which has no parameters and solves no problem that has a descriptor.
 */
#define add_solver_test(tests, test)                                                               \
    for (int solver = 0; clg_solvers[solver]; solver++)                                            \
    tcase_add_loop_test(tests, test, solver, solver + is_under_test(clg_solvers[solver]))
bool is_under_test(const struct solver *solver);

/* Unlike Check's own assertions, which write to a file each time, this is free when it holds. */
#define assert_ok(call)                                                                            \
    do {                                                                                           \
        if ((call) != CLGEMM_SUCCESS)                                                              \
            ck_abort_msg("%s failed: %s", #call, clgemm_error_message());                          \
    } while (0)
#define assert_cl(call) ck_assert_int_eq(call, CL_SUCCESS)
#define assert_contains(text, part)                                                                \
    ck_assert_msg(strstr(text, part), "\"%s\" is not in \"%.1500s\"", part, text)
#define assert_fails(call, status, cause)                                                          \
    do {                                                                                           \
        ck_assert_int_eq(call, status);                                                            \
        assert_contains(clgemm_error_message(), cause);                                            \
    } while (0)

/* A text that must be refused, and a part of the message. */
struct refused_text {
    const char *text;
    clgemm_status status;
    const char *cause;
};

/* A whole number from the environment. */
int64_t setting(const char *name, int64_t otherwise);

/* Prints a line at once, so that it survives a crash. */
void say(const char *format, ...) CLG_PRINTF(1);

/* The kernel that is quickest to compile, for tests whose subject is something else. */
#define PLAIN_KERNEL "direct rows=1 columns=1 group=1 split_k=1"

/* Nearly as quick to compile, and it serves complex types too. */
#define QUICK_KERNEL "direct rows=1 columns=2 group=1 split_k=1"

struct problem problem_of(const char *text);

/* The device that CLGEMM_DEVICE names, by default the CPU. */
struct session {
    clgemm_context *context;
    cl_command_queue queue; /* in order */
};
struct session session_open(void);
void session_close(struct session *session);

/* In order all the same if the device has no other kind. */
cl_command_queue session_queue(const struct session *session, bool out_of_order);

/* One session for all the tests of a process, with the kernels that they have compiled. */
const struct session *shared_session(void);

/* Of the shared session. The first is the plan that a user gets; the second is of that plan's
 * family, with parameters such as "split_k=2". */
clgemm_plan *plan_of(const char *problem);
clgemm_plan *plan_with_parameters(const char *problem, const char *parameters);

/* As plan_of(), but the test fails if the library fell back: from a forced family that must serve
 * the problem, or from a kernel that did not build. */
clgemm_plan *plan_without_fallback(const char *problem);

cl_mem buffer_of(size_t bytes, const void *content); /* NULL content: zeros */
cl_command_queue extra_queue(bool out_of_order);

/* Runs `work` on each of `count` items of `size` bytes, all at once. It must not assert. */
void run_threads(void *(*work)(void *item), void *items, size_t count, size_t size);

/* The best plan that matches a filter such as "tiled split_k=2". If there is none, the test fails
 * where the family must serve the problem (see promises.h), and otherwise gets NULL. A test that
 * gets nothing but NULL counts as skipped. */
clgemm_plan *session_plan(const struct session *session, const char *filter, const char *problem);

const struct solver *solver_named(const char *name);

/* `direct` behind the repacking steps, which otherwise only GPU families ask for. */
struct solver packing_solver(void);

#endif
