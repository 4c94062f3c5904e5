/* The epilogue where it is easily wrong: ties in requantising, and the tails of activations. The
 * inputs are zeros and beta is 1, so the epilogue sees the values of C. */
#include "support/suite.h"

#include <float.h>
#include <math.h>

enum { OUTPUTS = 4096, LARGEST_INPUT = 1 << 17 };

static clgemm_operands default_operands(void)
{
    clgemm_operands operands;
    clgemm_operands_init(&operands, sizeof operands);
    return operands;
}

/* Replaces `values`, which must be those of C's type, by the plan's outputs for them. */
static void finish(double values[OUTPUTS], clgemm_plan *plan, clgemm_operands operands)
{
    static double stored[OUTPUTS];
    const struct formula *formula = &plan->problem.formula;
    cl_command_queue queue = shared_session()->queue;
    for (int i = 0; i < OUTPUTS; i++)
        element_set(stored, formula->c_type, i, values[i]);
    operands.beta = 1;
    operands.a = operands.b = buffer_of(LARGEST_INPUT, NULL);
    operands.c = buffer_of(sizeof stored, stored);
    operands.out = buffer_of(sizeof stored, NULL);
    assert_ok(clgemm_plan_enqueue(plan, queue, &operands, 0, NULL, NULL));
    assert_cl(
        clEnqueueReadBuffer(queue, operands.out, CL_TRUE, 0, sizeof stored, stored, 0, NULL, NULL));
    for (int i = 0; i < OUTPUTS; i++)
        values[i] = element_get(stored, formula->out_type, i);
    clReleaseMemObject(operands.a);
    clReleaseMemObject(operands.c);
    clReleaseMemObject(operands.out);
}

/* ---- Requantising ---------------------------------------------------------------------------- */

/* Halfway between two neighbouring values of the type; some are beyond its range. */
static double any_tie(clgemm_type type, uint64_t *state)
{
    if (is_integer(type))
        return (double)(next_random(state) % 600) - 299.5;
    const uint8_t code = next_random(state) % (type == CLGEMM_E4M3 ? 0x7E : 0x7B);
    const uint8_t neighbours[] = {code, code + 1};
    double tie = (element_get(neighbours, type, 0) + element_get(neighbours, type, 1)) / 2;
    return next_random(state) % 2 ? tie : -tie;
}

static double requantised(float x, clgemm_type type, const clgemm_operands *operands)
{
    float quotient = x / (float)operands->out_scale;
    if (!is_integer(type))
        return element_round(type, quotient);
    return element_round(type, isnan(x) ? -INFINITY : nearbyintf(quotient) + operands->out_zero);
}

static void assert_ties_go_to_even(clgemm_plan *plan)
{
    static const double scales[] = {14, 3, 7, 49, 0.1, 0.4, 0x1.fffffep0, 1e-20, 3e30};
    static const float extremes[] = {INFINITY, -INFINITY, NAN, FLT_MAX, -FLT_MAX, 0, 91};
    static double inputs[OUTPUTS], outputs[OUTPUTS];
    clgemm_type type = plan->problem.formula.out_type;
    clgemm_operands operands = default_operands();
    operands.out_zero = is_integer(type) ? 3 : 0;
    uint64_t state = 1;
    for (size_t round = 0; round < 40; round++) {
        operands.out_scale = round < COUNT_OF(scales) ? scales[round]
                                                      : (double)(1 + next_random(&state) % 100000) /
                                                            (round % 2 ? 1 : 999);
        for (size_t i = 0; i < OUTPUTS; i++) {
            float x = (float)(any_tie(type, &state) * operands.out_scale);
            x = i % 3 == 0 ? x : nextafterf(x, i % 3 == 1 ? INFINITY : -INFINITY);
            outputs[i] = inputs[i] = i < COUNT_OF(extremes) ? extremes[i] : x;
        }
        finish(outputs, plan, operands);
        for (int i = 0; i < OUTPUTS; i++) {
            double expected = requantised((float)inputs[i], type, &operands);
            if (outputs[i] != expected && !(isnan(outputs[i]) && isnan(expected)))
                ck_abort_msg("%s: %.9g / %.9g gave %g, not %g", clgemm_plan_kernel(plan), inputs[i],
                             operands.out_scale, outputs[i], expected);
        }
    }
    clgemm_plan_destroy(plan);
}

