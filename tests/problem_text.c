/* The one-line form of a problem, which databases and workload files depend on. */
#include "support/sampler.h"
#include "tooling.h"

#define MATMUL "matmul m=4 n=5 k=6"
#define CONV "conv batch=1 input=8x9 in_channels=4 out_channels=6 filter=3x2"

enum { SAMPLES = 5000 };

static const char *canonical(const char *text)
{
    static char printed[CLGEMM_MAX_TEXT];
    struct problem problem = problem_of(text);
    clg_problem_print(&problem, printed);
    return printed;
}

START_TEST(each_matmul_key_sets_its_field)
{
    const char *text = MATMUL " batch=7 layout=col trans_a=1 trans_b=1 lda=10 ldb=11 ldc=12 "
                              "stride_a=0 stride_b=100 stride_c=200 out_type=f16 math=tf32 "
                              "bias=row unaligned=1";
    clgemm_matmul expected;
    clgemm_matmul_init(&expected, sizeof expected);
    expected.m = 4, expected.n = 5, expected.k = 6, expected.batch[0] = 7;
    expected.lda = 10, expected.ldb = 11, expected.ldc = 12;
    expected.stride_a[0] = 0, expected.stride_b[0] = 100, expected.stride_c[0] = 200;
    expected.layout = CLGEMM_COL_MAJOR;
    expected.trans_a = expected.trans_b = CLGEMM_TRANS;
    expected.out_type = CLGEMM_F16, expected.math = CLGEMM_MATH_TF32;
    expected.bias = CLGEMM_PER_ROW, expected.unaligned = 1;
    struct problem resolved;
    assert_ok(clg_problem_from_matmul(&resolved, &expected));
    clgemm_matmul matmul;
    char printed[CLGEMM_MAX_TEXT];
    clgemm_matmul_init(&matmul, sizeof matmul);
    assert_ok(clgemm_matmul_parse(&matmul, text));
    ck_assert_mem_eq(&matmul, &resolved.matmul, sizeof matmul);
    assert_ok(clgemm_matmul_print(&expected, printed, sizeof printed));
    ck_assert_str_eq(printed, text);
}
END_TEST

START_TEST(each_conv_key_sets_its_field)
{
    const char *text = "conv batch=2 input=20x21x22 in_channels=4 out_channels=6 filter=1x2x3 "
                       "stride=4x5x6 padding=7x8x9 padding_after=0x1x2 dilation=3x2x1 groups=2 "
                       "type=bf16 out_type=f32 bias=1 unaligned=1";
    const clgemm_conv expected = {.struct_size = sizeof expected,
                                  .rank = 3,
                                  .batch = 2,
                                  .in_channels = 4,
                                  .out_channels = 6,
                                  .groups = 2,
                                  .input = {20, 21, 22},
                                  .filter = {1, 2, 3},
                                  .stride = {4, 5, 6},
                                  .dilation = {3, 2, 1},
                                  .padding = {7, 8, 9},
                                  .padding_after = {0, 1, 2},
                                  .in_pitch = 4,
                                  .out_pitch = 6,
                                  .c_pitch = CLGEMM_AS_OUTPUT,
                                  .type = CLGEMM_BF16,
                                  .b_type = CLGEMM_BF16,
                                  .c_type = CLGEMM_F32,
                                  .bias_type = CLGEMM_F32,
                                  .scale_type = CLGEMM_F32,
                                  .extra_type = {CLGEMM_F32, CLGEMM_F32, CLGEMM_F32},
                                  .out_type = CLGEMM_F32,
                                  .bias = CLGEMM_PER_COLUMN,
                                  .unaligned = 1};
    clgemm_conv conv;
    char printed[CLGEMM_MAX_TEXT];
    clgemm_conv_init(&conv, sizeof conv);
    assert_ok(clgemm_conv_parse(&conv, text));
    ck_assert_mem_eq(&conv, &expected, offsetof(clgemm_conv, unaligned) + sizeof conv.unaligned);
    assert_ok(clgemm_conv_print(&expected, printed, sizeof printed));
    ck_assert_str_eq(printed, text);
}
END_TEST

