/* Paths for CPUs that the survey's small problems seldom take. The device is posed with more cores
 * than it has, so some workers start only when others have taken from their shares. */
#include "support/exercise.h"

#define PANELS "cpu dots=0 vector_bytes=16 rows=4 vectors=3 turn=0 split_k=1 "
#define LAYER "conv batch=2 in_channels=36 out_channels=96 "
#define PHASES "depthwise width=4 pixels=4 block=16 group=1 fused=1"
#define STAGED "depthwise width=8 pixels=7 block=16 group=1"
#define FIRST_LAYER "conv batch=2 in_channels=3 out_channels=24 filter=3x3 stride=2x2 "
#define WIDE_GROUPS "conv batch=2 in_channels=48 out_channels=72 groups=3 filter=3x3 "
#define GROUPS "conv batch=2 in_channels=24 out_channels=48 groups=12 filter=3x3 stride=2x2 "

/* Neighbours share a program. */
static const struct {
    const char *filter, *problem;
} cases[] = {
    /* Runs of pieces, in tiles of one block and of several. */
    {PANELS "block_k=512 split_m=1", LAYER "input=33x31 filter=3x3 padding=1 constant_b=1"},
    {PANELS "block_k=64 split_m=2", LAYER "input=33x31 filter=3x3 padding=2x1 constant_b=1"},
    {PANELS "block_k=32 split_m=1",
     LAYER "input=40x3 filter=2x5 dilation=3x1 padding=4 constant_b=1"},
    {PANELS "block_k=128 block_kib=16", LAYER "input=3x2 filter=3x3 padding=1 constant_b=1"},
    {PANELS "block_k=64 split_m=2 share=0", "matmul m=1501 n=70 k=333 trans_a=1"},
    {PANELS "block_k=64 split_m=2 share=1", "matmul m=1501 n=70 k=333 trans_a=1"},
    /* A row of the filter in parts. */
    {PHASES, "conv input=150 in_channels=8 out_channels=16 groups=4 filter=37 stride=2 padding=20 "
             "pass=data_gradient"},
    /* Staged rows: whole, cut by padding, shorter than a vector, with gaps, and in layers. */
    {STAGED, FIRST_LAYER "input=9x61 padding=1 type=bf16"},
    {STAGED, FIRST_LAYER "input=5x2 padding=2x19 type=bf16"},
    {STAGED, FIRST_LAYER "input=9x33 in_pitch=4 type=bf16"},
    {STAGED, "conv input=4x5x23 in_channels=2 out_channels=8 filter=2x3x3 dilation=2 padding=2 "
             "type=u8 b_type=i8 zero_a=tensor"},
    /* Staged groups, which start inside a block and go on in the next. */
    {STAGED, WIDE_GROUPS "input=6x23 padding=1 constant_b=1"},
    {STAGED, WIDE_GROUPS "input=3x2 padding=2x11 in_pitch=51 constant_b=1"},
    {STAGED, WIDE_GROUPS "input=7x33 stride=2x2 padding=1 type=u8 b_type=i8 zero_a=tensor"},
    {STAGED, "conv input=5x17 in_channels=32 out_channels=32 groups=4 filter=3x2 padding=1 "
             "type=bf16 pass=data_gradient"},
    /* Phases with fewer taps, with fewer outputs, and with none. */
    {PHASES, GROUPS "input=13x31 padding=1 pass=data_gradient"},
    {PHASES, GROUPS "input=14x8 padding=0x2 pass=data_gradient"},
    {PHASES, GROUPS "input=1x1 padding=1 pass=data_gradient"},
};

START_TEST(cases_match_the_reference)
{
    struct session session = *shared_session();
    struct device device = session.context->device;
    if (!device.is_cpu || device.is_llvmpipe) {
        skip_test("the device is no CPU with a compiler for CPUs.");
        return;
    }
    device.compute_units = 2 * device.compute_units + 1;
    assert_ok(clg_context_create_bare(&session.context, session.context->cl, &device));
    clgemm_plan *plan = session_plan(&session, cases[_i].filter, cases[_i].problem);
    ck_assert_ptr_nonnull(plan);
    struct exercise exercise;
    /* In place, so that a piece which is computed twice shows. */
    exercise_init(&exercise, &session, &plan->problem,
                  (struct recipe){.alpha = 1, .beta = 1, .tail = 4096});
    assert_ok(exercise_run(&exercise, plan, session.queue));
    exercise_free(&exercise);
    /* A and B are not read then. */
    exercise_init(&exercise, &session, &plan->problem, (struct recipe){.alpha = 0, .beta = 1});
    assert_ok(exercise_run(&exercise, plan, session.queue));
    exercise_free(&exercise);
    clgemm_plan_destroy(plan);
    clgemm_context_destroy(session.context);
}
END_TEST

void add_tests(TCase *tests)
{
    add_table_test(tests, cases_match_the_reference, cases);
}
