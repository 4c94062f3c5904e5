/* libclgemm_blas in front of another BLAS, with every call that it can take sent to the device. */
#include "blas.h"

#include <complex.h>
#include <dlfcn.h>
#include <fenv.h>
#include <float.h>
#include <signal.h>
#include <sys/mman.h>

#ifdef __SSE__
#include <pmmintrin.h>
#endif

#define CBLAS_GEMM(integer, scalar)                                                                \
    void(int layout, int trans_a, int trans_b, integer m, integer n, integer k, scalar alpha,      \
         const void *a, integer lda, const void *b, integer ldb, scalar beta, void *c,             \
         integer ldc)
typedef __typeof__(CBLAS_GEMM(int, double)) real_gemm;
typedef __typeof__(CBLAS_GEMM(int64_t, double)) wide_gemm;
typedef __typeof__(CBLAS_GEMM(int, const void *)) complex_gemm;

enum { COLUMNS = CLGEMM_COL_MAJOR, PLAIN = CLGEMM_NO_TRANS, CONJ_NO_TRANS = 114 };

static void *drop_in;

static void start(void)
{
    setenv("CLGEMM_BLAS_MIN_FLOP", "0", 1);
    drop_in = load_drop_in();
}

static double dot(double a0, double a1, double b0, double b1)
{
    gemm *dgemm = dlsym(drop_in, "dgemm_");
    const int one = 1, two = 2;
    double c;
    dgemm("n", "n", &one, &one, &two, &(double){1}, (double[]){a0, a1}, &one, (double[]){b0, b1},
          &two, &(double){0}, &c, &one);
    return c;
}

/* The driver's threads are there by the time that the caller changes its mode. */
static void start_on_the_device(void)
{
    start();
    load_host("blas_32");
    ck_assert(dot(1, 2, 3, 4) == 11);
    ck_assert_int_eq(count_in_log("dgemm 1 x 1 x 2 in "), 1);
}

static const struct {
    int mode;
    double sum, expected;
} roundings[] = {
    {FE_UPWARD, 0x1p-60, 1 + DBL_EPSILON},
    {FE_DOWNWARD, -0x1p-60, 1 - DBL_EPSILON / 2},
    {FE_TOWARDZERO, -0x1p-60, 1 - DBL_EPSILON / 2},
};

START_TEST(the_rounding_mode_is_obeyed)
{
    start_on_the_device();
    fesetround(roundings[_i].mode);
    ck_assert(dot(1, roundings[_i].sum, 1, 1) == roundings[_i].expected);
    fesetround(FE_TONEAREST);
    ck_assert(dot(1, roundings[_i].sum, 1, 1) == 1);
    ck_assert_int_eq(count_in_log("dgemm 1 x 1 x 2 in "), 2);
}
END_TEST

#ifdef __SSE__
START_TEST(modes_that_only_sse_knows_are_obeyed)
{
    start_on_the_device();
    const unsigned usual = _mm_getcsr();
    _mm_setcsr(usual | _MM_ROUND_UP);
    double rounded = dot(1, 0x1p-60, 1, 1);
    _mm_setcsr(usual | _MM_FLUSH_ZERO_ON);
    double flushed = dot(DBL_MIN, 0, 0.25, 0);
    _mm_setcsr(usual | _MM_DENORMALS_ZERO_ON);
    double ignored = dot(DBL_TRUE_MIN, 0, 0x1p100, 0);
    _mm_setcsr(usual);
    ck_assert(rounded > 1 && flushed == 0 && ignored == 0);
}
END_TEST

START_TEST(an_unmasked_exception_traps)
{
    start_on_the_device();
    signal(SIGFPE, SIG_DFL);
    feenableexcept(FE_OVERFLOW);
    dot(DBL_MAX, 0, 2, 0);
}
END_TEST
#endif