#define PRODUCT "matmul m=16 n=256 k=128 trans_b=1 type=bf16 c_type=f32"
#define IMAGE                                                                                      \
    "conv input=16x16 in_channels=8 out_channels=16 filter=3x3 padding=1 type=bf16 c_type=f32"

static const char *const byte_outputs[] = {PRODUCT " out_type=u8", PRODUCT " out_type=e4m3",
                                           PRODUCT " out_type=e5m2"};

START_TEST(every_8_bit_type_is_divided_exactly)
{
    assert_ties_go_to_even(plan_of(byte_outputs[_i]));
}
END_TEST

START_TEST(every_family_divides_exactly)
{
    const char *solver = clg_solvers[_i]->name;
    bool needs_image = strcmp(solver, "depthwise") == 0 || strcmp(solver, "patch") == 0;
    clgemm_plan *plan = session_plan(shared_session(), solver,
                                     needs_image ? IMAGE " out_type=i8" : PRODUCT " out_type=i8");
    if (plan)
        assert_ties_go_to_even(plan);
}
END_TEST

/* ---- Activations ----------------------------------------------------------------------------- */

/* Each `range` ends where the function has underflowed, in f32 and in f64. */
static const struct activation {
    const char *name;
    clgemm_activation value;
    double range[2];
} activations[] = {
    {"gelu", CLGEMM_GELU, {15, 40}},   {"gelu_tanh", CLGEMM_GELU_TANH, {11, 23}},
    {"silu", CLGEMM_SILU, {110, 760}}, {"sigmoid", CLGEMM_SIGMOID, {110, 760}},
    {"tanh", CLGEMM_TANH, {12, 24}},
};

static long double exactly(clgemm_activation activation, long double x)
{
    long double inner = sqrtl(8 / acosl(-1)) * (x + 0.044715L * x * x * x);
    if (activation == CLGEMM_TANH)
        return tanhl(x);
    if (x == -INFINITY)
        return 0;
    if (activation == CLGEMM_GELU)
        return x * erfcl(-x / sqrtl(2)) / 2;
    return (activation == CLGEMM_SIGMOID ? 1 : x) /
           (1 + expl(activation == CLGEMM_GELU_TANH ? -inner : -x));
}

/* The bound of docs/numerics.md. */
static long double allowed_error(clgemm_activation activation, double x, clgemm_type type)
{
    long double epsilon = type == CLGEMM_F64 ? DBL_EPSILON : FLT_EPSILON;
    long double value = exactly(activation, x), nearby = exactly(activation, x * (1 - epsilon));
    return 8 * epsilon * fabsl(value) + 2 * fabsl(nearby - value) +
           (type == CLGEMM_F64 ? DBL_MIN : FLT_MIN);
}

START_TEST(an_activation_keeps_its_relative_accuracy)
{
    static double inputs[OUTPUTS], outputs[OUTPUTS];
    const struct activation *activation = &activations[_i / 2];
    clgemm_type type = _i % 2 ? CLGEMM_F64 : CLGEMM_F32;
    double largest = _i % 2 ? DBL_MAX : FLT_MAX, range = activation->range[_i % 2];
    const double extremes[] = {INFINITY, -INFINITY, NAN, largest, -largest, 0, -9};
    char text[CLGEMM_MAX_TEXT] = "";
    clg_append(text, sizeof text, "matmul m=16 n=256 k=1 type=%s activation=%s",
               clg_type_name(type), activation->name);
    clgemm_plan *plan = plan_of(text);
    uint64_t state = 1;
    double worst = 0;
    for (int round = 0; round < 16; round++) {
        for (size_t i = 0; i < OUTPUTS; i++) {
            double x = range * ((double)next_random(&state) * 0x1p-63 - 1);
            x = i % 2 ? x : ldexp(x, -(int)(next_random(&state) % (i % 4 ? 8 : 100)));
            outputs[i] = inputs[i] = element_round(type, i < COUNT_OF(extremes) ? extremes[i] : x);
        }
        finish(outputs, plan, default_operands());
        for (int i = 0; i < OUTPUTS; i++) {
            long double expected = exactly(activation->value, inputs[i]);
            if (outputs[i] == expected || (isnan(outputs[i]) && isnan(expected)))
                continue;
            double share = (double)(fabsl(outputs[i] - expected) /
                                    allowed_error(activation->value, inputs[i], type));
            if (!(share <= 1))
                ck_abort_msg("%s: %.17g gave %.17g, not %.17Lg", text, inputs[i], outputs[i],
                             expected);
            worst = fmax(worst, share);
        }
    }
    say("%s in %s: up to %.2f of the allowed error", activation->name, clg_type_name(type), worst);
    clgemm_plan_destroy(plan);
}
END_TEST

