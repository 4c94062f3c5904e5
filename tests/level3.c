/* The routines of clgemm_blas. The survey in kernels.c tries them on every family. */
#include "support/exercise.h"
#include "support/poses.h"

#include <dlfcn.h>
#include <math.h>

static const char *const texts[][2] = {
    {"gemv n=5 m=7 trans=conj incy=1 incx=3", "gemv m=7 n=5 trans=1 incx=3"},
    {"symm m=4 n=6 side=right uplo=lower lda=6 ldb=8", "symm m=4 n=6 side=right ldb=8"},
    {"HERK n=4 k=9 trans=conj type=c64 lda=4", "herk n=4 k=9 trans=conj type=c64"},
    {"syr2k n=4 k=1 layout=col ldb=9 ldc=5", "syr2k n=4 k=1 layout=col ldc=5"},
    {"trsm m=3 n=2 uplo=upper diag=unit unaligned=1",
     "trsm m=3 n=2 uplo=upper diag=unit unaligned=1"},
};

START_TEST(equal_problems_have_one_text)
{
    char text[CLGEMM_MAX_TEXT];
    const struct problem problem = problem_of(texts[_i][0]), again = problem_of(texts[_i][1]);
    clg_problem_print(&problem, text);
    ck_assert_str_eq(text, texts[_i][1]);
    ck_assert(clg_problem_equal(&problem, &again));
}
END_TEST

static const struct refused_text mistakes[] = {
    {"trsv n=4", CLGEMM_INVALID, "trmm trsm"},
    {"syrk n=4", CLGEMM_INVALID, "k is missing"},
    {"syrk m=4 n=4 k=4", CLGEMM_INVALID, "unknown key \"m\"; syrk takes n k"},
    {"herk n=4 k=4", CLGEMM_INVALID, "for f32, use syrk"},
    {"her2k n=4 k=4 type=c32 trans=1", CLGEMM_INVALID, "trans=conj"},
    {"syrk n=4 k=4 type=c32 trans=conj", CLGEMM_INVALID, "trans=1"},
    {"trmm m=4 n=4 type=f16", CLGEMM_UNSUPPORTED, "not f16"},
    {"trsm m=4 n=9 side=right lda=8", CLGEMM_INVALID, "lda is 8; it must be at least 9"},
    {"symm m=4 n=4 uplo=both", CLGEMM_INVALID, "use one of lower upper"},
    {"gemv m=4 n=4 incx=0", CLGEMM_INVALID, "incx is 0"},
    {"symm m=2000000000 n=1", CLGEMM_INVALID, "overflows"},
};

START_TEST(a_mistake_is_named)
{
    struct problem problem;
    assert_fails(clg_problem_parse(&problem, mistakes[_i].text, CLGEMM_F32), mistakes[_i].status,
                 mistakes[_i].cause);
}
END_TEST

static struct schedule scheduled(const char *text, const char *filter)
{
    static struct device device;
    device = posed_gpu(0);
    const struct problem problem = problem_of(text);
    struct query query = {.problem = text};
    struct choice choice;
    struct schedule schedule;
    assert_ok(clg_choice_parse(&query.filter, filter));
    clg_query_ask(&query, &device, &problem);
    ck_assert_ptr_nonnull(clg_lookup(&choice, &query));
    assert_ok(clg_describe(&schedule, &query, &choice));
    return schedule;
}

START_TEST(tiles_outside_the_triangle_are_not_launched)
{
    const struct schedule schedule =
        scheduled(_i ? "syrk n=4096 k=64 uplo=upper" : "syrk n=4096 k=64",
                  "tiled tile_m=64 tile_n=64 split_k=1");
    ck_assert_int_eq(schedule.launches->groups, 64 * 65 / 2);
    free(schedule.launches);
}
END_TEST

START_TEST(a_triangle_is_read_in_the_main_loop)
{
    const struct schedule schedule = scheduled("symm m=4096 n=64", "tiled split_k=1");
    ck_assert_int_eq(schedule.count, 1);
    ck_assert_int_eq(schedule.workspace_bytes, 0);
    free(schedule.launches);
}
END_TEST

/* ---- On the device --------------------------------------------------------------------------- */

/* An exercise has NaN in the other triangle, on a unit diagonal and in a Hermitian one's imaginary
 * parts. */
