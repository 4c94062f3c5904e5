/* Integers, 8-bit floats, packed weights and complex numbers. */
#include "feature_parts.h"

#include <math.h>

START_TEST(wide_integers_wrap)
{
    const int32_t a[] = {INT32_MAX, 65536}, b[] = {2, 65537};
    int32_t narrow[1] = {0};
    COMPUTE(narrow, "matmul m=1 n=1 k=2 type=i32", default_operands(), DATA(A, a), DATA(B, b));
    ck_assert_int_eq(narrow[0], -2 + 65536);

    /* No double holds these. */
    const int64_t wide_a[] = {(INT64_C(1) << 60) + 1, INT64_MAX}, wide_b[] = {3, 2};
    int64_t wide[1] = {0};
    COMPUTE(wide, "matmul m=1 n=1 k=2 type=i64", default_operands(), DATA(A, wide_a),
            DATA(B, wide_b));
    ck_assert_int_eq(wide[0], 3 * (INT64_C(1) << 60) + 1);
}
END_TEST

START_TEST(bytes_are_requantised_to_even_and_saturate)
{
    const uint8_t a[] = {130, 127}, zero_a[] = {128};
    const int8_t b[] = {3, 4, 127, -128, 1, 1, -128, 127}; /* sums: 5, 7, 382, -383 */
    const int32_t bias[] = {0, 0, 18, 0};
    const float scale_b[] = {1, 1, 2, 2};
    clgemm_operands operands = default_operands();
    operands.out_scale = 2;
    operands.out_zero = 11;
    uint8_t out[4] = {0};
    COMPUTE(out,
            "matmul m=1 n=4 k=2 type=u8 b_type=i8 out_type=u8 zero_a=tensor scale_b=column "
            "bias=1 bias_type=i32",
            operands, DATA(A, a), DATA(B, b), DATA(ZERO_A, zero_a), DATA(SCALE_B, scale_b),
            DATA(BIAS, bias));
    ck_assert_mem_eq(out, ((uint8_t[]){13, 15, 255, 0}), sizeof out);
}
END_TEST

static const struct small_float {
    const char *decode, *encode;
    int fraction_bits, bias, largest;
} small_floats[] = {
    {"matmul m=1 n=256 k=1 b_type=e4m3", "matmul m=1 n=512 k=1 out_type=e4m3", 3, 7, 0x7E},
    {"matmul m=1 n=256 k=1 b_type=e5m2", "matmul m=1 n=512 k=1 out_type=e5m2", 2, 15, 0x7B},
};

/* By the OCP's specification. */
static float value_of(const struct small_float *format, int code)
{
    int exponent = (code & 0x7F) >> format->fraction_bits, one = 1 << format->fraction_bits;
    float magnitude = ldexpf((float)(code % one + (exponent ? one : 0)),
                             (exponent ? exponent : 1) - format->bias - format->fraction_bits);
    if ((code & 0x7F) > format->largest)
        magnitude = (code & 0x7F) == 0x7C ? INFINITY : NAN;
    return code & 0x80 ? -magnitude : magnitude;
}

START_TEST(every_8_bit_float_decodes)
{
    const float one[] = {1};
    uint8_t codes[256];
    float out[256] = {0};
    for (int code = 0; code < 256; code++)
        codes[code] = (uint8_t)code;
    COMPUTE(out, small_floats[_i].decode, default_operands(), DATA(A, one), DATA(B, codes));
    for (int code = 0; code < 256; code++) {
        float expected = value_of(&small_floats[_i], code);
        ck_assert_msg(out[code] == expected || (isnan(out[code]) && isnan(expected)),
                      "0x%02X gives %g, not %g", code, out[code], expected);
    }
}
END_TEST

START_TEST(every_8_bit_float_encodes_and_ties_go_to_even)
{
    const struct small_float *format = &small_floats[_i];
    const float one[] = {1};
    float values[512] = {[509] = -1e30F, [510] = INFINITY, [511] = NAN};
    uint8_t out[512] = {0}, expected[512] = {0};
    for (int code = 1; code <= format->largest; code++) {
        values[code] = -value_of(format, code);
        expected[code] = (uint8_t)(code | 0x80);
        values[128 + code] = (value_of(format, code - 1) + value_of(format, code)) / 2;
        expected[128 + code] = (uint8_t)(code & ~1);
        values[256 + code] = nextafterf(values[128 + code], INFINITY);
        expected[256 + code] = (uint8_t)code;
    }
    expected[509] = (uint8_t)(format->largest | 0x80);
    expected[510] = (uint8_t)format->largest;
    COMPUTE(out, format->encode, default_operands(), DATA(A, one), DATA(B, values));
    ck_assert_mem_eq(out, expected, 511);
    ck_assert(isnan(value_of(format, out[511])));
}
END_TEST

enum { BLOCK = 32 };

/* The identity times one row of weights is that row. */
static void assert_weights(const char *type, const void *stored, size_t bytes,
                           const float expected[BLOCK])
{
    float identity[BLOCK][BLOCK] = {0}, out[BLOCK] = {0};
    char problem[64];
    for (int i = 0; i < BLOCK; i++)
        identity[i][i] = 1;
    snprintf(problem, sizeof problem, "matmul m=32 n=1 k=32 trans_b=1 b_type=%s", type);
    COMPUTE(out, problem, default_operands(), DATA(A, identity), {CLGEMM_BUFFER_B, stored, bytes});
    for (int i = 0; i < BLOCK; i++)
        ck_assert_msg(out[i] == expected[i], "%s: weight %d is %g", type, i, out[i]);
}

