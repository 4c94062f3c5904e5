/* libclgemm_blas in a program that has no other BLAS, and what the suite's other files share. */
#include "blas.h"

#include <complex.h>
#include <dlfcn.h>
#include <fenv.h>
#include <math.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

static gemm *sgemm, *zgemm;

enum { M = 37, N = 29, K = 45, LD = 47, ELEMENTS = LD * LD };

static double complex element(const double complex *matrix, char transpose, int row, int column)
{
    if (transpose == 'n')
        return matrix[column * LD + row];
    return transpose == 't' ? matrix[row * LD + column] : conj(matrix[row * LD + column]);
}

/* Returns whether the product is exact, and the gaps in C untouched. */
static bool multiplies(const char *transposes)
{
    double complex(*data)[ELEMENTS] = malloc(4 * sizeof *data);
    double complex *a = data[0], *b = data[1], *c = data[2], *expected = data[3];
    const double complex alpha = 2 - I, beta = I;
    uint64_t random = 0;
    for (int i = 0; i < 3 * ELEMENTS; i++)
        data[i / ELEMENTS][i % ELEMENTS] =
            (double)(next_random(&random) % 9) + (double)(next_random(&random) % 9) * I;
    memcpy(expected, c, sizeof *data);
    for (int i = 0; i < M * N; i++) {
        double complex *out = &expected[i / M * LD + i % M];
        *out *= beta;
        for (int k = 0; k < K; k++)
            *out +=
                alpha * element(a, transposes[0], i % M, k) * element(b, transposes[1], k, i / M);
    }
    zgemm(&transposes[0], &transposes[1], &(int){M}, &(int){N}, &(int){K}, &alpha, a, &(int){LD}, b,
          &(int){LD}, &beta, c, &(int){LD});
    bool is_exact = true;
    for (int i = 0; i < ELEMENTS; i++)
        is_exact &= c[i] == expected[i];
    free(data);
    return is_exact;
}

/* Check forks for each test, and a library that was there before would leave the device alone. */
void *load_drop_in(void)
{
    void *library = dlopen(getenv("CLGEMM_TEST_BLAS"), RTLD_NOW | RTLD_GLOBAL);
    ck_assert_msg(library, "%s", dlerror());
    setenv("CLGEMM_KERNEL", QUICK_KERNEL, 0);
    capture_log();
    setvbuf(stderr, NULL, _IONBF, 0);
    return library;
}

const char *layer_path(void)
{
    const char *path = getenv("CLGEMM_TEST_LAYER");
    ck_assert_ptr_nonnull(path);
    return path;
}

void *load_host(const char *name)
{
    const char *layer = layer_path();
    char path[CLG_MAX_PATH];
    snprintf(path, sizeof path, "%.*s/%s.so", (int)(strrchr(layer, '/') - layer), layer, name);
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    ck_assert_msg(library, "%s", dlerror());
    return library;
}

int count_in_log(const char *text)
{
    int count = 0;
    for (const char *at = read_text("log"); (at = strstr(at, text)); at++)
        count++;
    return count;
}

static void start(void)
{
    void *library = load_drop_in();
    sgemm = dlsym(library, "sgemm_");
    zgemm = dlsym(library, "zgemm_");
    ck_assert(sgemm && zgemm);
}

START_TEST(operands_larger_than_a_buffer_go_in_pieces)
{
    start();
    setenv("CLGEMM_BLAS_MAX_BYTES", _i ? "8e3" : "0", 1);
    ck_assert(multiplies("nn") && multiplies("ct"));
    assert_contains(read_text("log"), "pieces\n");
    ck_assert_ptr_null(strstr(read_text("log"), "the host"));
}
END_TEST

/* Each has a matrix of several chunks, whose columns have gaps on the host and on the device: A, B,
 * a C that is read, one that is not, and columns that are longer than a chunk. */
static const struct {
    int m, n, k, beta;
} chunked[] = {
    {1501, 3, 3001, 0}, {3, 500, 9001, 0}, {9001, 500, 2, 1}, {9001, 500, 2, 0}, {1100001, 5, 4, 0},
};