static struct exercise exercise_of(const char *text, double alpha)
{
    struct exercise exercise;
    const struct problem problem = problem_of(text);
    const double imaginary = is_complex(problem.formula.type) && alpha != 0;
    const struct recipe recipe = {
        alpha, -3, imaginary, 2 * imaginary, .offsets = {1, 2, [4] = 3}, .tail = 64};
    exercise_init(&exercise, shared_session(), &problem, recipe);
    return exercise;
}

#define AS_float(value, imaginary) (float)(value)
#define AS_double(value, imaginary) (value)
#define AS_cl_float2(value, imaginary) ((cl_float2){{(float)(value), (float)(imaginary)}})
#define AS_cl_double2(value, imaginary) ((cl_double2){{value, imaginary}})
#define ALPHA(type) AS_##type(at->alpha, at->alpha_imag)
#define BETA(type) AS_##type(at->beta, at->beta_imag)
#define AT(buffer, ld) at->buffer, at->buffer##_offset, (size_t)blas->ld
#define SIZES(first, second) (size_t) blas->first, (size_t)blas->second

#define GEMV(scalar, real)                                                                         \
    blas->trans, SIZES(m, n), ALPHA(scalar), AT(a, lda), AT(b, incx), BETA(scalar), AT(out, incy)
#define SYMM(scalar, real)                                                                         \
    blas->side, blas->uplo, SIZES(m, n), ALPHA(scalar), AT(a, lda), AT(b, ldb), BETA(scalar),      \
        AT(out, ldc)
#define SYRK(scalar, real)                                                                         \
    blas->uplo, blas->trans, SIZES(n, k), ALPHA(real), AT(a, lda), BETA(real), AT(out, ldc)
#define SYR2K(scalar, real)                                                                        \
    blas->uplo, blas->trans, SIZES(n, k), ALPHA(scalar), AT(a, lda), AT(b, ldb), BETA(real),       \
        AT(out, ldc)
#define TRMM(scalar, real)                                                                         \
    blas->side, blas->uplo, blas->trans, blas->diag, SIZES(m, n), ALPHA(scalar), AT(a, lda),       \
        AT(out, ldb)

#define CHECK_CALL(function, text, arguments)                                                      \
    for (int alpha = 2; alpha >= 0; alpha -= 2) {                                                  \
        struct exercise exercise = exercise_of(text, alpha);                                       \
        const clgemm_blas *blas = &exercise.problem.blas;                                          \
        const clgemm_operands *at = &exercise.operands;                                            \
        assert_ok(clgemm_##function(session->context, session->queue, blas->layout, arguments, 0,  \
                                    NULL, NULL));                                                  \
        ck_assert_msg(!exercise_check(&exercise, session->queue), "%s, alpha %d: %s", text, alpha, \
                      clgemm_error_message());                                                     \
        exercise_free(&exercise);                                                                  \
    }