static const struct {
    const char *typed, *printed;
} spellings[] = {
    {"  MatMul\tK=6  N = 5 m=004 \r\n", MATMUL},
    {MATMUL "# m=9", MATMUL},
    {MATMUL " batch=1 layout=row trans_a=0 trans_b=false lda=6 ldb=5 ldc=5 type=f32 out_type=f32 "
            "math=plain bias=0 unaligned=0",
     MATMUL},
    {MATMUL " stride_a=0 stride_c=1000", MATMUL},
    {MATMUL " batch=2 lda=8 stride_a=32", MATMUL " batch=2 lda=8"},
    {MATMUL " bias=column trans_b=TRUE layout=column", MATMUL " layout=col trans_b=1 bias=1"},
    {MATMUL " out_type=BF16 type=bf16", MATMUL " type=bf16"},
    {"matmul m=1 n=5 k=6 lda=99", "matmul m=1 n=5 k=6"},
    {"matmul m=0 n=0 k=0", "matmul m=0 n=0 k=0"},
    {"matmul m=2000000000 n=1 k=1", "matmul m=2000000000 n=1 k=1"},
    {"conv filter=3X2 out_channels=6 in_channels=4 input=8X9", CONV},
    {CONV " stride=1 dilation=1x1 padding=0 groups=1", CONV},
    {CONV " stride=2 padding=1 padding_after=1x1", CONV " stride=2x2 padding=1x1"},
    {CONV " padding_after=1", CONV " padding_after=1x1"},
    {"conv input=8 in_channels=1 out_channels=1 filter=3",
     "conv batch=1 input=8 in_channels=1 out_channels=1 filter=3"},
};

START_TEST(one_problem_has_one_printed_form)
{
    ck_assert_str_eq(canonical(spellings[_i].typed), spellings[_i].printed);
}
END_TEST

static const struct {
    const char *text, *cause;
} mistakes[] = {
    {"", "starts with matmul or conv"},
    {"gemm m=4 n=5 k=6", "not \"gemm\""},
    {"m=4 n=5 k=6", "not \"m=4\""},
    {"matmul 4 5 6", "expected key=value after \"matmul\", found \"4\""},
    {"matmul m=4 n=5", "k is missing"},
    {"matmul m= n=5 k=6", "give m one value"},
    {"matmul m=4 n=5 k=", "k=: give k one value"},
    {"matmul m=4,n=5,k=6", "put a space"},
    {"matmul m=4, n=5, k=6", "m=4,: expected one whole number"},
    {"matmul m=-4 n=5 k=6", "m=-4: expected one whole number"},
    {"matmul m=4.0 n=5 k=6", "m=4.0: expected"},
    {"matmul m=1,024 n=5 k=6", "m=1,024: expected"},
    {"matmul m=1e3 n=5 k=6", "m=1e3: expected"},
    {"matmul m=4k n=5 k=6", "m=4k: expected"},
    {"matmul m=0x10 n=5 k=6", "m=0x10: expected"},
    {"matmul m=2000000001 n=5 k=6", "m is 2000000001; it must be from 0 to 2000000000"},
    {"matmul m=18446744073709551620 n=5 k=6", "m=18446744073709551620: expected"},
    {"matmul m=2000000000 n=2000000000 k=1", "the size of the output overflows"},
    {"matmul\u00a0m=4 n=5 k=6", "column 7 is not plain ASCII"},
    {MATMUL " M=4", "m is given twice"},
    {MATMUL " transa=1", "unknown key \"transa\"; matmul takes m n k batch groups layout"},
    {MATMUL " trans_a=t", "trans_a=t: use one of 0 1"},
    {MATMUL " type=float", "type=float: use one of f32 f64 f16 bf16"},
    {MATMUL " math=rounded", "math=rounded applies to floats of 16 bits"},
    {MATMUL " type=f16 math=tf32", "math applies to f32"},
    {MATMUL " lda=5", "lda is 5; it must be at least 6"},
    {MATMUL " batch=2 stride_c=0", "outputs overlap"},
    {"conv in_channels=4 out_channels=6 filter=3", "input is missing"},
    {"conv input=8x9 in_channels=4 out_channels=6", "filter is missing"},
    {"conv input=1x8x9x4 in_channels=4 out_channels=6 filter=3", "at most 3 axes"},
    {"conv input=8,9 in_channels=4 out_channels=6 filter=3",
     "input=8,9: expected whole numbers joined by x"},
    {"conv input=8\u00d79 in_channels=4 out_channels=6 filter=3", "column 13 is not plain ASCII"},
    {"conv input=8 in_channels=4 out_channels=6 filter=3x3",
     "filter=3x3 has 2 axes, and the input has 1"},
    {"conv filter=3x3 input=8*9 in_channels=4 out_channels=6", "input=8*9: expected"},
    {CONV " stride=2x", "stride=2x: expected"},
    {CONV " padding=1x1x1", "padding=1x1x1 has 3 axes, and the input has 2"},
    {CONV " padding=same", "padding=same: expected"},
    {CONV " stride=1x0", "axis 1: stride is 0"},
    {CONV " m=4", "unknown key \"m\"; conv takes"},
};

