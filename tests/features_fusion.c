/* Expressions, broadcasting and groups. */
#include "feature_parts.h"
#include "tooling.h"

#include <math.h>

START_TEST(expressions_see_coordinates_scalars_and_tensors)
{
    const float a[] = {1, -2}, b[] = {3, 4}, t0[] = {100, 200};
    clgemm_operands operands = default_operands();
    operands.scalars[0] = 0.5;
    operands.scalars[3] = 2;
    float out[4] = {0};
    COMPUTE(out,
            "matmul m=2 n=2 k=1 t0=column a_expression=\"fabs(x)\" b_expression=\"x + s3\" "
            "expression=\"column <= row ? x * s0 + t0 : -INFINITY\"",
            operands, DATA(A, a), DATA(B, b), DATA(EXTRA_0, t0));
    ck_assert_mem_eq(out, ((float[]){102.5F, -INFINITY, 105, 206}), sizeof out);
}
END_TEST

static const struct refused_text mistakes[] = {
    {"x * scale", CLGEMM_BUILD_FAILED, "expression=\"x * scale\" does not compile: expression:1:5"},
    {"x); } void f() { (x", CLGEMM_INVALID, "expression: its parentheses do not match"},
    {"x; x", CLGEMM_INVALID, "column 2 is not allowed"},
    {"x /* y */", CLGEMM_INVALID, "column 3 is not allowed"},
    {"x\n#include <y>", CLGEMM_INVALID, "column 3 is not allowed"},
    {"x %:", CLGEMM_INVALID, "column 3 is not allowed"},
    {"x \xc3\x97 2", CLGEMM_INVALID, "column 3 is not allowed"},
};

START_TEST(a_mistake_in_an_expression_points_at_it)
{
    clgemm_matmul matmul = problem_of("matmul m=2 n=2 k=1").matmul;
    clgemm_plan *plan;
    snprintf(matmul.expression, sizeof matmul.expression, "%s", mistakes[_i].text);
    assert_fails(clgemm_plan_matmul(&plan, shared_session()->context, &matmul), mistakes[_i].status,
                 mistakes[_i].cause);
}
END_TEST

START_TEST(a_compiler_that_ignores_line_directives_is_understood)
{
    const char *log = "<kernel>:1570:5: error: use of undeclared identifier\nx * scale); }\n    ^";
    struct expression expression = {.name = "expression", .text = "x * scale"};
    ck_assert_pstr_eq(clg_complaint_about(expression.name, expression.text, log),
                      strstr(log, "5: error"));
    expression.text = "scale";
    ck_assert_ptr_null(clg_complaint_about(expression.name, expression.text, log));
}
END_TEST

START_TEST(an_expression_keeps_its_case_and_spaces_in_text)
{
    const char *text = "matmul m=2 n=2 k=1 expression=\"x == 1 ? M_PI_F  : x\"";
    char printed[CLGEMM_MAX_TEXT];
    const clgemm_matmul matmul = problem_of(text).matmul;
    assert_ok(clgemm_matmul_print(&matmul, printed, sizeof printed));
    ck_assert_str_eq(printed, text);
}
END_TEST

START_TEST(a_batch_broadcasts_as_in_numpy)
{
    const float a[] = {1, 2}, b[] = {10, 20, 30}; /* shapes (2, 1, 1, 1) and (3, 1, 1) */
    float out[6] = {0};
    COMPUTE(out, "matmul m=1 n=1 k=1 batch=2x3 stride_a=1x0 stride_b=0x1", default_operands(),
            DATA(A, a), DATA(B, b));
    ck_assert_mem_eq(out, ((float[]){10, 20, 30, 20, 40, 60}), sizeof out);
}
END_TEST

START_TEST(a_shared_b_folds_the_batch_into_m)
{
    const struct problem problem = problem_of("matmul m=5 n=7 k=9 batch=2x3 stride_b=0x0");
    struct contraction contraction;
    clg_lower(&contraction, &problem);
    ck_assert(contraction.m == 30 && contraction.batch == 1);
}
END_TEST

START_TEST(groups_take_their_rows_from_the_device)
{
    const float a[] = {1, 2, 3, 4, 5}, b[] = {10, 100, 1000};
    const int32_t counts[] = {3, 0, 1};
    float out[5] = {-1, -1, -1, -1, -1};
    COMPUTE(out, "matmul m=5 n=1 k=1 groups=3", default_operands(), DATA(A, a), DATA(B, b),
            DATA(COUNTS, counts));
    ck_assert_mem_eq(out, ((float[]){10, 20, 30, 4000, -1}), sizeof out);
}
END_TEST

void add_fusion_tests(TCase *tests)
{
    tcase_add_test(tests, expressions_see_coordinates_scalars_and_tensors);
    add_table_test(tests, a_mistake_in_an_expression_points_at_it, mistakes);
    tcase_add_test(tests, a_compiler_that_ignores_line_directives_is_understood);
    tcase_add_test(tests, an_expression_keeps_its_case_and_spaces_in_text);
    tcase_add_test(tests, a_batch_broadcasts_as_in_numpy);
    tcase_add_test(tests, a_shared_b_folds_the_batch_into_m);
    tcase_add_test(tests, groups_take_their_rows_from_the_device);
}
