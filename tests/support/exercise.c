#include "support/exercise.h"

#include "harness/element.h"
#include "harness/reference.h"

#include <inttypes.h>
#include <math.h>

enum {
    POISON = 0xFF, /* a NaN in every type, and not the one that arithmetic makes */
    CHECKED_TERMS = 10000000,
    FEWEST_CHECKED = 8192,
};

static void *allocate(size_t bytes)
{
    void *memory = malloc(bytes + 1);
    ck_assert_ptr_nonnull(memory);
    return memset(memory, POISON, bytes);
}

static void draw_elements(struct exercise *exercise, clgemm_buffer role, int64_t first,
                          int64_t count, uint64_t *random)
{
    struct array *array = &exercise->arrays[role];
    int64_t offset = (int64_t)exercise->recipe.offsets[role];
    for (int64_t i = first; i < first + count; i++) {
        uint64_t bits = next_random(random);
        element_set(array->stored, array->type, offset + i,
                    exercise->recipe.reals ? (double)(bits >> 11) * 0x1p-52 - 1
                                           : (double)(bits % 7) - 3);
        array->values[i] = element_get(array->stored, array->type, offset + i);
    }
}

static void draw_array(struct exercise *exercise, clgemm_buffer role)
{
    const clgemm_matmul *matmul = &exercise->problem.matmul;
    uint64_t random = exercise->recipe.seed * ROLE_COUNT + role;
    if (exercise->problem.operation == OPERATION_CONV || role == CLGEMM_BUFFER_BIAS) {
        draw_elements(exercise, role, 0, exercise->arrays[role].count, &random);
        return;
    }
    struct stored_matrix matrix = clg_matmul_matrix(matmul, role);
    for (int64_t i = 0; i < matmul->batch * matrix.lines; i++)
        draw_elements(exercise, role,
                      i / matrix.lines * matrix.stride + i % matrix.lines * matrix.ld,
                      matrix.length, &random);
}

static clgemm_buffer role_of_c(const struct recipe *recipe)
{
    return recipe->separate_c ? CLGEMM_BUFFER_C : CLGEMM_BUFFER_OUT;
}

/* What a launch must not read stays NaN. */
static bool is_read(const struct recipe *recipe, clgemm_buffer role)
{
    if (role <= CLGEMM_BUFFER_B)
        return recipe->alpha != 0;
    return role == CLGEMM_BUFFER_BIAS || (role == role_of_c(recipe) && recipe->beta != 0);
}

void exercise_init(struct exercise *exercise, const struct session *session,
                   const struct problem *problem, struct recipe recipe)
{
    struct contraction contraction;
    clg_lower(&contraction, problem);
    *exercise = (struct exercise){.problem = *problem, .recipe = recipe};
    struct array *arrays = exercise->arrays;
    for (clgemm_buffer role = CLGEMM_BUFFER_A; role <= CLGEMM_BUFFER_OUT; role++) {
        if (role == CLGEMM_BUFFER_C && !recipe.separate_c)
            continue;
        struct array *array = &arrays[role];
        array->type = role <= CLGEMM_BUFFER_B ? contraction.type : contraction.out_type;
        array->count = clg_problem_bytes(problem, role) / type_bytes(array->type);
        size_t extra = recipe.offsets[role] + (role == CLGEMM_BUFFER_OUT ? recipe.tail : 0);
        array->bytes = ((size_t)array->count + extra) * (size_t)type_bytes(array->type);
        array->values = allocate((size_t)array->count * sizeof(double));
        array->stored = allocate(array->bytes);
        if (is_read(&recipe, role))
            draw_array(exercise, role);
        cl_int error = CL_SUCCESS;
        if (array->bytes)
            array->memory = clCreateBuffer(session->context->cl, CL_MEM_COPY_HOST_PTR, array->bytes,
                                           array->stored, &error);
        assert_cl(error);
    }
    exercise->result = allocate(arrays[CLGEMM_BUFFER_OUT].bytes);
    exercise->operands = (clgemm_operands){
        .struct_size = sizeof(clgemm_operands),
        .alpha = recipe.alpha,
        .beta = recipe.beta,
        .a = arrays[CLGEMM_BUFFER_A].memory,
        .b = arrays[CLGEMM_BUFFER_B].memory,
        .c = arrays[CLGEMM_BUFFER_C].memory,
        .bias = arrays[CLGEMM_BUFFER_BIAS].memory,
        .out = arrays[CLGEMM_BUFFER_OUT].memory,
        .a_offset = recipe.offsets[CLGEMM_BUFFER_A],
        .b_offset = recipe.offsets[CLGEMM_BUFFER_B],
        .c_offset = recipe.offsets[CLGEMM_BUFFER_C],
        .bias_offset = recipe.offsets[CLGEMM_BUFFER_BIAS],
        .out_offset = recipe.offsets[CLGEMM_BUFFER_OUT],
    };
}