#define CHECK_EVERY_TYPE(letter, type, scalar)                                                     \
    CHECK_CALL(letter##gemv, "gemv m=7 n=5 trans=conj lda=6 incx=2 incy=3 type=" type,             \
               GEMV(scalar, scalar))                                                               \
    CHECK_CALL(letter##symm, "symm m=7 n=5 side=right lda=6 ldb=7 ldc=8 type=" type,               \
               SYMM(scalar, scalar))                                                               \
    CHECK_CALL(letter##syrk, "syrk n=7 k=5 uplo=upper lda=6 ldc=8 type=" type,                     \
               SYRK(scalar, scalar))                                                               \
    CHECK_CALL(letter##syr2k, "syr2k n=7 k=5 lda=6 ldb=9 ldc=8 type=" type, SYR2K(scalar, scalar)) \
    CHECK_CALL(letter##trmm,                                                                       \
               "trmm m=7 n=5 layout=col trans=conj diag=unit lda=8 ldb=9 type=" type,              \
               TRMM(scalar, scalar))                                                               \
    CHECK_CALL(letter##trsm,                                                                       \
               "trsm m=7 n=5 side=right uplo=upper trans=conj lda=8 ldb=9 type=" type,             \
               TRMM(scalar, scalar))

#define CHECK_HERMITIAN(letter, type, scalar, real)                                                \
    CHECK_CALL(letter##hemm, "hemm m=7 n=5 side=right lda=6 ldb=7 ldc=8 type=" type,               \
               SYMM(scalar, real))                                                                 \
    CHECK_CALL(letter##herk, "herk n=7 k=5 uplo=upper lda=6 ldc=8 type=" type, SYRK(scalar, real)) \
    CHECK_CALL(letter##her2k, "her2k n=7 k=5 lda=6 ldb=9 ldc=8 type=" type, SYR2K(scalar, real))

static bool has_f64(void)
{
    if (!shared_session()->context->device.has_f64)
        skip_part("the device has no f64.");
    return shared_session()->context->device.has_f64;
}

START_TEST(one_call_functions_take_the_arguments_of_blas)
{
    const struct session *session = shared_session();
    const struct choice forced = session->context->forced;
    assert_ok(clg_choice_parse(&session->context->forced, QUICK_KERNEL));
    CHECK_EVERY_TYPE(s, "f32", float)
    CHECK_EVERY_TYPE(c, "c32", cl_float2)
    CHECK_HERMITIAN(c, "c32", cl_float2, float)
    if (has_f64()) {
        CHECK_EVERY_TYPE(d, "f64", double)
        CHECK_EVERY_TYPE(z, "c64", cl_double2)
        CHECK_HERMITIAN(z, "c64", cl_double2, double)
    }
    session->context->forced = forced;
}
END_TEST

/* Each has several tiles or blocks along every axis. */
static const char *const large_problems[] = {
    "syrk n=701 k=603 trans=1",
    "syr2k n=533 k=90 trans=1 uplo=upper",
    "symm m=601 n=333 uplo=upper",
    "trmm m=701 n=333",
    "trmm m=701 n=333 trans=1 diag=unit",
    "trmm m=333 n=701 side=right",
    "trmm m=333 n=701 side=right uplo=upper",
    "trsm m=701 n=333 uplo=upper",
    "trsm m=333 n=701 side=right uplo=upper diag=unit",
};

START_TEST(the_kernels_that_users_get_are_right_out_of_order_too)
{
    clgemm_plan *plan = plan_of(large_problems[_i]);
    cl_command_queue queue = extra_queue(true);
    for (int in_place = 0; in_place < 2; in_place++) {
        struct exercise exercise = exercise_for(
            plan,
            (struct recipe){.alpha = -2, .beta = in_place, .separate_c = !in_place, .tail = 4096});
        cl_event done;
        assert_ok(clgemm_plan_enqueue(plan, queue, &exercise.operands, 0, NULL, &done));
        assert_cl(clWaitForEvents(1, &done));
        assert_ok(exercise_check(&exercise, shared_session()->queue));
        clReleaseEvent(done);
        exercise_free(&exercise);
    }
    clReleaseCommandQueue(queue);
    clgemm_plan_destroy(plan);
}
END_TEST

static const char *const triangular_problems[] = {
    "trmm m=301 n=70",
    "trmm m=301 n=70 trans=1 diag=unit",
    "trmm m=70 n=301 side=right",
    "trmm m=70 n=301 side=right uplo=upper",
    "trmm m=601 n=520 uplo=upper type=f64",
    "trmm m=40 n=150 side=right trans=conj type=c32",
    "trsm m=301 n=70",
    "trsm m=70 n=301 side=right",
};

/* Where element `step` of one of a row-major B's right-hand sides is, counted from the one that
 * most outputs depend on. */
static int64_t place_in_side(const clgemm_blas *blas, int64_t side, int64_t step)
{
    const bool is_left = blas->side == CLGEMM_LEFT;
    const int64_t index = is_lower(blas) == is_left ? step : order_of(blas) - 1 - step;
    return is_left ? index * blas->ldb + side : side * blas->ldb + index;
}

static void run_in_place(struct exercise *exercise, clgemm_plan *plan)
{
    cl_command_queue queue = shared_session()->queue;
    exercise_upload(exercise, queue, CLGEMM_BUFFER_A);
    exercise_upload(exercise, queue, CLGEMM_BUFFER_OUT);
    assert_ok(clgemm_plan_enqueue(plan, queue, &exercise->operands, 0, NULL, NULL));
    assert_ok(exercise_read(exercise, queue));
}

/* Two sides in three get an infinity, each somewhere else, and another and a NaN just after it. */
START_TEST(a_non_finite_b_reaches_only_the_outputs_that_depend_on_it)
{
    const struct problem problem = problem_of(triangular_problems[_i]);
    if (problem.formula.type == CLGEMM_F64 && !has_f64())
        return;
    const clgemm_blas *blas = &problem.blas;
    const clgemm_type type = real_type(problem.formula.type);
    const int64_t order = order_of(blas), parts = is_complex(problem.formula.type) ? 2 : 1;
    const int64_t sides = blas->m + blas->n - order;
    ck_assert_int_gt(order, 0);
    clgemm_plan *plan = plan_of(triangular_problems[_i]);
    struct exercise clean = exercise_for(plan, (struct recipe){.alpha = 2});
    struct exercise spoilt = exercise_for(plan, (struct recipe){.alpha = 2});
    const bool keeps_signs = blas->routine == CLGEMM_TRMM && parts == 1;
    for (int64_t i = 0; keeps_signs && i < clean.arrays[CLGEMM_BUFFER_A].count; i++) {
        double *a = &clean.arrays[CLGEMM_BUFFER_A].values[i];
        spoilt.arrays[CLGEMM_BUFFER_A].values[i] = *a = fabs(*a) + 1;
    }
#define FIRST_SPOILT(side) ((side) % 3 ? (side)*37 % order : order)
    for (int64_t side = 0; side < sides; side++)
        for (int64_t i = 0; i < 3 && FIRST_SPOILT(side) + i < order; i++)
            spoilt.arrays[CLGEMM_BUFFER_OUT]
                .values[parts * place_in_side(blas, side, FIRST_SPOILT(side) + i)] =
                i < 2 ? INFINITY : NAN;
    run_in_place(&clean, plan);
    run_in_place(&spoilt, plan);
    int64_t wrong = 0;
    for (int64_t i = 0; i < sides * order * parts; i++) {
        const int64_t side = i / parts / order, step = i / parts % order;
        const int64_t at = parts * place_in_side(blas, side, step) + i % parts;
        const double found = element_get(spoilt.result, type, at);
        wrong += step < FIRST_SPOILT(side)        ? found != element_get(clean.result, type, at)
                 : step >= FIRST_SPOILT(side) + 2 ? !isnan(found)
                 : keeps_signs                    ? found != INFINITY
                                                  : isfinite(found);
    }
    ck_assert_int_eq(wrong, 0);
    exercise_free(&clean);
    exercise_free(&spoilt);
    clgemm_plan_destroy(plan);
}
END_TEST

START_TEST(scalars_and_buffers_that_a_routine_cannot_take_are_refused)
{
    const struct session *session = shared_session();
    clgemm_blas blas;
    clgemm_blas_init(&blas, sizeof blas);
    blas.routine = CLGEMM_TRSM;
    blas.m = blas.n = 4;
    clgemm_operands at;
    clgemm_operands_init(&at, sizeof at);
    at.a = at.b = at.out = buffer_of(256, NULL);
    at.b_offset = 16, at.out_offset = 17;
#define ENQUEUE clgemm_enqueue_blas(session->context, session->queue, &blas, &at, 0, NULL, NULL)
    assert_fails(ENQUEUE, CLGEMM_INVALID, "the output overlaps b");
    at.out_offset = 16;
    assert_ok(ENQUEUE);
    at.beta = 1;
    assert_fails(ENQUEUE, CLGEMM_INVALID, "beta must be 0");
    blas.routine = CLGEMM_TRSM + 1;
    assert_fails(ENQUEUE, CLGEMM_INVALID, "routine is 9");
    clReleaseMemObject(at.a);
}
END_TEST

/* ---- The backward error of trsm -------------------------------------------------------------- */

enum { ORDER = 300, SIDES = 24 };

/* The least relative change to the elements of a lower triangle and of B that makes X exact, after
 * Oettli and Prager. The matrices are column-major. */
static double backward_error(const struct exercise *exercise, const void *found, clgemm_type type)
{
    const double *a = exercise->arrays[CLGEMM_BUFFER_A].values;
    const double *b = exercise->arrays[CLGEMM_BUFFER_OUT].values;
    double worst = 0;
    for (int i = 0; i < ORDER * SIDES; i++) {
        long double residual = b[i], size = fabs(b[i]);
        for (int k = 0, row = i % ORDER; k <= row; k++) {
            long double term =
                (long double)a[k * ORDER + row] * element_get(found, type, i - row + k);
            residual -= term;
            size += fabsl(term);
        }
        ck_assert(isfinite(size));
        worst = fmax(worst, (double)(fabsl(residual) / size));
    }
    return worst;
}

/* Random triangles and Kahan's have conditions that grow exponentially. B is their product with
 * ones, so a solver that inverted even a block would show a large residual. */
static void make_ill_conditioned(struct exercise *exercise, clgemm_type type, bool is_kahans)
{
    double *a = exercise->arrays[CLGEMM_BUFFER_A].values,
           *b = exercise->arrays[CLGEMM_BUFFER_OUT].values;
    const double spread = type == CLGEMM_F32 ? 1 : 2, cosine = type == CLGEMM_F32 ? 0.17 : 0.4;
    uint64_t random = 1;
    for (int row = 0; row < ORDER; row++) {
        double sum = 0, scale = is_kahans ? pow(1 - cosine * cosine, (ORDER - row) / 2.0) : 1;
        for (int k = 0; k <= row; k++) {
            double drawn = spread * ((double)(next_random(&random) >> 11) * 0x1p-52 - 1);
            sum += a[k * ORDER + row] = scale * (k == row ? 1.1 : is_kahans ? -cosine : drawn);
        }
        for (int side = 0; side < SIDES; side++)
            b[side * ORDER + row] = sum * (1 + side / 7.0);
    }
    exercise_upload(exercise, shared_session()->queue, CLGEMM_BUFFER_A);
    exercise_upload(exercise, shared_session()->queue, CLGEMM_BUFFER_OUT);
}

START_TEST(trsm_has_the_backward_error_of_the_hosts_on_ill_conditioned_triangles)
{
    const clgemm_type type = _i % 2 ? CLGEMM_F64 : CLGEMM_F32;
    if (type == CLGEMM_F64 && !has_f64())
        return;
    clgemm_plan *plan =
        plan_of(_i % 2 ? "trsm m=300 n=24 layout=col type=f64" : "trsm m=300 n=24 layout=col");
    struct exercise exercise = exercise_for(plan, (struct recipe){.alpha = 1});
    make_ill_conditioned(&exercise, type, _i / 2);
    assert_ok(
        clgemm_plan_enqueue(plan, shared_session()->queue, &exercise.operands, 0, NULL, NULL));
    assert_ok(exercise_read(&exercise, shared_session()->queue));
    const double ours = backward_error(&exercise, exercise.result, type),
                 epsilon = element_spacing(type, 1);
    ck_assert_double_lt(ours, 16 * epsilon);
    ck_assert_msg(fabs(element_get(exercise.result, type, ORDER - 1) - 1) > 1e-3,
                  "it is well-conditioned");

    void *library = dlopen("libblas.so.3", RTLD_NOW);
    if (library) {
        void (*trsm)(const char *, const char *, const char *, const char *, int *, int *, void *,
                     void *, int *, void *, int *, size_t, size_t, size_t, size_t) =
            dlsym(library, _i % 2 ? "dtrsm_" : "strsm_");
        void *x = exercise.arrays[CLGEMM_BUFFER_OUT].stored;
        trsm("L", "L", "N", "N", &(int){ORDER}, &(int){SIDES},
             &(cl_ulong){clg_scalar_bits(1, type)}, exercise.arrays[CLGEMM_BUFFER_A].stored,
             &(int){ORDER}, x, &(int){ORDER}, 1, 1, 1, 1);
        const double hosts = backward_error(&exercise, x, type);
        say("backward error in %s: %.2f epsilons, and the host's %.2f", clg_type_name(type),
            ours / epsilon, hosts / epsilon);
        ck_assert_double_lt(ours, 4 * hosts);
    } else {
        skip_part("there is no libblas.so.3.");
    }
    exercise_free(&exercise);
    clgemm_plan_destroy(plan);
}
END_TEST

void add_tests(TCase *tests)
{
    run_in_one_process();
    add_table_test(tests, equal_problems_have_one_text, texts);
    add_table_test(tests, a_mistake_is_named, mistakes);
    tcase_add_loop_test(tests, tiles_outside_the_triangle_are_not_launched, 0, 2);
    tcase_add_test(tests, one_call_functions_take_the_arguments_of_blas);
    add_table_test(tests, the_kernels_that_users_get_are_right_out_of_order_too, large_problems);
    add_table_test(tests, a_non_finite_b_reaches_only_the_outputs_that_depend_on_it,
                   triangular_problems);
    tcase_add_test(tests, a_triangle_is_read_in_the_main_loop);
    tcase_add_test(tests, scalars_and_buffers_that_a_routine_cannot_take_are_refused);
    tcase_add_loop_test(
        tests, trsm_has_the_backward_error_of_the_hosts_on_ill_conditioned_triangles, 0, 4);
}