START_TEST(a_mistake_is_named)
{
    struct problem problem;
    assert_fails(clg_problem_parse(&problem, mistakes[_i].text, CLGEMM_F32), CLGEMM_INVALID,
                 mistakes[_i].cause);
}
END_TEST

START_TEST(a_refused_text_leaves_the_descriptor_alone)
{
    clgemm_matmul matmul, before;
    clgemm_matmul_init(&matmul, sizeof matmul);
    before = matmul;
    assert_fails(clgemm_matmul_parse(&matmul, MATMUL " lda=1"), CLGEMM_INVALID, "lda");
    assert_fails(clgemm_matmul_parse(&matmul, CONV), CLGEMM_INVALID, "a conv, not a matmul");
    ck_assert_mem_eq(&matmul, &before, sizeof matmul);
}
END_TEST

START_TEST(printing_needs_room_for_the_whole_text)
{
    clgemm_matmul matmul = problem_of(MATMUL).matmul;
    char text[sizeof MATMUL] = "untouched";
    assert_fails(clgemm_matmul_print(&matmul, text, sizeof text - 1), CLGEMM_INVALID, "needs 19");
    ck_assert_str_eq(text, "untouched");
    assert_ok(clgemm_matmul_print(&matmul, text, sizeof text));
    ck_assert_str_eq(text, MATMUL);
}
END_TEST

START_TEST(the_limits_of_a_line_are_named)
{
    struct problem problem;
    char text[CLGEMM_MAX_TEXT + 1];
    snprintf(text, sizeof text, "%*s", CLGEMM_MAX_TEXT - 1, MATMUL);
    ck_assert_str_eq(canonical(text), MATMUL);
    snprintf(text, sizeof text, "%*s", CLGEMM_MAX_TEXT, MATMUL);
    assert_fails(clg_problem_parse(&problem, text, CLGEMM_F32), CLGEMM_INVALID, "limit of 4095");
    snprintf(text, sizeof text, "matmul");
    for (int i = 0; i <= CLG_MAX_PAIRS; i++)
        clg_append(text, sizeof text, " key%d=1", i);
    assert_fails(clg_problem_parse(&problem, text, CLGEMM_F32), CLGEMM_INVALID, "more than 64");
}
END_TEST

/* ---- Properties ------------------------------------------------------------------------------ */

static uint64_t state = 1;

static int below(int limit)
{
    return (int)(next_random(&state) % (uint64_t)limit);
}

/* Mostly small, so that sizes often coincide with each other and with defaults. */
static int64_t any_size(void)
{
    return below(12) ? below(7) : (int64_t)(next_random(&state) >> (1 + below(63)));
}

static int64_t often(int64_t usual)
{
    return below(3) ? usual : any_size();
}

/* Its types and its fusion. */
static void any_formula(void *descriptor)
{
    struct sampler sampler = {.random = next_random(&state)};
    sample_kind(&sampler);
    sampler.kind.formula.struct_size = *(size_t *)descriptor;
    memcpy(descriptor, &sampler.kind.formula, sizeof sampler.kind.formula);
}

static int64_t seldom(int64_t usual)
{
    return below(8) ? usual : any_size();
}

static clgemm_status any_matmul(struct problem *problem)
{
    clgemm_matmul matmul;
    clgemm_matmul_init(&matmul, sizeof matmul);
    any_formula(&matmul);
    matmul.m = any_size(), matmul.n = any_size(), matmul.k = below(2) ? any_size() : 32;
    matmul.layout = CLGEMM_ROW_MAJOR + below(2);
    matmul.trans_a = CLGEMM_NO_TRANS + below(3), matmul.trans_b = CLGEMM_NO_TRANS + below(3);
    matmul.groups = seldom(0), matmul.block = 16 * (int64_t)below(4);
    int64_t *strides[] = {&matmul.lda,   &matmul.ldb,   &matmul.ldc,  &matmul.ldc_in,
                          &matmul.inc_a, &matmul.inc_b, &matmul.inc_c};
    for (size_t i = 0; i < COUNT_OF(strides); i++)
        *strides[i] = seldom(CLGEMM_PACKED);
    for (int axis = 0; axis < CLGEMM_MAX_BATCH_RANK; axis++) {
        matmul.batch[axis] = often(1);
        matmul.stride_a[axis] = seldom(CLGEMM_PACKED),
        matmul.stride_b[axis] = seldom(CLGEMM_PACKED);
        matmul.stride_c[axis] = seldom(CLGEMM_PACKED);
        matmul.stride_c_in[axis] = seldom(CLGEMM_AS_OUTPUT);
    }
    return clg_problem_from_matmul(problem, &matmul);
}