struct exercise exercise_for(const clgemm_plan *plan, struct recipe recipe)
{
    struct exercise exercise;
    exercise_init(&exercise, shared_session(), &plan->problem, recipe);
    return exercise;
}

void exercise_free(struct exercise *exercise)
{
    for (struct array *array = exercise->arrays; array < exercise->arrays + ROLE_COUNT; array++) {
        if (array->memory)
            clReleaseMemObject(array->memory);
        free(array->values);
        free(array->stored);
    }
    free(exercise->result);
}

static clgemm_status write_array(const struct array *array, cl_command_queue queue)
{
    if (!array->bytes)
        return CLGEMM_SUCCESS;
    return CLG_CALL(clEnqueueWriteBuffer, queue, array->memory, CL_TRUE, 0, array->bytes,
                    array->stored, 0, NULL, NULL);
}

void exercise_upload(struct exercise *exercise, cl_command_queue queue, clgemm_buffer role)
{
    struct array *array = &exercise->arrays[role];
    int64_t offset = (int64_t)exercise->recipe.offsets[role];
    for (int64_t i = 0; i < array->count; i++) {
        element_set(array->stored, array->type, offset + i, array->values[i]);
        array->values[i] = element_get(array->stored, array->type, offset + i);
    }
    assert_ok(write_array(array, queue));
}

clgemm_status exercise_reset(struct exercise *exercise, cl_command_queue queue)
{
    return write_array(&exercise->arrays[CLGEMM_BUFFER_OUT], queue);
}

static clgemm_status read_output(const struct exercise *exercise, cl_command_queue queue, void *to)
{
    const struct array *out = &exercise->arrays[CLGEMM_BUFFER_OUT];
    if (!out->bytes)
        return CLGEMM_SUCCESS;
    return CLG_CALL(clEnqueueReadBuffer, queue, out->memory, CL_TRUE, 0, out->bytes, to, 0, NULL,
                    NULL);
}

clgemm_status exercise_read(struct exercise *exercise, cl_command_queue queue)
{
    return read_output(exercise, queue, exercise->result);
}

static bool is_right(const struct exercise *exercise, int64_t index, double found, double *expected)
{
    const struct recipe *recipe = &exercise->recipe;
    const struct problem *problem = &exercise->problem;
    const struct array *arrays = exercise->arrays, *bias = &arrays[CLGEMM_BUFFER_BIAS];
    struct product product = reference_product(
        problem, index, (struct tensor){arrays[CLGEMM_BUFFER_A].values, INT64_MAX},
        (struct tensor){arrays[CLGEMM_BUFFER_B].values, INT64_MAX});
    const double *c = arrays[role_of_c(recipe)].values;
    double scaled = recipe->beta != 0 ? recipe->beta * c[reference_offset(problem, index)] : 0;
    double added = bias->count ? bias->values[product.bias_index] : 0;
    if (recipe->alpha == 0)
        product.sum = product.magnitude = 0;
    *expected = recipe->alpha * product.sum + scaled + added;
    product.magnitude = fabs(recipe->alpha) * product.magnitude + fabs(scaled) + fabs(added);
    if (recipe->reals)
        return fabs(found - *expected) <= reference_tolerance(problem, product, *expected);
    *expected = element_round(arrays[CLGEMM_BUFFER_OUT].type, *expected);
    return found == *expected;
}

