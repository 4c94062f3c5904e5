/* Descriptors: their defaults, their growth, and what they refuse. */
#include "api.h"

static clgemm_matmul small_matmul(void)
{
    clgemm_matmul matmul;
    clgemm_matmul_init(&matmul, sizeof matmul);
    matmul.m = 4, matmul.n = 5, matmul.k = 6;
    return matmul;
}

static clgemm_conv small_conv(void)
{
    clgemm_conv conv;
    clgemm_conv_init(&conv, sizeof conv);
    conv.in_channels = 4, conv.out_channels = 6;
    conv.input[0] = 8, conv.input[1] = 9;
    conv.filter[0] = conv.filter[1] = 3;
    return conv;
}

START_TEST(defaults_are_those_of_the_header)
{
    char text[CLGEMM_MAX_TEXT];
    clgemm_matmul matmul = small_matmul();
    clgemm_conv conv = small_conv();
    clgemm_operands operands;
    assert_ok(clgemm_matmul_print(&matmul, text, sizeof text));
    ck_assert_str_eq(text, "matmul m=4 n=5 k=6");
    assert_ok(clgemm_conv_print(&conv, text, sizeof text));
    ck_assert_str_eq(text, "conv batch=1 input=8x9 in_channels=4 out_channels=6 filter=3x3");
    memset(&operands, 0xFF, sizeof operands);
    clgemm_operands_init(&operands, sizeof operands);
    ck_assert(operands.alpha == 1 && operands.beta == 0 && !operands.c && !operands.out_offset);
}
END_TEST

START_TEST(a_batch_of_single_rows_keeps_its_leading_dimension)
{
    char text[CLGEMM_MAX_TEXT];
    clgemm_matmul matmul = small_matmul();
    matmul.m = 1, matmul.batch[0] = 3, matmul.lda = 10;
    assert_ok(clgemm_matmul_print(&matmul, text, sizeof text));
    ck_assert_str_eq(text, "matmul m=1 n=5 k=6 batch=3 stride_a=10");
}
END_TEST

START_TEST(a_later_header_works_until_its_new_fields_are_set)
{
    struct {
        clgemm_matmul known;
        int64_t added;
    } matmul = {.added = -1};
    struct {
        clgemm_operands known;
        int64_t added;
    } operands = {.added = -1};
    const struct session *session = shared_session();
    clgemm_plan *plan;
    clgemm_matmul_init(&matmul.known, sizeof matmul);
    clgemm_operands_init(&operands.known, sizeof operands);
    assert_ok(clgemm_matmul_parse(&matmul.known, "matmul m=0 n=1 k=1"));
    ck_assert_uint_eq(matmul.known.struct_size, sizeof matmul);
    assert_ok(clgemm_plan_matmul(&plan, session->context, &matmul.known));
    assert_ok(clgemm_plan_enqueue(plan, session->queue, &operands.known, 0, NULL, NULL));

    matmul.added = operands.added = 1;
    assert_fails(clgemm_plan_enqueue(plan, session->queue, &operands.known, 0, NULL, NULL),
                 CLGEMM_UNSUPPORTED, "newer libclgemm");
    clgemm_plan_destroy(plan);
    assert_fails(clgemm_plan_matmul(&plan, session->context, &matmul.known), CLGEMM_UNSUPPORTED,
                 "newer libclgemm");
}
END_TEST

START_TEST(init_writes_no_further_than_it_is_told)
{
    clgemm_conv conv = {.unaligned = 77};
    clgemm_conv_init(&conv, offsetof(clgemm_conv, unaligned));
    ck_assert_int_eq(conv.type, CLGEMM_F32);
    ck_assert_int_eq(conv.unaligned, 77);
}
END_TEST

START_TEST(a_descriptor_that_skipped_init_is_refused)
{
    clgemm_plan *plan;
    clgemm_matmul matmul;
    memset(&matmul, _i ? 0x55 : 0, sizeof matmul);
    assert_fails(clgemm_plan_matmul(&plan, shared_session()->context, &matmul), CLGEMM_INVALID,
                 "clgemm_matmul_init");
    assert_fails(clgemm_matmul_parse(&matmul, PRODUCT), CLGEMM_INVALID, "clgemm_matmul_init");
}
END_TEST

struct mistake {
    size_t offset, size;
    int64_t value;
    const char *cause;
};
#define FIELD(type, name) offsetof(type, name), sizeof(((type *)NULL)->name)

static void make_mistake(void *descriptor, const struct mistake *mistake)
{
    int32_t narrow = (int32_t)mistake->value;
    memcpy((char *)descriptor + mistake->offset,
           mistake->size == sizeof narrow ? (const void *)&narrow : &mistake->value, mistake->size);
}

