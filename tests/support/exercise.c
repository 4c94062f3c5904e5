#include "support/exercise.h"

#include "tooling.h"

#include <math.h>

enum {
    POISON = 0xFF, /* a NaN in every floating type, and not the one that arithmetic makes */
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
    elements_draw(array->stored + array->start, array->type, first, count, !exercise->recipe.reals,
                  random);
}

/* The groups ask for about all the rows, and some for none or fewer. */
static void draw_counts(struct exercise *exercise, uint64_t *random)
{
    struct array *array = &exercise->arrays[CLGEMM_BUFFER_COUNTS];
    uint64_t most = 3 * (uint64_t)exercise->problem.matmul.m / (uint64_t)array->count + 2;
    for (int64_t i = 0; i < array->count; i++)
        element_set(array->stored + array->start, array->type, i,
                    next_random(random) % 4 ? (double)(next_random(random) % most)
                                            : (double)-(i % 2));
}

static void draw_matrices(struct exercise *exercise, clgemm_buffer role, clgemm_buffer layout,
                          uint64_t *random)
{
    struct stored_matrix matrix = clg_stored_matrix(&exercise->problem, layout);
    int64_t parts = is_complex(exercise->problem.formula.type) ? 2 : 1;
    int64_t lines =
        matrix.lines * matrix.batch[0] * matrix.batch[1] * matrix.batch[2] * matrix.batch[3];
    for (int64_t line = 0; line < lines; line++) {
        int64_t start = line % matrix.lines * matrix.ld, rest = line / matrix.lines;
        for (int axis = 0; axis < CLGEMM_MAX_BATCH_RANK; rest /= matrix.batch[axis++])
            start += rest % matrix.batch[axis] * matrix.stride[axis];
        const struct stored_part part =
            stored_part(&exercise->problem, layout, line % matrix.lines);
        int64_t adjacent = matrix.inc == 1 ? part.end - part.first : 1;
        for (int64_t i = part.first; i < part.end; i += adjacent)
            draw_elements(exercise, role, (start + i * matrix.inc) * parts, adjacent * parts,
                          random);
    }
}

/* A Hermitian diagonal has no imaginary parts. The triangle of a solve is made well-conditioned. */
static void adjust_square(struct exercise *exercise, clgemm_buffer role)
{
    const clgemm_blas *blas = &exercise->problem.blas;
    const struct array *array = &exercise->arrays[role];
    const struct stored_matrix matrix = clg_stored_matrix(&exercise->problem, role);
    const int64_t parts = is_complex(exercise->problem.formula.type) ? 2 : 1;
    const size_t size = (size_t)type_bytes(array->type);
    unsigned char *stored = array->stored + array->start;
    if (role == CLGEMM_BUFFER_B || (role == CLGEMM_BUFFER_A) != has_side(blas))
        return;
    for (int64_t i = 0; blas->routine == CLGEMM_TRSM && i < array->count; i++) {
        double value = element_get(stored, array->type, i);
        if (!isnan(value))
            element_set(stored, array->type, i,
                        i / parts % (matrix.ld + 1) ? value / 8 / sqrt((double)matrix.lines)
                                                    : value + copysign(1, value));
    }
    for (int64_t line = 0; is_hermitian(blas) && line < matrix.lines; line++)
        memset(stored + (size_t)(2 * line * (matrix.ld + 1) + 1) * size, POISON, size);
}

static void draw_array(struct exercise *exercise, clgemm_buffer role)
{
    uint64_t random = exercise->recipe.seed * ROLE_COUNT + role;
    if (role == CLGEMM_BUFFER_COUNTS)
        draw_counts(exercise, &random);
    else if (role <= CLGEMM_BUFFER_C || role == CLGEMM_BUFFER_OUT)
        draw_matrices(exercise, role, role, &random);
    else if (clg_buffer_spread(&exercise->problem.formula, role) == CLGEMM_PER_ELEMENT)
        draw_matrices(exercise, role, CLGEMM_BUFFER_C, &random);
    else
        draw_elements(exercise, role, 0, exercise->arrays[role].count, &random);
    if (exercise->problem.operation == OPERATION_BLAS)
        adjust_square(exercise, role);
}

/* What a launch must not read stays NaN. */
static bool is_read(const struct exercise *exercise, clgemm_buffer role)
{
    const struct recipe *recipe = &exercise->recipe;
    if (exercise->problem.operation == OPERATION_ATTENTION) /* whose tests set the counts */
        return role < CLGEMM_BUFFER_OUT;
    if (role == CLGEMM_BUFFER_OUT)
        return !recipe->separate_c && is_read(exercise, clg_overwritten_input(&exercise->problem));
    if (role <= CLGEMM_BUFFER_B)
        return recipe->alpha != 0 || recipe->alpha_imag != 0;
    return role != CLGEMM_BUFFER_C || recipe->beta != 0 || recipe->beta_imag != 0;
}