static clgemm_status any_conv(struct problem *problem)
{
    clgemm_conv conv;
    clgemm_conv_init(&conv, sizeof conv);
    any_formula(&conv);
    conv.batch = often(1), conv.pass = below(CLGEMM_BIAS_GRADIENT + 1);
    conv.in_pitch = seldom(CLGEMM_PACKED), conv.c_pitch = seldom(CLGEMM_AS_OUTPUT);
    conv.rank = 1 + below(CLGEMM_MAX_RANK);
    conv.in_channels = any_size(), conv.out_channels = any_size(), conv.groups = often(1);
    for (int axis = 0; axis < conv.rank; axis++) {
        conv.input[axis] = often(20), conv.filter[axis] = often(3);
        conv.stride[axis] = often(1), conv.dilation[axis] = often(1);
        conv.padding[axis] = often(0), conv.padding_after[axis] = often(CLGEMM_SAME_PADDING);
    }
    return clg_problem_from_conv(problem, &conv);
}

static struct problem any_problem(enum operation operation)
{
    struct problem problem;
    while (operation == OPERATION_MATMUL ? any_matmul(&problem) : any_conv(&problem))
        continue;
    return problem;
}

static void assert_round_trip(const struct problem *problem)
{
    char text[CLGEMM_MAX_TEXT];
    struct problem again;
    clg_problem_print(problem, text);
    if (clg_problem_parse(&again, text, CLGEMM_F32))
        ck_abort_msg("%s: %s", text, clgemm_error_message());
    size_t end = problem->operation == OPERATION_MATMUL ? offsetof(struct problem, matmul.unaligned)
                                                        : offsetof(struct problem, conv.unaligned);
    size_t size = end + sizeof(int32_t) - offsetof(struct problem, matmul);
    if (again.operation != problem->operation || memcmp(&again.conv, &problem->conv, size) != 0)
        ck_abort_msg("%s is not the problem that was printed", text);
}

START_TEST(every_problem_survives_its_text)
{
    for (int i = 0; i < SAMPLES; i++) {
        struct problem problem = any_problem(_i);
        assert_round_trip(&problem);
    }
}
END_TEST

START_TEST(a_mistyped_text_is_refused_or_is_a_sound_problem)
{
    static const char keys[] = " \t=#x019-.,_akmn\xC3";
    int refused = 0;
    for (int i = 0; i < SAMPLES; i++) {
        char text[CLGEMM_MAX_TEXT] = "";
        struct problem problem = any_problem(_i);
        clg_problem_print(&problem, text);
        for (int length = (int)strlen(text), typos = 1 + below(2); typos--;)
            text[below(length)] = keys[below(sizeof keys)];
        clg_set_message("%s", "");
        if (clg_problem_parse(&problem, text, CLGEMM_F32) == CLGEMM_SUCCESS)
            assert_round_trip(&problem);
        else if (refused++, !*clgemm_error_message())
            ck_abort_msg("%s is refused without a reason", text);
    }
    ck_assert(refused > SAMPLES / 2 && refused < SAMPLES);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, each_matmul_key_sets_its_field);
    tcase_add_test(tests, each_conv_key_sets_its_field);
    add_table_test(tests, one_problem_has_one_printed_form, spellings);
    add_table_test(tests, a_mistake_is_named, mistakes);
    tcase_add_test(tests, a_refused_text_leaves_the_descriptor_alone);
    tcase_add_test(tests, printing_needs_room_for_the_whole_text);
    tcase_add_test(tests, the_limits_of_a_line_are_named);
    tcase_add_loop_test(tests, every_problem_survives_its_text, 0, 2);
    tcase_add_loop_test(tests, a_mistyped_text_is_refused_or_is_a_sound_problem, 0, 2);
}