START_TEST(gelu_of_each_f16_is_as_accurate_before_its_rounding)
{
    static double inputs[OUTPUTS], outputs[OUTPUTS];
    clgemm_plan *plan = plan_of("matmul m=16 n=256 k=1 type=f16 activation=gelu");
    for (int first = 0; first <= UINT16_MAX; first += OUTPUTS) {
        for (int i = 0; i < OUTPUTS; i++)
            outputs[i] = inputs[i] = element_get(&(uint16_t){first + i}, CLGEMM_F16, 0);
        finish(outputs, plan, default_operands());
        for (int i = 0; i < OUTPUTS; i++) {
            double expected = (double)exactly(CLGEMM_GELU, inputs[i]);
            if (outputs[i] == expected || (isnan(outputs[i]) && isnan(expected)))
                continue;
            double error = (double)allowed_error(CLGEMM_GELU, inputs[i], CLGEMM_F32);
            if (!(element_round(CLGEMM_F16, expected - error) <= outputs[i] &&
                  outputs[i] <= element_round(CLGEMM_F16, expected + error)))
                ck_abort_msg("%.9g gave %.9g, not %.9g", inputs[i], outputs[i], expected);
        }
    }
    clgemm_plan_destroy(plan);
}
END_TEST

/* ---- The host's reference -------------------------------------------------------------------- */

static struct range reference_for(const char *text, double x, double out_scale)
{
    const struct problem problem = problem_of(text);
    clgemm_operands operands = default_operands();
    operands.out_scale = out_scale;
    const struct reference reference = {
        &problem,
        {[CLGEMM_BUFFER_A] = {&x, 1}, [CLGEMM_BUFFER_B] = {&(double){1}, 1}},
        &operands,
        .small = true};
    return reference_output(&reference, reference_product(&reference, 0), 0);
}

START_TEST(the_reference_sees_a_lost_tail)
{
    char text[CLGEMM_MAX_TEXT] = "";
    clg_append(text, sizeof text, "matmul m=1 n=1 k=1 type=f64 activation=%s",
               activations[_i].name);
    double x = -0.8 * activations[_i].range[1], value = (double)exactly(activations[_i].value, x);
    struct range range = reference_for(text, x, 1);
    ck_assert(is_within(range, value) && !is_within(range, value * (1 + 1e-9)));
}
END_TEST

START_TEST(the_reference_divides_in_f32)
{
    struct range range = reference_for("matmul m=1 n=1 k=1 out_type=i8", 91, 14);
    ck_assert(range.low == 6 && range.high == 6);
    range = reference_for("matmul m=1 n=1 k=1 out_type=i8", 0.35F, 0.1); /* just under 3.5 in f64 */
    ck_assert(range.low == 4 && range.high == 4);
}
END_TEST

void add_tests(TCase *tests)
{
    run_in_one_process();
    add_table_test(tests, every_8_bit_type_is_divided_exactly, byte_outputs);
    add_solver_test(tests, every_family_divides_exactly);
    tcase_add_loop_test(tests, an_activation_keeps_its_relative_accuracy, 0,
                        2 * COUNT_OF(activations));
    tcase_add_test(tests, gelu_of_each_f16_is_as_accurate_before_its_rounding);
    add_table_test(tests, the_reference_sees_a_lost_tail, activations);
    tcase_add_test(tests, the_reference_divides_in_f32);
}
