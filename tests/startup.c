/* Bringing a driver into the process: from many threads at once, and with the program's signals
 * left to the program. Each test has a process of its own, in which no driver has started. */
#include "support/suite.h"
#include "tooling.h"

#include <dlfcn.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <unistd.h>

enum { THREADS = 4 };

static pthread_barrier_t all_ready;

static void *create_context(void *context)
{
    pthread_barrier_wait(&all_ready);
    clgemm_context_create(context, NULL, NULL);
    return NULL;
}

START_TEST(threads_start_the_driver_at_once)
{
    clgemm_context *contexts[THREADS];
    pthread_barrier_init(&all_ready, NULL, THREADS);
    run_threads(create_context, contexts, THREADS, sizeof(clgemm_context *));
    for (int i = 0; i < THREADS; i++) {
        ck_assert_ptr_nonnull(contexts[i]);
        ck_assert_ptr_eq(contexts[i]->device.id, contexts[0]->device.id);
    }
    for (int i = 0; i < THREADS; i++)
        clgemm_context_destroy(contexts[i]);
}
END_TEST

static const int signals[] = {SIGHUP,  SIGINT,  SIGQUIT, SIGILL,  SIGTRAP, SIGABRT,
                              SIGBUS,  SIGFPE,  SIGUSR1, SIGSEGV, SIGUSR2, SIGPIPE,
                              SIGTERM, SIGXCPU, SIGXFSZ, SIGSYS};

static volatile sig_atomic_t caught[NSIG];

static void count(int number)
{
    caught[number]++;
}

static void count_with_cause(int number, siginfo_t *cause, void *context)
{
    caught[number] += cause->si_signo == number && context;
}

static void set_all(struct sigaction action)
{
    for (size_t i = 0; i < COUNT_OF(signals); i++)
        ck_assert_int_eq(sigaction(signals[i], &action, NULL), 0);
}

static void raise_all(int expected_count)
{
    for (size_t i = 0; i < COUNT_OF(signals); i++) {
        raise(signals[i]);
        ck_assert_msg(caught[signals[i]] == expected_count, "%s", strsignal(signals[i]));
    }
}

/* The kernel divides by s0, which is 0. No cache has it, since the process is in its source. */
static void compile_and_divide_by_zero(void)
{
    static int kernels;
    char text[CLGEMM_MAX_TEXT];
    snprintf(text, sizeof text, "matmul m=1 n=1 k=1 type=i32 expression=\"x / s0 + %d - %d\"",
             (int)getpid(), kernels++);
    setenv("CLGEMM_KERNEL", PLAIN_KERNEL, 1);
    clgemm_plan *plan = plan_of(text);
    clgemm_operands operands;
    clgemm_operands_init(&operands, sizeof operands);
    operands.a = operands.b = buffer_of(sizeof(int32_t), &(int32_t){7});
    operands.out = buffer_of(sizeof(int32_t), NULL);
    assert_ok(clgemm_plan_enqueue(plan, shared_session()->queue, &operands, 0, NULL, NULL));
    assert_cl(clFinish(shared_session()->queue));
    clReleaseMemObject(operands.a);
    clReleaseMemObject(operands.out);
    clgemm_plan_destroy(plan);
}

START_TEST(the_programs_handlers_still_run)
{
    static char memory[1 << 16];
    stack_t stack = {.ss_sp = memory, .ss_size = sizeof memory};
    ck_assert_int_eq(sigaltstack(&stack, NULL), 0);
    set_all(_i ? (struct sigaction){.sa_sigaction = count_with_cause, .sa_flags = SA_SIGINFO}
               : (struct sigaction){.sa_handler = count});
    for (int round = 1; round <= 2; round++) {
        compile_and_divide_by_zero();
        raise_all(round);
    }
    ck_assert_int_eq(sigaltstack(NULL, &stack), 0);
    ck_assert_ptr_eq(stack.ss_sp, memory);
}
END_TEST

START_TEST(ignored_signals_stay_ignored)
{
    set_all((struct sigaction){.sa_handler = SIG_IGN});
    compile_and_divide_by_zero();
    raise_all(0);
}
END_TEST

START_TEST(a_signal_left_at_its_default_ends_the_program)
{
    set_all((struct sigaction){.sa_handler = SIG_DFL});
    shared_session();
    raise(_i);
}
END_TEST

static sigjmp_buf after_division;

static void leave_division(int number)
{
    siglongjmp(after_division, number); /* NOLINT(bugprone-signal-handler): it is for this */
}

START_TEST(the_programs_own_division_by_zero_is_not_stepped_over)
{
    static volatile int seven = 7, zero, quotient;
    sigaction(SIGFPE, &(struct sigaction){.sa_handler = leave_division}, NULL);
    shared_session();
    if (sigsetjmp(after_division, 1))
        return;
    quotient = seven / zero; /* NOLINT(clang-analyzer-core.DivideZero) */
    ck_abort_msg("7 / 0 gave %d, and no signal", quotient);
}
END_TEST

/* A library that is loaded late stands in for a compiler that first runs in a build. */
static void load_a_driver(void *unused)
{
    (void)unused;
    struct sigaction drivers = {0};
    void *library = dlopen(getenv("CLGEMM_TEST_LAYER"), RTLD_LAZY);
    ck_assert_msg(library, "%s", dlerror());
    void *code = dlsym(library, "clFinish");
    memcpy(&drivers.sa_handler, &code, sizeof code);
    sigaction(SIGUSR1, &drivers, NULL);
    signal(SIGUSR2, count);
}

START_TEST(only_a_drivers_handlers_are_taken_back)
{
    struct sigaction now;
    signal(SIGUSR1, SIG_IGN);
    clg_call_keeping_signals(load_a_driver, NULL);
    ck_assert(!sigaction(SIGUSR1, NULL, &now) && now.sa_handler == SIG_IGN);
    ck_assert(!sigaction(SIGUSR2, NULL, &now) && now.sa_handler == count);
}
END_TEST

void add_tests(TCase *tests)
{
    static const int fatal[] = {SIGUSR1, SIGTERM, SIGFPE};
    tcase_add_loop_test(tests, threads_start_the_driver_at_once, 0, 5);
    tcase_add_loop_test(tests, the_programs_handlers_still_run, 0, 2);
    tcase_add_test(tests, ignored_signals_stay_ignored);
    for (size_t i = 0; i < COUNT_OF(fatal); i++)
        tcase_add_loop_test_raise_signal(tests, a_signal_left_at_its_default_ends_the_program,
                                         fatal[i], fatal[i], fatal[i] + 1);
#ifdef __x86_64__ /* where it traps */
    tcase_add_test(tests, the_programs_own_division_by_zero_is_not_stepped_over);
#endif
    tcase_add_test(tests, only_a_drivers_handlers_are_taken_back);
}
