/* libclgemm_blas's routines beside GEMM, on the paths that Netlib's testers do not take on a CPU.
 */
#include "blas.h"
#include "support/exercise.h"

#include <dlfcn.h>

/* Calls the Fortran function on the exercise's host arrays, and judges what it leaves. */
static void check_routine(void *library, const char *text)
{
    const struct session *session = shared_session();
    const struct problem problem = problem_of(text);
    const clgemm_blas *blas = &problem.blas;
    const clgemm_type type = problem.formula.type;
    const double imaginary = is_complex(type);
    struct exercise exercise;
    exercise_init(&exercise, session, &problem,
                  (struct recipe){2, 3, imaginary, imaginary, .tail = 64});
    const struct array *arrays = exercise.arrays, *out = &arrays[CLGEMM_BUFFER_OUT];
    double alpha[2], beta[2];
    element_set(alpha, out->type, 0, exercise.operands.alpha);
    element_set(alpha, out->type, 1, exercise.operands.alpha_imag);
    element_set(beta, out->type, 0, exercise.operands.beta);
    element_set(beta, out->type, 1, exercise.operands.beta_imag);
    char name[16];
    snprintf(name, sizeof name, "%c%s_", "sdcz"[(out->type == CLGEMM_F64) + 2 * is_complex(type)],
             clg_kind_of(&problem) -> name);
    typedef const void *any;
    void (*routine)(any, any, any, any, any, any, any, any, any, any, any, any) =
        dlsym(library, name);
    any side = &"LR"[blas->side - CLGEMM_LEFT], uplo = &"UL"[blas->uplo - CLGEMM_UPPER];
    any trans = &"NTC"[blas->trans - CLGEMM_NO_TRANS], diag = &"NU"[blas->diag - CLGEMM_NON_UNIT];
    any a = arrays[CLGEMM_BUFFER_A].stored, b = arrays[CLGEMM_BUFFER_B].stored;
    any c = memcpy(exercise.result, out->stored, out->bytes);
#define INTEGER(field) (&(int){(int)blas->field})
    if (has_triangular_a(&problem))
        routine(side, uplo, trans, diag, INTEGER(m), INTEGER(n), alpha, a, INTEGER(lda), c,
                INTEGER(ldb), NULL);
    else if (has_side(blas))
        routine(side, uplo, INTEGER(m), INTEGER(n), alpha, a, INTEGER(lda), b, INTEGER(ldb), beta,
                c, INTEGER(ldc));
    else if (is_rank_2k_update(blas))
        routine(uplo, trans, INTEGER(n), INTEGER(k), alpha, a, INTEGER(lda), b, INTEGER(ldb), beta,
                c, INTEGER(ldc));
    else
        routine(uplo, trans, INTEGER(n), INTEGER(k), alpha, a, INTEGER(lda), beta, c, INTEGER(ldc),
                NULL, NULL);
    assert_cl(clEnqueueWriteBuffer(session->queue, out->memory, CL_TRUE, 0, out->bytes, c, 0, NULL,
                                   NULL));
    ck_assert_msg(!exercise_check(&exercise, session->queue), "%s: %s", text,
                  clgemm_error_message());
    exercise_free(&exercise);
}

/* Their gaps are too large for a CPU to work in place. */
static const struct {
    const char *problem, *most_bytes, *line;
} copied[] = {
    {"syrk n=37 k=5 layout=col ldc=900", "8e3", "ssyrk 37 x 37 x 5 in 1 pieces"},
    {"syrk n=1801 k=2 layout=col ldc=2500", "14e6", "ssyrk 1801 x 1801 x 2 in 1 pieces"},
    {"syr2k n=1801 k=2 layout=col uplo=upper ldc=2500", "14e6",
     "ssyr2k 1801 x 1801 x 2 in 1 pieces"},
    {"symm m=21 n=301 layout=col ldc=99", "8e3", "ssymm 21 x 301 x 21 in 4 pieces"},
    {"trmm m=301 n=21 layout=col side=right", "8e3", "strmm 301 x 21 x 21 in 4 pieces"},
    {"trsm m=21 n=301 layout=col uplo=upper", "8e3", "strsm 21 x 301 x 21 in 4 pieces"},
};

START_TEST(a_routine_is_copied_and_only_its_triangle_comes_back)
{
    void *library = load_drop_in();
    setenv("CLGEMM_BLAS_MAX_BYTES", copied[_i].most_bytes, 1);
    check_routine(library, copied[_i].problem);
    assert_contains(read_text("log"), copied[_i].line);
}
END_TEST

START_TEST(plain_loops_have_every_routine)
{
    static const char *const routines[] = {"symm m=5 n=7 side=right",
                                           "hemm m=5 n=7",
                                           "hemm m=5 n=7 side=right",
                                           "syrk n=5 k=7 trans=1",
                                           "herk n=5 k=7",
                                           "syr2k n=5 k=7",
                                           "her2k n=5 k=7 trans=conj",
                                           "trmm m=5 n=7 trans=conj",
                                           "trmm m=5 n=7 side=right diag=unit",
                                           "trsm m=5 n=7 diag=unit",
                                           "trsm m=5 n=7 side=right trans=conj"};
    void *library = load_drop_in();
    shared_session();
    setenv("CLGEMM_DEVICE", "abacus", 1);
    for (size_t i = 0; i < 4 * COUNT_OF(routines); i++) {
        char text[CLGEMM_MAX_TEXT];
        const char *routine = routines[i / 4];
        snprintf(text, sizeof text, "%s layout=col uplo=%s type=%s", routine,
                 i % 2 ? "upper" : "lower",
                 i & 2             ? "c64"
                 : *routine == 'h' ? "c32"
                                   : "f32");
        check_routine(library, text);
    }
    assert_contains(read_text("log"), "leaving every call to the host");
}
END_TEST

static int launches_before_failing = -1;

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): cl.h has its own style */
cl_int clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel kernel, cl_uint rank,
                              const size_t *offset, const size_t *global, const size_t *local,
                              cl_uint num_wait, const cl_event *wait, cl_event *event)
{
    __typeof__(clEnqueueNDRangeKernel) *drivers = dlsym(RTLD_NEXT, "clEnqueueNDRangeKernel");
    if (launches_before_failing == 0)
        return CL_OUT_OF_RESOURCES;
    launches_before_failing -= launches_before_failing > 0;
    return drivers(queue, kernel, rank, offset, global, local, num_wait, wait, event);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

START_TEST(the_host_finds_its_operands_whole_if_a_later_launch_fails)
{
    const char *problem = _i ? "syr2k n=9 k=5 layout=col" : "trsm m=300 n=3 layout=col";
    void *library = load_drop_in();
    launches_before_failing = _i ? 1 : 2;
    check_routine(library, problem);
    assert_contains(read_text("log"), "the host finishes it");
    launches_before_failing = -1;
    check_routine(library, problem);
    ck_assert_int_eq(count_in_log("the host finishes it"), 1);
}
END_TEST

void add_routine_tests(TCase *tests)
{
    add_table_test(tests, a_routine_is_copied_and_only_its_triangle_comes_back, copied);
    tcase_add_test(tests, plain_loops_have_every_routine);
    tcase_add_loop_test(tests, the_host_finds_its_operands_whole_if_a_later_launch_fails, 0, 2);
}
