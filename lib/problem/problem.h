/* A problem as the caller describes it: checked, with every default filled in. */
#ifndef CLG_PROBLEM_H
#define CLG_PROBLEM_H

#include "support/error.h"

#include <stdbool.h>

enum operation { OPERATION_MATMUL, OPERATION_CONV };

struct problem {
    enum operation operation;
    union {
        clgemm_matmul matmul;
        clgemm_conv conv;
    };
};

/* Copy and check a caller's descriptor. */
clgemm_status clg_problem_from_matmul(struct problem *problem, const clgemm_matmul *matmul);
clgemm_status clg_problem_from_conv(struct problem *problem, const clgemm_conv *conv);

/* `type` applies if the text names none. */
clgemm_status clg_problem_parse(struct problem *problem, const char *text, clgemm_type type);
void clg_problem_print(const struct problem *problem, char text[CLGEMM_MAX_TEXT]);

/* The bytes from a buffer's first element to its last; INT64_MAX on overflow. */
int64_t clg_problem_bytes(const struct problem *problem, clgemm_buffer buffer);

/* A, B or C as it lies in memory: `lines` of `length` adjacent elements, `ld` apart. */
struct stored_matrix {
    int64_t lines, length, ld, stride;
};
struct stored_matrix clg_matmul_matrix(const clgemm_matmul *matmul, clgemm_buffer buffer);

int64_t clg_conv_output(const clgemm_conv *conv, int axis);

/* Refuses a caller's sized struct that is NULL or has not been through its init function. */
clgemm_status clg_check_sized(const void *theirs, size_t ours_size, const char *name);

/* Checks a caller's sized struct and copies it. Refuses one that sets fields of a later release. */
clgemm_status clg_copy_sized(void *ours, size_t ours_size, const void *theirs, const char *name);

/* The common part of the init functions. */
void clg_init_sized(void *theirs, size_t their_size, const void *defaults, size_t defaults_size);

clgemm_status clg_type_parse(clgemm_type *type, const char *name);
const char *clg_type_name(clgemm_type type);

static inline int type_bytes(clgemm_type type)
{
    return type == CLGEMM_F64 ? 8 : type == CLGEMM_F32 ? 4 : 2;
}

static inline clgemm_type accumulator_type(clgemm_type type)
{
    return type == CLGEMM_F64 ? CLGEMM_F64 : CLGEMM_F32;
}

#endif
