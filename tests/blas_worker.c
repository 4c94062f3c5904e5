/* libclgemm_blas compiles in a worker, which the program neither waits for nor notices. */
#include "blas.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum { LARGE = 800, SMALL = 8, PAUSE_MICROSECONDS = 100000 };

static gemm *dgemm;

/* With an empty cache for PoCL too, which otherwise has no need of its linker. */
static void start(void)
{
    char folder[CLG_MAX_PATH];
    ck_assert_ptr_nonnull(getcwd(folder, sizeof folder));
    setenv("POCL_CACHE_DIR", folder, 1);
    dgemm = dlsym(load_drop_in(), "dgemm_");
    load_host("blas_32");
}

/* Returns whether the device did it. */
static bool multiply(int size)
{
    static double a[LARGE * LARGE], c[LARGE * LARGE];
    for (int i = 0; i < size * size; i++)
        a[i] = 2, c[i] = 0;
    int before = count_in_log(" in p") + count_in_log(" pieces\n"), wrong = 0;
    dgemm("n", "n", &size, &size, &size, &(double){1}, a, &size, a, &size, &(double){0}, c, &size);
    for (int i = 0; i < size * size; i++)
        wrong += c[i] != 4 * size;
    ck_assert_int_eq(wrong, 0);
    return count_in_log(" in p") + count_in_log(" pieces\n") > before;
}

/* Returns whether the device came to do it, rather than be given up. */
static bool multiply_until_settled(void)
{
    while (!count_in_log("clgemm_blas: leaving")) {
        if (multiply(LARGE))
            return true;
        usleep(PAUSE_MICROSECONDS);
    }
    return false;
}

/* A linker that this process had run would show in its children's page faults. */
static void assert_nothing_compiled_here(void)
{
    ck_assert_int_eq(count_in_log("clgemm: compiling"), 0);
    struct rusage usage;
    getrusage(RUSAGE_CHILDREN, &usage);
    ck_assert_int_lt(usage.ru_minflt, 500);
}

START_TEST(the_host_serves_a_call_until_its_kernel_is_ready)
{
    start();
    unsetenv("CLGEMM_KERNEL");
    ck_assert(!multiply(LARGE));
    assert_contains(read_text("log"), "the host serves it until its kernel is ready");
    ck_assert(multiply_until_settled());
    assert_nothing_compiled_here();
}
END_TEST

static void *interrupt_often(void *unused)
{
    while (kill(0, SIGINT) == 0)
        usleep(PAUSE_MICROSECONDS / 100);
    return unused;
}

static _Atomic int child_signals;

static void count_child_signals(int number)
{
    child_signals += number == SIGCHLD;
}

enum { IGNORES_CHILDREN, HAS_NO_LINKER, IS_INTERRUPTED, HAS_NO_STANDARD_INPUT, HABITS };

START_TEST(no_habit_of_the_programs_breaks_the_compiler)
{
    start();
    setenv("CLGEMM_BLAS_MIN_FLOP", "0", 1);
    if (_i == IGNORES_CHILDREN)
        signal(SIGCHLD, SIG_IGN);
    if (_i == HAS_NO_LINKER)
        setenv("PATH", "/nonexistent", 1);
    if (_i == HAS_NO_STANDARD_INPUT)
        close(STDIN_FILENO);
    if (_i == IS_INTERRUPTED) { /* as by Ctrl-C, which reaches the whole process group */
        pthread_t thread;
        ck_assert_int_eq(setpgid(0, 0), 0);
        sigaction(SIGINT,
                  &(struct sigaction){.sa_handler = count_child_signals, .sa_flags = SA_RESTART},
                  NULL);
        ck_assert_int_eq(pthread_create(&thread, NULL, interrupt_often, NULL), 0);
    }
    ck_assert(multiply(SMALL));
    assert_nothing_compiled_here();
}
END_TEST

/* The second time as a container's first process, which adopts orphans. */
START_TEST(the_worker_is_no_child_and_holds_no_pipe)
{
    start();
    setenv("CLGEMM_BLAS_MIN_FLOP", "0", 1);
    ck_assert_int_eq(prctl(PR_SET_CHILD_SUBREAPER, _i), 0);
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = count_child_signals}, NULL);
    int ends[2], output = dup(STDOUT_FILENO);
    ck_assert(pipe2(ends, O_NONBLOCK) == 0 && dup2(ends[1], STDOUT_FILENO) >= 0);
    ck_assert(multiply(SMALL));
    ck_assert(dup2(output, STDOUT_FILENO) >= 0 && close(ends[1]) == 0);
    ck_assert_int_eq(read(ends[0], &(char){0}, 1), 0);
    ck_assert(waitpid(-1, NULL, WNOHANG | (_i ? 0 : __WALL)) == -1 && errno == ECHILD);
    ck_assert_int_eq(child_signals, 0);
}
END_TEST

