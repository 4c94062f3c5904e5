/* Attention's descriptor, its text, its refusals, and a cache that grows. */
#include "attention.h"

#include "support/poses.h"

#include <math.h>

#define SMALL "attention batch=1 heads=2 queries=70 keys=256 depth=64 type=f16"

static const struct {
    const char *given, *printed;
} texts[] = {
    {"attention queries=3 keys=5 depth=8", "attention batch=1 heads=1 queries=3 keys=5 depth=8"},
    {"attention batch=2 heads=8 kv_heads=8 queries=1 keys=5 depth=8 causal=1 stride_q=64x8x99",
     "attention batch=2 heads=8 queries=1 keys=5 depth=8"},
    {"attention batch=2 heads=8 kv_heads=2 queries=3 keys=5 depth=8 causal=true ragged=1 mask=bool "
     "stride_k=800x400x8 stride_mask=0 type=bf16 unaligned=1",
     "attention batch=2 heads=8 kv_heads=2 queries=3 keys=5 depth=8 causal=1 ragged=1 mask=bool "
     "stride_k=800x400x8 stride_mask=0x0x0 type=bf16 unaligned=1"},
};

START_TEST(a_problem_has_one_text)
{
    clgemm_attention attention;
    char text[CLGEMM_MAX_TEXT];
    clgemm_attention_init(&attention, sizeof attention);
    assert_ok(clgemm_attention_parse(&attention, texts[_i].given));
    assert_ok(clgemm_attention_print(&attention, text, sizeof text));
    ck_assert_str_eq(text, texts[_i].printed);
    const struct problem given = problem_of(texts[_i].given), printed = problem_of(text);
    ck_assert(clg_problem_equal(&given, &printed));
}
END_TEST

static const struct {
    const char *text;
    clgemm_status status;
    const char *cause;
} refusals[] = {
    {"queries=1 keys=1", CLGEMM_INVALID, "depth is missing"},
    {"queries=1 keys=1 depth=257", CLGEMM_INVALID, "depth is 257"},
    {"queries=1 keys=1 depth=8 heads=6 kv_heads=4", CLGEMM_INVALID, "no multiple of kv_heads"},
    {"queries=1 keys=1 depth=8 type=f64", CLGEMM_UNSUPPORTED, "not f64"},
    {"queries=1 keys=1 depth=8 type=f16 mask=bf16", CLGEMM_UNSUPPORTED, "a mask of bf16"},
    {"queries=1 keys=1 depth=8 stride_q=1x2", CLGEMM_INVALID, "has 2 axes"},
    {"queries=4 keys=1 depth=8 heads=2 stride_out=0x8x8", CLGEMM_INVALID, "overlap"},
    {"queries=4 keys=1 depth=8 stride_out=0", CLGEMM_INVALID, "overlap"},
    {"queries=2000000 keys=1 depth=8 heads=2000", CLGEMM_INVALID, "batch * heads * queries"},
    {"queries=1 keys=3 depth=8 stride_v=9000000000000000000", CLGEMM_INVALID, "2^56"},
};

START_TEST(a_bad_problem_is_refused_with_its_cause)
{
    clgemm_attention attention;
    char text[CLGEMM_MAX_TEXT];
    clgemm_attention_init(&attention, sizeof attention);
    snprintf(text, sizeof text, "attention %s", refusals[_i].text);
    assert_fails(clgemm_attention_parse(&attention, text), refusals[_i].status, refusals[_i].cause);
}
END_TEST

