/* One launch's data, on the host and on the device, and the check of its result.
 *
 * Inputs fill their buffers to the last byte, and have NaN wherever the problem has no element. The
 * output has canaries there. */
#ifndef TESTS_EXERCISE_H
#define TESTS_EXERCISE_H

#include "support/suite.h"
#include "tooling.h"

enum { ROLE_COUNT = CLG_BUFFERS };

/* The expressions that an exercise can judge. */
#define TEST_EXPRESSION "x * s0 + t0 - t1 * s1 + t2 + (row + 2 * column + 3 * batch) % 5"
#define TEST_A_EXPRESSION "x * s2 + 1"
#define TEST_B_EXPRESSION "x > 0 ? x : s3"

struct recipe {
    double alpha, beta, alpha_imag, beta_imag;
    bool separate_c;            /* always if it differs from the output; in trmm and trsm, of B */
    bool reals;                 /* else small integers, which must come out exact */
    size_t offsets[ROLE_COUNT]; /* by clgemm_buffer */
    size_t tail;                /* canaries after the output */
    uint64_t seed;
};

struct exercise {
    struct problem problem;
    struct recipe recipe;
    clgemm_operands operands;
    struct array {
        clgemm_type type;    /* a real one */
        int64_t count;       /* after the offset */
        size_t start, bytes; /* of the first element; of the whole buffer */
        double *values;
        unsigned char *stored;
        cl_mem memory;
    } arrays[ROLE_COUNT];
    unsigned char *result;
    clgemm_weights *weights;
};

void exercise_init(struct exercise *exercise, const struct session *session,
                   const struct problem *problem, struct recipe recipe);
void exercise_free(struct exercise *exercise);

/* On the shared session, for the plan's problem. */
struct exercise exercise_for(const clgemm_plan *plan, struct recipe recipe);

/* Rounds the array's `values`, which the test has changed, and sends them to the device. */
void exercise_upload(struct exercise *exercise, cl_command_queue queue, clgemm_buffer role);

struct reference exercise_reference(const struct exercise *exercise);

/* Reads the output into `result`, unchecked. */
clgemm_status exercise_read(struct exercise *exercise, cl_command_queue queue);

/* Puts the output back as it was before any launch. */
clgemm_status exercise_reset(struct exercise *exercise, cl_command_queue queue);

/* Reads the output into `result`. A wrong one is CLGEMM_INVALID, with a message that says where. */
clgemm_status exercise_check(struct exercise *exercise, cl_command_queue queue);

/* Prepares the weights, and then spoils and releases the buffers that they came from. */
clgemm_status exercise_prepare(struct exercise *exercise, clgemm_plan *plan,
                               cl_command_queue queue);

/* Launches and checks, then launches again and expects the same bits. It first prepares the weights
 * if the problem needs them and the operands have none. */
clgemm_status exercise_run(struct exercise *exercise, clgemm_plan *plan, cl_command_queue queue);

/* Asserts that a new exercise runs right on the shared session. */
void check_launch(clgemm_plan *plan, struct recipe recipe);

#endif