/* Stands in front of the driver's, to fail after so many reads. */
static int reads_before_failing = -1;

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): cl.h has its own style */
cl_int clEnqueueReadBufferRect(cl_command_queue queue, cl_mem buffer, cl_bool blocks,
                               const size_t *origin, const size_t *host_origin,
                               const size_t *region, size_t pitch, size_t slice, size_t host_pitch,
                               size_t host_slice, void *host, cl_uint num_wait,
                               const cl_event *wait, cl_event *event)
{
    __typeof__(clEnqueueReadBufferRect) *drivers = dlsym(RTLD_NEXT, __func__);
    if (reads_before_failing == 0)
        return CL_OUT_OF_RESOURCES;
    reads_before_failing -= reads_before_failing > 0;
    return drivers(queue, buffer, blocks, origin, host_origin, region, pitch, slice, host_pitch,
                   host_slice, host, num_wait, wait, event);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

static const struct {
    int reads;
    bool from_a_thread;
} failures[] = {{0, false}, {0, true}, {1, false}, {5, false}, {5, true}};

START_TEST(a_host_that_calls_back_finishes_what_the_device_failed)
{
    enum { SIZE = 24, ELEMENTS = SIZE * SIZE };
    double a[ELEMENTS], c[ELEMENTS];
    for (int i = 0; i < ELEMENTS; i++)
        a[i] = i % SIZE, c[i] = i;
    start();
    setenv("CLGEMM_BLAS_MAX_BYTES", "0", 1);
    *(bool *)dlsym(load_host("blas_32"), "calls_back_from_a_thread") = failures[_i].from_a_thread;
    reads_before_failing = failures[_i].reads;
    real_gemm *dgemm = dlsym(drop_in, "cblas_dgemm");
    dgemm(COLUMNS, PLAIN, PLAIN, SIZE, SIZE, SIZE, 1, a, SIZE, a, SIZE, 2, c, SIZE);
    for (int i = 0; i < ELEMENTS; i++)
        ck_assert_double_eq(c[i], 2 * i + i % SIZE * SIZE * (SIZE - 1) / 2.0);
    assert_contains(read_text("log"), "the host finishes it");
}
END_TEST

#define FAR ((INT64_C(1) << 32) + 1)

/* 1 and 2 side by side, and 4 at FAR. */
static const double *far_apart(void)
{
    const size_t bytes = (FAR + 1) * sizeof(double);
    double *a = mmap(NULL, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    ck_assert(a != MAP_FAILED && !mprotect(a, 1, PROT_READ | PROT_WRITE) &&
              !mprotect(a + FAR - 1, 1, PROT_READ | PROT_WRITE));
    a[0] = 1, a[1] = 2, a[FAR] = 4;
    return a;
}

START_TEST(integers_of_64_bits_reach_their_blas_whole)
{
    setenv("CLGEMM_BLAS_MIN_FLOP", _i ? "0" : "", 1);
    drop_in = load_drop_in();
    load_host("blas_64");
    const double *a = far_apart(), b[] = {1, 1};
    const int64_t one = 1, two = 2, lda = FAR;
    double by_fortran, by_cblas;
    gemm *fortran = dlsym(drop_in, "dgemm_");
    wide_gemm *cblas = dlsym(drop_in, "cblas_dgemm");
    fortran("n", "n", &one, &one, &two, b, a, &lda, b, &two, &(double){0}, &by_fortran, &one);
    cblas(COLUMNS, PLAIN, PLAIN, 1, 1, 2, 1, a, FAR, b, 2, 0, &by_cblas, 1);
    ck_assert(by_fortran == 5 && by_cblas == 5);
}
END_TEST

START_TEST(each_plug_in_keeps_its_own_blas)
{
    start();
    double (*narrow)(const double *, int32_t) = dlsym(load_host("blas_32"), "sum_of_two");
    double (*wide)(const double *, int64_t) = dlsym(load_host("blas_64"), "sum_of_two");
    const double *a = far_apart();
    ck_assert(narrow(a, 1) == 3 && wide(a, FAR) == 5);
    ck_assert_int_eq(count_in_log("dgemm 1 x 1 x 2 in "), 1);
}
END_TEST

START_TEST(openblas_keeps_its_extensions_and_its_leniency)
{
    start();
    if (!dlopen("libopenblas.so.0", RTLD_NOW | RTLD_LOCAL)) {
        skip_test("there is no libopenblas.so.0");
        return;
    }
    const double complex a = 1 + 2 * I, b = 3, one = 1, zero = 0;
    double complex by_cblas, by_fortran, untouched = 7;
    const int size = 1;
    complex_gemm *cblas = dlsym(drop_in, "cblas_zgemm");
    gemm *fortran = dlsym(drop_in, "zgemm_");
    cblas(CLGEMM_ROW_MAJOR, CONJ_NO_TRANS, PLAIN, 1, 1, 1, &one, &a, 1, &b, 1, &zero, &by_cblas, 1);
    fortran("r", "n", &size, &size, &size, &one, &a, &size, &b, &size, &zero, &by_fortran, &size);
    cblas(COLUMNS, PLAIN, PLAIN, 0, 1, 1, &one, &a, 0, &b, 1, &zero, &untouched, 0);
    ck_assert(by_cblas == 3 - 6 * I && by_fortran == by_cblas && untouched == 7);
}
END_TEST

START_TEST(only_blocks_that_share_no_element_go_to_the_device)
{
    start();
    load_host("blas_32");
    real_gemm *dgemm = dlsym(drop_in, "cblas_dgemm");
    double rows[] = {1, 0, 2, 0}, scale = 3;
    dgemm(COLUMNS, PLAIN, PLAIN, 1, 2, 1, 1, &scale, 1, rows, 2, 0, rows + 1, 2);
    ck_assert(rows[1] == 3 && rows[3] == 6);
    dgemm(COLUMNS, PLAIN, PLAIN, 1, 2, 1, 1, &scale, 1, rows, 2, 0, rows, 2);
    ck_assert(rows[0] == 3 && rows[2] == 6);
    ck_assert_int_eq(count_in_log("dgemm 1 x 2 x 1 in "), 1);
}
END_TEST

void add_host_tests(TCase *tests)
{
    add_table_test(tests, the_rounding_mode_is_obeyed, roundings);
#ifdef __SSE__
    tcase_add_test(tests, modes_that_only_sse_knows_are_obeyed);
    tcase_add_test_raise_signal(tests, an_unmasked_exception_traps, SIGFPE);
#endif
    add_table_test(tests, a_host_that_calls_back_finishes_what_the_device_failed, failures);
    tcase_add_loop_test(tests, integers_of_64_bits_reach_their_blas_whole, 0, 2);
    tcase_add_test(tests, each_plug_in_keeps_its_own_blas);
    tcase_add_test(tests, openblas_keeps_its_extensions_and_its_leniency);
    tcase_add_test(tests, only_blocks_that_share_no_element_go_to_the_device);
}