START_TEST(bad_operands_are_refused_with_their_cause)
{
    clgemm_plan *plan = plan_of(SMALL);
    struct exercise exercise = exercise_for(plan, (struct recipe){.alpha = 1, .reals = true});
    clgemm_operands bad[6];
    static const char *const causes[] = {"keys is 257",   "beta must be 0",     "finite scale",
                                         "c (V) is NULL", "b (K) is too short", "overlaps a (Q)"};
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        bad[i] = exercise.operands;
    bad[0].keys = 257;
    bad[1].beta = 1;
    bad[2].alpha = NAN;
    bad[3].c = NULL;
    bad[4].b_offset = 64;
    bad[5].out = bad[5].a;
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_fails(clgemm_plan_enqueue(plan, shared_session()->queue, &bad[i], 0, NULL, NULL),
                     CLGEMM_INVALID, causes[i]);
    bad[4].keys = 255; /* the buffers need hold only the keys that are used */
    assert_ok(clgemm_plan_enqueue(plan, shared_session()->queue, &bad[4], 0, NULL, NULL));
    assert_cl(clFinish(shared_session()->queue));
    exercise_free(&exercise);
    clgemm_plan_destroy(plan);
}
END_TEST

START_TEST(one_call_plans_and_runs)
{
    const struct session *session = shared_session();
    clgemm_attention attention;
    clgemm_plan *plan;
    clgemm_attention_init(&attention, sizeof attention);
    attention.type = CLGEMM_F16;
    attention.heads = 2, attention.queries = 70, attention.keys = 256, attention.depth = 64;
    assert_ok(clgemm_plan_attention(&plan, session->context, &attention));
    ck_assert_str_eq(clgemm_plan_problem(plan), SMALL);
    struct exercise exercise = exercise_for(plan, (struct recipe){.alpha = 8, .reals = true});
    for (int64_t keys = 0; keys <= 256; keys += 51) {
        exercise.operands.keys = keys;
        assert_ok(clgemm_enqueue_attention(session->context, session->queue, &attention,
                                           &exercise.operands, 0, NULL, NULL));
        assert_ok(exercise_check(&exercise, session->queue));
    }
    exercise_free(&exercise);
    clgemm_plan_destroy(plan);
}
END_TEST

static const char *const decoders[] = {"heads=32 kv_heads=8 depth=128 type=bf16",
                                       "heads=12 depth=64 type=f16 mask=bool",
                                       "heads=9 kv_heads=3 depth=64",
                                       "batch=16 heads=28 kv_heads=4 depth=128 type=f16",
                                       "heads=32 kv_heads=1 depth=256 type=bf16",
                                       "batch=4 heads=32 kv_heads=2 depth=96"};

/* Even for a program that plans each length anew. */
START_TEST(a_growing_cache_needs_one_kernel)
{
    const struct device devices[] = {posed_gpu(90), posed_gpu(86), posed_gpu(0), posed_cpu(64),
                                     posed_cpu(32)};
    for (const struct device *device = devices; device < devices + COUNT_OF(devices); device++) {
        uint64_t first = 0;
        for (int keys = 1; keys < 200000; keys += 1 + keys / 3) {
            char text[CLGEMM_MAX_TEXT];
            snprintf(text, sizeof text, "attention queries=1 keys=%d %s", keys, decoders[_i]);
            const struct problem problem = problem_of(text);
            struct query query = {.problem = text};
            struct choice choice;
            struct schedule schedule;
            clg_query_ask(&query, device, &problem);
            ck_assert_ptr_nonnull(clg_lookup(&choice, &query));
            assert_ok(clg_describe(&schedule, &query, &choice));
            const uint64_t key = clg_variant_key(&schedule.launches->variant, device);
            first = first ? first : key;
            ck_assert_msg(key == first, "%s, capability %d: another kernel: %s", text,
                          device->compute_capability, schedule.launches->variant.options);
            free(schedule.launches);
        }
    }
}
END_TEST

void add_api_tests(TCase *tests)
{
    add_table_test(tests, a_problem_has_one_text, texts);
    add_table_test(tests, a_bad_problem_is_refused_with_its_cause, refusals);
    tcase_add_test(tests, bad_operands_are_refused_with_their_cause);
    tcase_add_test(tests, one_call_plans_and_runs);
    add_table_test(tests, a_growing_cache_needs_one_kernel, decoders);
}