START_TEST(gguf_blocks_are_read_as_in_the_file)
{
    uint8_t q4[2 + BLOCK / 2] = {0x00, 0x38}, q8[2 + BLOCK] = {0x00, 0xC0}; /* 0.5 and -2 */
    float q4_values[BLOCK], q8_values[BLOCK];
    for (int i = 0; i < BLOCK; i++) {
        int nibble = i < 16 ? i : 31 - i;
        q4[2 + i % 16] |= (uint8_t)(nibble << (i < 16 ? 0 : 4));
        q4_values[i] = 0.5F * (float)(nibble - 8);
        q8[2 + i] = (uint8_t)(8 * i - 128);
        q8_values[i] = -2.0F * (float)(8 * i - 128);
    }
    assert_weights("q4_0", q4, sizeof q4, q4_values);
    assert_weights("q8_0", q8, sizeof q8, q8_values);
}
END_TEST

START_TEST(packed_weights_start_in_the_low_bits)
{
    const uint8_t nibbles[BLOCK / 2] = {0x10, 0x32, 0x54, 0x76, 0xF9}, pairs[BLOCK / 4] = {0xE4};
    assert_weights("i4", nibbles, sizeof nibbles, (float[BLOCK]){0, 1, 2, 3, 4, 5, 6, 7, -7, -1});
    assert_weights("e2m1", nibbles, sizeof nibbles,
                   (float[BLOCK]){0, 0.5F, 1, 1.5F, 2, 3, 4, 6, -0.5F, -6});
    assert_weights("u2", pairs, sizeof pairs, (float[BLOCK]){0, 1, 2, 3});
}
END_TEST

/* i conj(1 + 2i) (3 + 4i) + 2 (1 - i) is 4 + 9i. */
#define COMPLEX_CALL(function, scalar, pair)                                                       \
    do {                                                                                           \
        const struct session *session = shared_session();                                          \
        scalar all[] = {1, 2, 3, 4, 1, -1};                                                        \
        cl_mem buffer = buffer_of(sizeof all, all);                                                \
        assert_ok(function(session->context, session->queue, CLGEMM_COL_MAJOR, CLGEMM_CONJ_TRANS,  \
                           CLGEMM_NO_TRANS, 1, 1, 1, (pair){{0, 1}}, buffer, 0, 1, buffer, 1, 1,   \
                           (pair){{2, 0}}, buffer, 2, 1, 0, NULL, NULL));                          \
        assert_cl(clEnqueueReadBuffer(session->queue, buffer, CL_TRUE, 0, sizeof all, all, 0,      \
                                      NULL, NULL));                                                \
        ck_assert_msg(all[4] == 4 && all[5] == 9, "%g + %gi", all[4], all[5]);                     \
        clReleaseMemObject(buffer);                                                                \
    } while (0)

START_TEST(cgemm_and_zgemm_conjugate)
{
    COMPLEX_CALL(clgemm_cgemm, float, cl_float2);
    if (shared_session()->context->device.has_f64)
        COMPLEX_CALL(clgemm_zgemm, double, cl_double2);
}
END_TEST

/* A CPU without VNNI runs the same packing, with the instruction written out. */
START_TEST(quads_of_bytes_match_the_reference)
{
    static const char *const problems[] = {
        "matmul m=37 n=45 k=531 type=u8 b_type=i8 zero_a=row",
        "matmul m=37 n=45 k=531 type=i8 trans_a=1 trans_b=1 zero_a=tensor",
        "conv input=9x7 in_channels=7 out_channels=19 filter=3x3 padding=1 type=i8 zero_a=tensor",
    };
    struct session session = session_open();
    struct device *device = &session.context->device;
    const char *filter = device->has_vnni ? "cpu dots=0 block_k=64"
                                          : "cpu dots=0 block_k=64 vector_bytes=32 vectors=2";
    device->has_vnni = true;
    clgemm_plan *plan = session_plan(&session, filter, problems[_i]);
    if (plan) {
        struct exercise exercise;
        exercise_init(&exercise, &session, &plan->problem,
                      (struct recipe){.alpha = 1, .reals = true});
        assert_ok(exercise_run(&exercise, plan, session.queue));
        exercise_free(&exercise);
    }
    clgemm_plan_destroy(plan);
    session_close(&session);
}
END_TEST

void add_type_tests(TCase *tests)
{
    tcase_add_test(tests, wide_integers_wrap);
    tcase_add_test(tests, bytes_are_requantised_to_even_and_saturate);
    add_table_test(tests, every_8_bit_float_decodes, small_floats);
    add_table_test(tests, every_8_bit_float_encodes_and_ties_go_to_even, small_floats);
    tcase_add_test(tests, gguf_blocks_are_read_as_in_the_file);
    tcase_add_test(tests, packed_weights_start_in_the_low_bits);
    tcase_add_test(tests, cgemm_and_zgemm_conjugate);
    tcase_add_loop_test(tests, quads_of_bytes_match_the_reference, 0, 3);
}