static float *matrix_with_gaps(int rows, int columns)
{
    size_t count = (size_t)(rows + 2) * (size_t)columns;
    float *matrix = malloc(count * sizeof *matrix);
    uint64_t random = count;
    for (size_t i = 0; i < count; i++)
        matrix[i] = (float)(next_random(&random) % 9) - 4;
    return matrix;
}

START_TEST(large_matrices_go_in_chunks)
{
    const int m = chunked[_i].m, n = chunked[_i].n, k = chunked[_i].k, lda = m + 2, ldb = k + 2;
    const float alpha = 1, beta = (float)chunked[_i].beta;
    float *a = matrix_with_gaps(m, k), *b = matrix_with_gaps(k, n), *c = matrix_with_gaps(m, n);
    float *expected = matrix_with_gaps(m, n);
    for (int i = 0; i < m * n; i++) {
        float *out = &expected[i / m * lda + i % m];
        *out *= beta;
        for (int step = 0; step < k; step++)
            *out += a[step * lda + i % m] * b[i / m * ldb + step];
    }
    start();
    setenv("CLGEMM_BLAS_MAX_BYTES", "17.7e6", 1); /* so that a CPU cannot work in place */
    sgemm("n", "n", &m, &n, &k, &alpha, a, &lda, b, &ldb, &beta, c, &lda);
    int wrong = 0;
    for (int i = 0; i < lda * n; i++)
        wrong += c[i] != expected[i];
    ck_assert_int_eq(wrong, 0);
    assert_contains(read_text("log"), "pieces\n");
    free(a);
    free(b);
    free(c);
    free(expected);
}
END_TEST

static const struct {
    const char *name, *value, *cause;
} mistakes[] = {
    {"CLGEMM_DEVICE", "abacus", "no device matches \"abacus\" (from CLGEMM_DEVICE)"},
    {"CLGEMM_RECORD", "missing/record", "CLGEMM_RECORD: cannot write missing/record"},
    {"CLGEMM_KERNEL", "abacus", "CLGEMM_KERNEL: "},
};

START_TEST(a_mistaken_setting_is_named_once_and_the_answer_is_still_right)
{
    start();
    unsetenv("CLGEMM_LOG");
    setenv(mistakes[_i].name, mistakes[_i].value, 1);
    ck_assert(multiplies("nc") && multiplies("tn"));
    assert_contains(read_text("log"), mistakes[_i].cause);
    ck_assert_int_eq(count_in_log("\n"), 1);
}
END_TEST

START_TEST(plain_loops_round_as_the_caller_asks_and_keep_infinities)
{
    const float a[] = {1, INFINITY, 0x1p-40F, 1}, b[] = {1, 1}, one = 1, zero = 0;
    const int two = 2;
    float c[2];
    start();
    fesetround(FE_UPWARD);
    feclearexcept(FE_INVALID);
    sgemm("n", "n", &two, &(int){1}, &two, &one, a, &two, b, &two, &zero, c, &two);
    ck_assert(c[0] > 1 && c[1] == INFINITY && !fetestexcept(FE_INVALID));
}
END_TEST

START_TEST(a_bad_argument_ends_the_program_as_the_reference_does)
{
    void (*cblas)(int, int, int, int, int, int, float, const float *, int, const float *, int,
                  float, float *, int) = dlsym(load_drop_in(), "cblas_sgemm");
    const int one = 1;
    float x = 1;
    start();
    fflush(NULL);
    if (fork() == 0) {
        if (_i)
            cblas(CLGEMM_ROW_MAJOR, CLGEMM_NO_TRANS, CLGEMM_NO_TRANS, 1, 1, 1, x, &x, 0, &x, 1, x,
                  &x, 1);
        else
            sgemm("n", "r", &one, &one, &one, &x, &x, &one, &x, &one, &x, &x, &one);
        _exit(EXIT_SUCCESS);
    }
    int status;
    ck_assert(wait(&status) > 0 && WEXITSTATUS(status) == EXIT_FAILURE);
    assert_contains(read_text("log"),
                    _i ? "Parameter 9 to routine cblas_sgemm" : "SGEMM  parameter number 2");
}
END_TEST

static volatile sig_atomic_t caught;

static void catch_signal(int number)
{
    caught = number;
}