START_TEST(a_descriptor_that_the_program_has_reused_is_left_alone)
{
    start();
    setenv("CLGEMM_BLAS_MIN_FLOP", "0", 1);
    ck_assert(multiply(SMALL));
    int ends[2], type, replaced = 0;
    ck_assert_int_eq(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
    for (int descriptor = 0; descriptor < FD_SETSIZE; descriptor++) {
        struct ucred peer;
        if (!getsockopt(descriptor, SOL_SOCKET, SO_TYPE, &type, &(socklen_t){sizeof type}) &&
            type == SOCK_SEQPACKET &&
            !getsockopt(descriptor, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) &&
            peer.pid == getpid())
            replaced += dup2(ends[0], descriptor) >= 0;
    }
    ck_assert_int_eq(replaced, 1);
    ck_assert(multiply(SMALL + 1));
    ck_assert_int_eq(poll(&(struct pollfd){ends[1], POLLIN, 0}, 1, 0), 0);
}
END_TEST

START_TEST(without_a_cache_the_program_still_compiles_nothing)
{
    start();
    setenv("CLGEMM_CACHE", _i ? "" : "log/cache", 1);
    if (_i) { /* no folder at all */
        char drivers[CLG_MAX_PATH];
        setenv("CUDA_CACHE_PATH", getcwd(drivers, sizeof drivers), 1);
        unsetenv("XDG_CACHE_HOME");
        unsetenv("HOME");
    }
    ck_assert(!multiply_until_settled() && !multiply(LARGE));
    ck_assert_int_eq(count_in_log("set CLGEMM_CACHE to a writable folder"), 1);
    assert_nothing_compiled_here();
}
END_TEST

START_TEST(without_the_drivers_cache_the_program_still_compiles_nothing)
{
    start();
    setenv("POCL_KERNEL_CACHE", "0", 1);
    setenv("CLGEMM_BLAS_MIN_FLOP", "1", 1);
    ck_assert(multiply(SMALL) || count_in_log("turn its own cache on") == 1);
    assert_nothing_compiled_here();
}
END_TEST

START_TEST(a_threshold_of_zero_reaches_the_device_without_a_cache)
{
    start();
    setenv("CLGEMM_CACHE", "log/cache", 1);
    setenv("CLGEMM_BLAS_MIN_FLOP", "0", 1);
    ck_assert(multiply(SMALL));
    ck_assert_int_eq(count_in_log("compiling within the program"), 1);
}
END_TEST

START_TEST(a_compiler_that_crashes_costs_only_the_shape)
{
    start();
    setenv("CLGEMM_BLAS_MIN_FLOP", "0", 1);
    setenv("CLGEMM_KERNEL", "direct rows=1 columns=2 group=16 split_k=1", 1);
    setenv("CLGEMM_TEST_FAULT", "build-crash", 1);
    setenv("LD_PRELOAD", layer_path(), 1); /* for the worker alone */
    setenv("ASAN_OPTIONS", "verify_asan_link_order=0:detect_leaks=0:use_sigaltstack=0", 1);
    ck_assert(!multiply(SMALL) && !multiply(SMALL) && !multiply(SMALL + 1));
    ck_assert_int_eq(count_in_log("the driver crashed"), 2);
}
END_TEST

START_TEST(the_first_call_is_recorded_by_the_time_that_it_returns)
{
    start();
    setenv("CLGEMM_RECORD", "record", 1);
    ck_assert(multiply(LARGE));
    assert_contains(read_text("record"), "type=f64");
}
END_TEST

void add_worker_tests(TCase *tests)
{
    tcase_add_test(tests, the_host_serves_a_call_until_its_kernel_is_ready);
    tcase_add_loop_test(tests, no_habit_of_the_programs_breaks_the_compiler, 0, HABITS);
    tcase_add_loop_test(tests, the_worker_is_no_child_and_holds_no_pipe, 0, 2);
    tcase_add_test(tests, a_descriptor_that_the_program_has_reused_is_left_alone);
    tcase_add_loop_test(tests, without_a_cache_the_program_still_compiles_nothing, 0, 2);
    tcase_add_test(tests, without_the_drivers_cache_the_program_still_compiles_nothing);
    tcase_add_test(tests, a_threshold_of_zero_reaches_the_device_without_a_cache);
    tcase_add_test(tests, a_compiler_that_crashes_costs_only_the_shape);
    tcase_add_test(tests, the_first_call_is_recorded_by_the_time_that_it_returns);
}