/* Every output must be a number. All of a small problem's are compared, and a sample of a large
 * one's. */
static clgemm_status check_values(const struct exercise *exercise)
{
    struct contraction contraction;
    clg_lower(&contraction, &exercise->problem);
    struct output_shape shape = reference_shape(&exercise->problem);
    int64_t outputs = shape.lines * shape.length, wrong = 0, checked = 0, last = 0;
    int64_t wanted = max64(CHECKED_TERMS / (contraction.k + 16), FEWEST_CHECKED);
    uint64_t random = exercise->recipe.seed, one_in = (uint64_t)ceil_div(outputs, wanted);
    for (int64_t i = 0; i < outputs; i++) {
        int64_t at =
            (int64_t)exercise->operands.out_offset + reference_offset(&exercise->problem, i);
        double found = element_get(exercise->result, contraction.out_type, at), expected;
        if (!isnan(found) && next_random(&random) % one_in)
            continue;
        checked++;
        if (is_right(exercise, i, found, &expected))
            continue;
        last = i;
        if (!wrong++)
            clg_set_message("element %" PRId64 " of line %" PRId64 " is %.17g and should be %.17g",
                            i % shape.length, i / shape.length, found, expected);
    }
    if (!wrong)
        return CLGEMM_SUCCESS;
    return clg_fail(CLGEMM_INVALID,
                    "%s; %" PRId64 " of %" PRId64 " checked are wrong, the last being element "
                    "%" PRId64 " of line %" PRId64,
                    clgemm_error_message(), wrong, checked, last % shape.length,
                    last / shape.length);
}

static clgemm_status check_canaries(const struct exercise *exercise)
{
    const struct array *out = &exercise->arrays[CLGEMM_BUFFER_OUT];
    struct output_shape shape = reference_shape(&exercise->problem);
    size_t size = (size_t)type_bytes(out->type), offset = exercise->operands.out_offset, at = 0;
    unsigned char *rest = memcpy(allocate(out->bytes), exercise->result, out->bytes);
    for (int64_t i = 0; i < shape.lines * shape.length; i += shape.length)
        memset(rest + (offset + (size_t)reference_offset(&exercise->problem, i)) * size, POISON,
               (size_t)shape.length * size);
    while (at < out->bytes && rest[at] == POISON)
        at++;
    free(rest);
    if (at == out->bytes)
        return CLGEMM_SUCCESS;
    return clg_fail(CLGEMM_INVALID,
                    "the canary %td elements from the output's start is overwritten",
                    (ptrdiff_t)(at / size - offset));
}

clgemm_status exercise_check(struct exercise *exercise, cl_command_queue queue)
{
    CLG_TRY(exercise_read(exercise, queue));
    CLG_TRY(check_values(exercise));
    return check_canaries(exercise);
}

clgemm_status exercise_run(struct exercise *exercise, clgemm_plan *plan, cl_command_queue queue)
{
    CLG_TRY(clgemm_plan_enqueue(plan, queue, &exercise->operands, 0, NULL, NULL));
    CLG_TRY(exercise_check(exercise, queue));
    CLG_TRY(exercise_reset(exercise, queue));
    CLG_TRY(clgemm_plan_enqueue(plan, queue, &exercise->operands, 0, NULL, NULL));
    size_t bytes = exercise->arrays[CLGEMM_BUFFER_OUT].bytes;
    void *again = allocate(bytes);
    clgemm_status status = read_output(exercise, queue, again);
    if (!status && memcmp(again, exercise->result, bytes) != 0)
        status = clg_fail(CLGEMM_INVALID, "a second launch gave other bits");
    free(again);
    return status;
}