START_TEST(the_programs_signal_handlers_still_run)
{
    static const int numbers[] = {SIGHUP,  SIGINT,  SIGQUIT, SIGTERM, SIGUSR1,
                                  SIGUSR2, SIGPIPE, SIGXCPU, SIGFPE,  SIGSEGV};
    start();
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        sigaction(numbers[i], &(struct sigaction){.sa_handler = catch_signal}, NULL);
    ck_assert(multiplies("nn"));
    assert_contains(read_text("log"), "zgemm 37 x 29 x 45 in ");
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        raise(numbers[i]);
        ck_assert_int_eq(caught, numbers[i]);
    }
}
END_TEST

/* A thread of the driver's that did not block it would take it, and the program would end. */
START_TEST(a_signal_that_is_blocked_later_waits_for_the_program)
{
    start();
    ck_assert(multiplies("nn"));
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGUSR2);
    pthread_sigmask(SIG_BLOCK, &set, NULL);
    kill(getpid(), SIGUSR2);
    ck_assert(multiplies("nn"));
    ck_assert_int_eq(sigtimedwait(&set, NULL, &(struct timespec){0}), SIGUSR2);
}
END_TEST

START_TEST(a_forked_child_leaves_the_device_alone)
{
    start();
    ck_assert(multiplies("nn"));
    assert_contains(read_text("log"), "zgemm 37 x 29 x 45 in ");
    capture_log();
    if (fork() == 0)
        _exit(!multiplies("nn"));
    int status;
    ck_assert(wait(&status) > 0 && status == 0);
    ck_assert_str_eq(read_text("log"), "");
}
END_TEST

START_TEST(a_small_call_finds_a_blas_that_was_loaded_privately)
{
    start();
    setenv("CLGEMM_BLAS_MIN_FLOP", "many", 1);
    if (!dlopen("libblas.so.3", RTLD_NOW | RTLD_LOCAL)) {
        skip_test("there is no libblas.so.3");
        return;
    }
    ck_assert(multiplies("tn"));
    ck_assert_str_eq(read_text("log"), "clgemm_blas: ignoring CLGEMM_BLAS_MIN_FLOP=many; give a "
                                       "number such as 0 or 1e9\n");
}
END_TEST

START_TEST(the_callers_floating_point_flags_and_traps_are_left_alone)
{
    start();
    unsetenv("CLGEMM_KERNEL");
    feclearexcept(FE_ALL_EXCEPT);
    feenableexcept(FE_DIVBYZERO | FE_INVALID);
    ck_assert(multiplies("nn"));
    ck_assert_int_eq(fetestexcept(FE_DIVBYZERO | FE_INVALID | FE_OVERFLOW), 0);
}
END_TEST

static void *multiply_often(void *is_exact)
{
    for (int i = 0; i < 5; i++)
        *(bool *)is_exact &= multiplies("nn");
    return NULL;
}

START_TEST(threads_may_call_at_once)
{
    bool are_exact[] = {true, true, true, true};
    start();
    run_threads(multiply_often, are_exact, COUNT_OF(are_exact), sizeof *are_exact);
    ck_assert(!memchr(are_exact, false, sizeof are_exact));
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, operands_larger_than_a_buffer_go_in_pieces, 0, 2);
    add_table_test(tests, large_matrices_go_in_chunks, chunked);
    add_table_test(tests, a_mistaken_setting_is_named_once_and_the_answer_is_still_right, mistakes);
    tcase_add_test(tests, plain_loops_round_as_the_caller_asks_and_keep_infinities);
    tcase_add_loop_test(tests, a_bad_argument_ends_the_program_as_the_reference_does, 0, 2);
    tcase_add_test(tests, the_programs_signal_handlers_still_run);
    tcase_add_test(tests, a_signal_that_is_blocked_later_waits_for_the_program);
    tcase_add_test(tests, a_forked_child_leaves_the_device_alone);
    tcase_add_test(tests, a_small_call_finds_a_blas_that_was_loaded_privately);
    tcase_add_test(tests, the_callers_floating_point_flags_and_traps_are_left_alone);
    tcase_add_test(tests, threads_may_call_at_once);
    add_host_tests(tests);
    add_routine_tests(tests);
    add_worker_tests(tests);
}
