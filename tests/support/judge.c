/* Compares an exercise's output with the reference. */
#include "support/exercise.h"

#include "tooling.h"

#include <inttypes.h>
#include <math.h>

enum { CHECKED_TERMS = 10000000, FEWEST_CHECKED = 8192 };

static double of_result(double x, struct place at, const double *t, const double *s)
{
    return x * s[0] + t[0] - t[1] * s[1] + t[2] +
           (double)((at.row + 2 * at.column + 3 * at.batch) % 5);
}

static double of_a(double x, const double *s)
{
    return x * s[2] + 1;
}

static double of_b(double x, const double *s)
{
    return x > 0 ? x : s[3];
}

struct reference exercise_reference(const struct exercise *exercise)
{
    struct reference reference = {.problem = &exercise->problem,
                                  .operands = &exercise->operands,
                                  .expressions = {of_result, of_a, of_b},
                                  .small = !exercise->recipe.reals,
                                  .found =
                                      exercise->result + exercise->arrays[CLGEMM_BUFFER_OUT].start};
    for (int role = 0; role < ROLE_COUNT; role++)
        reference.tensors[role] = (struct tensor){exercise->arrays[role].values, INT64_MAX};
    if (!exercise->recipe.separate_c)
        reference.tensors[clg_overwritten_input(&exercise->problem)] =
            reference.tensors[CLGEMM_BUFFER_OUT];
    return reference;
}

static bool is_right(const struct exercise *exercise, const struct reference *reference,
                     int64_t index, int64_t at, struct range *range)
{
    const struct array *out = &exercise->arrays[CLGEMM_BUFFER_OUT];
    struct product product = reference_product(reference, index);
    size_t size = (size_t)type_bytes(out->type), start = out->start + (size_t)at * size;
    *range = (struct range){out->values[at], out->values[at]};
    if (!product.exists)
        return memcmp(exercise->result + start, out->stored + start, size) == 0;
    *range = reference_output(reference, product, index);
    return is_within(*range, element_get(exercise->result + start, out->type, 0));
}

/* Every output must be a number. All of a small problem's are compared, and a sample of a large
 * one's. */
static clgemm_status check_values(const struct exercise *exercise)
{
    const struct array *out = &exercise->arrays[CLGEMM_BUFFER_OUT];
    const struct reference reference = exercise_reference(exercise);
    struct contraction contraction;
    clg_lower(&contraction, &exercise->problem);
    struct output_shape shape = reference_shape(&exercise->problem);
    int64_t outputs = shape.lines * shape.length, wrong = 0, checked = 0, last = 0;
    int64_t wanted = max64(CHECKED_TERMS / (contraction.k + 16), FEWEST_CHECKED);
    uint64_t random = exercise->recipe.seed, one_in = (uint64_t)ceil_div(outputs, wanted);
    for (int64_t i = 0; i < outputs; i++) {
        int64_t at = reference_offset(&exercise->problem, CLGEMM_BUFFER_OUT, i);
        double found = element_get(exercise->result + out->start, out->type, at);
        struct range range;
        if (!isnan(found) && next_random(&random) % one_in)
            continue;
        checked++;
        if (is_right(exercise, &reference, i, at, &range))
            continue;
        last = i;
        if (!wrong++)
            clg_set_message("element %" PRId64 " of line %" PRId64
                            " is %.17g and should be %.17g to %.17g",
                            i % shape.length, i / shape.length, found, range.low, range.high);
    }
    if (!wrong)
        return CLGEMM_SUCCESS;
    return clg_fail(CLGEMM_INVALID,
                    "%s; %" PRId64 " of %" PRId64 " checked are wrong, the last being element "
                    "%" PRId64 " of line %" PRId64,
                    clgemm_error_message(), wrong, checked, last % shape.length,
                    last / shape.length);
}

/* The same for attention, whose reference gives all the outputs of a query at once. */
static clgemm_status check_queries(const struct exercise *exercise)
{
    const struct array *out = &exercise->arrays[CLGEMM_BUFFER_OUT];
    const struct reference reference = exercise_reference(exercise);
    const struct output_shape shape = reference_shape(&exercise->problem);
    const int64_t wanted =
        CHECKED_TERMS / (shape.length * (exercise->problem.attention.keys + 1)) + 64;
    uint64_t random = exercise->recipe.seed, one_in = (uint64_t)ceil_div(shape.lines, wanted);
    for (int64_t line = 0; line < shape.lines; line++) {
        struct range ranges[CLGEMM_MAX_DEPTH];
        const int64_t start =
            reference_offset(&exercise->problem, CLGEMM_BUFFER_OUT, line * shape.length);
        const bool is_compared = next_random(&random) % one_in == 0;
        if (is_compared)
            reference_attention(ranges, &reference, line);
        for (int64_t i = 0; i < shape.length; i++) {
            const double found = element_get(exercise->result + out->start, out->type, start + i);
            const struct range range =
                is_compared ? ranges[i] : (struct range){-INFINITY, INFINITY};
            if (!is_within(range, found))
                return clg_fail(CLGEMM_INVALID,
                                "element %" PRId64 " of line %" PRId64
                                " is %.9g and should be %.9g to %.9g",
                                i, line, found, range.low, range.high);
        }
    }
    return CLGEMM_SUCCESS;
}

static clgemm_status check_canaries(const struct exercise *exercise)
{
    const struct array *out = &exercise->arrays[CLGEMM_BUFFER_OUT];
    struct output_shape shape = reference_shape(&exercise->problem);
    bool adjacent = clg_stored_matrix(&exercise->problem, CLGEMM_BUFFER_OUT).inc == 1;
    size_t size = (size_t)type_bytes(out->type), at = 0;
    int64_t run = adjacent ? shape.length : 1;
    unsigned char *rest = malloc(out->bytes + 1);
    if (!rest)
        return clg_out_of_memory();
    memcpy(rest, exercise->result, out->bytes);
    for (int64_t i = 0; i < shape.lines * shape.length; i += run) {
        size_t start =
            out->start + (size_t)reference_offset(&exercise->problem, CLGEMM_BUFFER_OUT, i) * size;
        memcpy(rest + start, out->stored + start, (size_t)run * size);
    }
    while (at < out->bytes && rest[at] == out->stored[at])
        at++;
    free(rest);
    if (at == out->bytes)
        return CLGEMM_SUCCESS;
    return clg_fail(CLGEMM_INVALID,
                    "the canary %td elements from the output's start is overwritten",
                    ((ptrdiff_t)at - (ptrdiff_t)out->start) / (ptrdiff_t)size);
}

clgemm_status exercise_check(struct exercise *exercise, cl_command_queue queue)
{
    CLG_TRY(exercise_read(exercise, queue));
    CLG_TRY(exercise->problem.operation == OPERATION_ATTENTION ? check_queries(exercise)
                                                               : check_values(exercise));
    return check_canaries(exercise);
}