static const struct mistake matmul_mistakes[] = {
    {FIELD(clgemm_matmul, m), -1, "m is -1"},
    {FIELD(clgemm_matmul, n), CLGEMM_MAX_EXTENT + 1, "n is 2000000001"},
    {FIELD(clgemm_matmul, k), INT64_MAX, "k is 9223372036854775807"},
    {FIELD(clgemm_matmul, batch), -3, "batch is -3"},
    {FIELD(clgemm_matmul, lda), 5, "lda is 5; it must be at least 6"},
    {FIELD(clgemm_matmul, ldb), 4, "ldb is 4; it must be at least 5"},
    {FIELD(clgemm_matmul, ldc), 0, "ldc is 0; it must be at least 5"},
    {FIELD(clgemm_matmul, lda), INT64_MAX / 2, "the size of A overflows"},
    {FIELD(clgemm_matmul, stride_b), INT64_MAX, "the size of B overflows"},
    {FIELD(clgemm_matmul, stride_a), -2, "stride_a is -2"},
    {FIELD(clgemm_matmul, stride_c), 19, "stride_c is 19, so the outputs overlap; use at least 20"},
    {FIELD(clgemm_matmul, layout), 0, "layout is 0"},
    {FIELD(clgemm_matmul, trans_a), 1, "trans_a is 1"},
    {FIELD(clgemm_matmul, trans_b), 114, "trans_b is 114"},
    {FIELD(clgemm_matmul, type), 0, "type is 0"},
    {FIELD(clgemm_matmul, out_type), 99, "out_type is 99"},
    {FIELD(clgemm_matmul, math), 99, "math is 99"},
    {FIELD(clgemm_matmul, bias), 6, "bias is 6"},
    {FIELD(clgemm_matmul, unaligned), 2, "unaligned is 2"},
    {FIELD(clgemm_matmul, constant_b), 2, "constant_b is 2"},
};

START_TEST(a_wrong_matmul_field_is_named)
{
    clgemm_matmul matmul = small_matmul();
    clgemm_plan *plan = (clgemm_plan *)&matmul;
    matmul.batch[0] = 2;
    make_mistake(&matmul, &matmul_mistakes[_i]);
    assert_fails(clgemm_plan_matmul(&plan, shared_session()->context, &matmul), CLGEMM_INVALID,
                 matmul_mistakes[_i].cause);
    ck_assert_ptr_null(plan);
}
END_TEST

static const struct mistake conv_mistakes[] = {
    {FIELD(clgemm_conv, rank), 4, "rank is 4"},
    {FIELD(clgemm_conv, rank), 3, "axis 2: input is 0"},
    {FIELD(clgemm_conv, batch), CLGEMM_MAX_EXTENT, "the number of output pixels"},
    {FIELD(clgemm_conv, in_channels), CLGEMM_MAX_EXTENT, "the size of one filter"},
    {FIELD(clgemm_conv, out_channels), -6, "out_channels is -6"},
    {FIELD(clgemm_conv, groups), 0, "groups is 0"},
    {FIELD(clgemm_conv, groups), 4, "groups is 4; it must divide"},
    {FIELD(clgemm_conv, filter[1]), 10, "axis 1: filter 10"},
    {FIELD(clgemm_conv, stride[0]), 0, "axis 0: stride is 0"},
    {FIELD(clgemm_conv, dilation[0]), 4, "spans 9, more than the padded input of 8"},
    {FIELD(clgemm_conv, padding[1]), -1, "axis 1: padding is -1"},
    {FIELD(clgemm_conv, padding_after[0]), CLGEMM_MAX_EXTENT, "the padded input is 2000000008"},
    {FIELD(clgemm_conv, bias), 9, "bias is 9"},
    {FIELD(clgemm_conv, constant_b), -1, "constant_b is -1"},
};

START_TEST(a_wrong_conv_field_is_named)
{
    clgemm_conv conv = small_conv();
    clgemm_plan *plan = (clgemm_plan *)&conv;
    make_mistake(&conv, &conv_mistakes[_i]);
    assert_fails(clgemm_plan_conv(&plan, shared_session()->context, &conv), CLGEMM_INVALID,
                 conv_mistakes[_i].cause);
    ck_assert_ptr_null(plan);
}
END_TEST

void add_descriptor_tests(TCase *tests)
{
    tcase_add_test(tests, defaults_are_those_of_the_header);
    tcase_add_test(tests, a_batch_of_single_rows_keeps_its_leading_dimension);
    tcase_add_test(tests, a_later_header_works_until_its_new_fields_are_set);
    tcase_add_test(tests, init_writes_no_further_than_it_is_told);
    tcase_add_loop_test(tests, a_descriptor_that_skipped_init_is_refused, 0, 2);
    add_table_test(tests, a_wrong_matmul_field_is_named, matmul_mistakes);
    add_table_test(tests, a_wrong_conv_field_is_named, conv_mistakes);
}