static void read_values(struct array *array)
{
    for (int64_t i = 0; i < array->count; i++)
        array->values[i] = element_get(array->stored + array->start, array->type, i);
}

static void init_array(struct exercise *exercise, cl_context context, clgemm_buffer role)
{
    const struct recipe *recipe = &exercise->recipe;
    struct array *array = &exercise->arrays[role];
    clgemm_type type = clg_buffer_type(&exercise->problem.formula, role);
    size_t bytes = (size_t)clg_problem_bytes(&exercise->problem, role);
    size_t unit = (size_t)type_bytes(type);
    array->type = real_type(type);
    array->count = (int64_t)bytes / clg_types[array->type].bytes * clg_types[type].elements;
    array->start = recipe->offsets[role] * unit;
    array->bytes = array->start + bytes + (role == CLGEMM_BUFFER_OUT ? recipe->tail * unit : 0);
    array->values = allocate((size_t)array->count * sizeof(double));
    array->stored = allocate(array->bytes);
    if (bytes && is_read(exercise, role))
        draw_array(exercise, role);
    read_values(array);
    cl_int error = CL_SUCCESS;
    if (array->bytes)
        array->memory =
            clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, array->bytes, array->stored, &error);
    assert_cl(error);
    set_operand(&exercise->operands, role, array->memory, recipe->offsets[role]);
}

void exercise_init(struct exercise *exercise, const struct session *session,
                   const struct problem *problem, struct recipe recipe)
{
    recipe.separate_c |= !clg_c_is_like_output(problem);
    if (problem->operation == OPERATION_BLAS) {
        const clgemm_blas *blas = &problem->blas;
        recipe.reals |= blas->routine == CLGEMM_TRSM;
        recipe.alpha_imag *= blas->routine != CLGEMM_HERK;
        recipe.beta *= blas->routine < CLGEMM_TRMM;
        recipe.beta_imag *=
            blas->routine < CLGEMM_TRMM && !(is_rank_update(blas) && is_hermitian(blas));
    }
    *exercise = (struct exercise){.problem = *problem, .recipe = recipe};
    clgemm_type out_type = problem->formula.out_type;
    exercise->operands = (clgemm_operands){
        .struct_size = sizeof(clgemm_operands),
        .alpha = recipe.alpha,
        .beta = recipe.beta,
        .alpha_imag = recipe.alpha_imag,
        .beta_imag = recipe.beta_imag,
        .scalars = {-2, 1, 2, -1},
        .slope = 0.25,
        .keys = CLGEMM_ALL_KEYS,
        .low = -7,
        .high = 20,
        .out_scale = recipe.reals && is_integer(problem->formula.type) ? 1024 : 0.5,
        .out_zero = out_type == CLGEMM_U8   ? 101
                    : out_type == CLGEMM_I8 ? -3
                                            : 0,
    };
    for (clgemm_buffer role = 0; role < (clgemm_buffer)ROLE_COUNT; role++)
        if (role != CLGEMM_BUFFER_WORKSPACE &&
            (role != clg_overwritten_input(problem) || recipe.separate_c))
            init_array(exercise, session->context->cl, role);
    exercise->result = allocate(exercise->arrays[CLGEMM_BUFFER_OUT].bytes);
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
    clgemm_weights_destroy(exercise->weights);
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
    for (int64_t i = 0; i < array->count; i++)
        element_set(array->stored + array->start, array->type, i, array->values[i]);
    read_values(array);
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

clgemm_status exercise_prepare(struct exercise *exercise, clgemm_plan *plan, cl_command_queue queue)
{
    CLG_TRY(clgemm_weights_prepare(&exercise->weights, plan, queue, &exercise->operands, 0, NULL));
    exercise->operands.weights = exercise->weights;
    for (clgemm_buffer role = 0; role < (clgemm_buffer)ROLE_COUNT; role++) {
        struct array *array = &exercise->arrays[role];
        if (!is_constant(role) || !array->memory)
            continue;
        memset(array->stored, POISON, array->bytes);
        CLG_TRY(write_array(array, queue));
        clReleaseMemObject(array->memory);
        array->memory = NULL;
        set_operand(&exercise->operands, role, NULL, 0);
    }
    return CLGEMM_SUCCESS;
}

clgemm_status exercise_run(struct exercise *exercise, clgemm_plan *plan, cl_command_queue queue)
{
    if (clg_has_constant_b(&exercise->problem) && !exercise->operands.weights &&
        !is_empty(&plan->task.contraction))
        CLG_TRY(exercise_prepare(exercise, plan, queue));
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

void check_launch(clgemm_plan *plan, struct recipe recipe)
{
    struct exercise exercise = exercise_for(plan, recipe);
    assert_ok(exercise_run(&exercise, plan, shared_session()->queue));
    exercise_free(&exercise);
}
