/* Attention's families against the reference in f64. A case is one compiled kernel, on seeded
 * shapes, layouts and scales. The cases of a family have every value of its parameters between
 * them.
 *
 *     CLGEMM_TEST_SEED     default 1
 *     CLGEMM_TEST_CASES    for each family; default 2 on a CPU, else as many as cover the values
 *     CLGEMM_TEST_FIRST    the number of the first case; default 0
 *     CLGEMM_TEST_SHAPES   for each case; default 16
 *     CLGEMM_TEST_BYTES    the most that Q, K and V may take together; default 4 MiB. With it,
 *                          only the cases run
 *     CLGEMM_KERNEL        only this family, with any parameters that it fixes */
#include "attention.h"

#include "support/poses.h"
#include "support/promises.h"
#include "support/sampler.h"

#include <float.h>
#include <math.h>

enum { ATTEMPTS = 20000 };

/* What a kernel is compiled for. */
struct subject {
    struct choice choice;
    clgemm_attention kind;
};

/* Within a tensor of `heads` x `rows`, which may be part of a cache or of a packed QKV. */
static void draw_strides(int64_t strides[3], struct sampler *sampler, const clgemm_attention *of,
                         int64_t heads, int64_t rows, bool may_broadcast)
{
    const int64_t unit = of->unaligned ? 1 : 8, layout = between(sampler, 0, 3);
    const int64_t length = of->depth + (one_in(sampler, 4) ? unit : 0);
    if (layout == 0) /* batch x rows x 3 x heads x depth */
        strides[1] = length, strides[2] = 3 * heads * length, strides[0] = rows * strides[2];
    else
        strides[2] = length, strides[1] = (rows + (layout == 1 ? 37 : 0)) * length,
        strides[0] = heads * strides[1];
    if (may_broadcast && one_in(sampler, 10))
        strides[between(sampler, 0, 1)] = 0;
}

static struct problem draw_problem(struct sampler *sampler, const clgemm_attention *kind)
{
    clgemm_attention drawn = *kind;
    struct problem problem;
    do {
        drawn.batch = PICK(1, 1, 2, 3, 19);
        drawn.kv_heads = PICK(1, 1, 2, 3, 8);
        drawn.heads = drawn.kv_heads * PICK(1, 1, 2, 4, 7);
        drawn.queries = one_in(sampler, 2) ? PICK(1, 1, 2, 5, 64, 128) : between(sampler, 1, 420);
        drawn.keys = one_in(sampler, 3)   ? drawn.queries
                     : one_in(sampler, 3) ? PICK(0, 1, 3, 64, 96, 256, 3000, 13000)
                                          : between(sampler, 1, 700);
    } while (drawn.batch * (drawn.heads * drawn.queries + 2 * drawn.kv_heads * drawn.keys) *
                 drawn.depth * 4 >
             setting("CLGEMM_TEST_BYTES", 4 << 20));
    drawn.causal = one_in(sampler, 2);
    drawn.ragged = one_in(sampler, 3);
    draw_strides(drawn.stride_q, sampler, &drawn, drawn.heads, drawn.queries, true);
    draw_strides(drawn.stride_k, sampler, &drawn, drawn.kv_heads, drawn.keys, true);
    draw_strides(drawn.stride_v, sampler, &drawn, drawn.kv_heads, drawn.keys, true);
    draw_strides(drawn.stride_out, sampler, &drawn, drawn.heads, drawn.queries, false);
    for (int axis = 0; axis < 3; axis++)
        drawn.stride_mask[axis] = one_in(sampler, 2) ? 0 : CLGEMM_PACKED;
    assert_ok(clg_problem_from_attention(&problem, &drawn));
    return problem;
}

/* What the launch must not look at is NaN. */
static void shorten_keys(struct exercise *exercise, struct sampler *sampler)
{
    const clgemm_attention *of = &exercise->problem.attention;
    const int64_t most = one_in(sampler, 3) ? between(sampler, 0, of->keys) : of->keys;
    exercise->operands.keys = most == of->keys ? CLGEMM_ALL_KEYS : most;
    for (int64_t batch = 0; batch < of->batch; batch++) {
        const int64_t own = of->ragged ? between(sampler, -1, of->keys + 2) : most;
        if (of->ragged)
            exercise->arrays[CLGEMM_BUFFER_COUNTS].values[batch] = (double)own;
        for (clgemm_buffer role = CLGEMM_BUFFER_B; role <= CLGEMM_BUFFER_C; role++) {
            const int64_t *strides = clg_attention_strides(of, role);
            for (int64_t key = strides[0] ? max64(min64(own, most), 0) : most; key < of->keys;
                 key++)
                for (int64_t i = 0; i < of->kv_heads * of->depth; i++)
                    exercise->arrays[role].values[batch * strides[0] + i / of->depth * strides[1] +
                                                  key * strides[2] + i % of->depth] = NAN;
        }
    }
}

/* Runs of hidden keys, some longer than a row. */
static void draw_mask(struct exercise *exercise, struct sampler *sampler)
{
    const struct array *mask = &exercise->arrays[CLGEMM_BUFFER_BIAS];
    const int64_t longest = PICK(2, 40, 3 * (int)exercise->problem.attention.keys + 2);
    for (int64_t i = 0, left = 0, hides = 0; i < mask->count; i++, left--) {
        if (!left)
            left = between(sampler, 1, longest), hides = one_in(sampler, 3);
        if (mask->type == CLGEMM_U8)
            mask->values[i] = hides ? 0 : PICK(1, 1, 255);
        else
            mask->values[i] = hides ? -INFINITY : 3 * mask->values[i];
    }
}

static clgemm_status try_shape(struct sampler *sampler, const struct choice *choice,
                               const struct problem *problem)
{
    const struct session *session = shared_session();
    /* The largest scale makes logits of thousands. */
    struct recipe recipe = {.alpha = PICK(1, 1, 8, 8, 30, 5000, -8, 0),
                            .reals = true,
                            .tail = 4096,
                            .seed = next_random(&sampler->random) >> 32};
    for (int role = 0; role < ROLE_COUNT; role++)
        recipe.offsets[role] = (size_t)PICK(0, 1, 3) *
                               (problem->formula.unaligned || role == CLGEMM_BUFFER_BIAS ? 1 : 8);
    clgemm_plan *plan;
    CLG_TRY(clg_plan_with(&plan, session->context, problem, choice));
    struct exercise exercise = exercise_for(plan, recipe);
    shorten_keys(&exercise, sampler);
    draw_mask(&exercise, sampler);
    for (clgemm_buffer role = CLGEMM_BUFFER_B; role <= CLGEMM_BUFFER_COUNTS; role++)
        if (role <= CLGEMM_BUFFER_BIAS || role == CLGEMM_BUFFER_COUNTS)
            exercise_upload(&exercise, session->queue, role);
    clgemm_status status = exercise_run(&exercise, plan, session->queue);
    if (status)
        say("FAILED %s\n  %s\n  alpha %g, keys %d: %s", plan->problem_text, plan->kernel_text,
            recipe.alpha, (int)exercise.operands.keys, clgemm_error_message());
    exercise_free(&exercise);
    clgemm_plan_destroy(plan);
    return status;
}

/* Case `number` has the value of that number of one compiled parameter, or after all those, is a
 * preset. */
static struct choice draw_choice(struct sampler *sampler, const struct solver *solver,
                                 int64_t number)
{
    struct choice choice =
        clg_choice_preset(solver, (int)between(sampler, 0, solver->preset_count - 1));
    const bool varies = one_in(sampler, 4);
    for (int i = 0; i < CLG_MAX_PARAMETERS; i++) {
        const struct parameter *parameter = &solver->parameters[i];
        if (!parameter->name || parameter->role != COMPILED)
            continue;
        if (varies && number >= 0)
            choice.values[i] = pick(sampler, parameter->values, parameter->count);
        if (number >= 0 && number < parameter->count) {
            choice.values[i] = parameter->values[number];
            return choice;
        }
        number -= parameter->count;
    }
    return choice;
}

static struct subject draw_subject(struct sampler *sampler, const struct solver *solver,
                                   const struct device *device, const struct choice *filter,
                                   int64_t number)
{
    for (int i = 0; i < ATTEMPTS; i++) {
        /* Some values fit only the registers of NVIDIA's later GPUs. */
        if (i == ATTEMPTS / 2 && device->matrix_unit)
            number = -1;
        struct subject subject = {.choice = draw_choice(sampler, solver, number)};
        clgemm_attention *kind = &subject.kind;
        clg_choice_restrict(&subject.choice, filter);
        clgemm_attention_init(kind, sizeof *kind);
        kind->type = PICK(CLGEMM_F32, CLGEMM_F16, CLGEMM_BF16);
        kind->mask_type = PICK(0, 0, CLGEMM_U8, CLGEMM_F32, (int)kind->type);
        kind->depth = one_in(sampler, 5) ? between(sampler, 1, 256)
                                         : PICK(32, 40, 64, 64, 80, 96, 128, 128, 192, 256);
        kind->unaligned = one_in(sampler, 5);
        const struct problem problem = draw_problem(sampler, kind);
        assert_ok(check_promise(solver, device, &problem));
        if (isfinite(estimate_of(&subject.choice, device, &problem)))
            return subject;
    }
    ck_abort_msg("%s serves nothing that case %d draws", solver->name, (int)number);
    abort();
}

/* With the values that need no compiling drawn too. */
static bool draw_shape(struct problem *problem, struct choice *choice, struct sampler *sampler,
                       const struct subject *subject, const clgemm_context *context)
{
    *choice = subject->choice;
    *problem = draw_problem(sampler, &subject->kind);
    for (int attempt = 0; attempt < 20; attempt++) {
        for (int i = 0; i < CLG_MAX_PARAMETERS; i++) {
            const struct parameter *parameter = &choice->solver->parameters[i];
            if (parameter->name && parameter->role != COMPILED)
                choice->values[i] =
                    pick(sampler, parameter->values, one_in(sampler, 3) ? 1 : parameter->count);
        }
        clg_choice_restrict(choice, &context->forced);
        if (isfinite(estimate_of(choice, &context->device, problem)))
            return true;
    }
    return false;
}

static int64_t compiled_values(const struct solver *solver)
{
    int64_t count = 0;
    for (int i = 0; i < CLG_MAX_PARAMETERS; i++)
        count += solver->parameters[i].role == COMPILED ? solver->parameters[i].count : 0;
    return count;
}

START_TEST(a_family_matches_the_reference)
{
    const struct solver *solver = clg_solvers[_i];
    const clgemm_context *context = shared_session()->context;
    if (!must_run_on(solver, &context->device)) {
        skip_test("the %s family is not for this device.", solver->name);
        return;
    }
    const int64_t seed = setting("CLGEMM_TEST_SEED", 1), first = setting("CLGEMM_TEST_FIRST", 0);
    const int64_t cases =
        setting("CLGEMM_TEST_CASES", context->device.is_gpu ? compiled_values(solver) : 2);
    int tried = 0, failed = 0;
    for (int64_t number = first; number < first + cases; number++) {
        struct sampler sampler = {.random =
                                      (uint64_t)(seed << 32 | number << 8) + strlen(solver->name)};
        const struct subject subject =
            draw_subject(&sampler, solver, &context->device, &context->forced, number);
        clgemm_status status = CLGEMM_SUCCESS;
        for (int64_t i = setting("CLGEMM_TEST_SHAPES", 16); i > 0 && !status; i--) {
            struct problem problem;
            struct choice choice;
            if (!draw_shape(&problem, &choice, &sampler, &subject, context))
                continue;
            status = try_shape(&sampler, &choice, &problem);
            tried++;
        }
        if (status)
            say("  case %d: %s", (int)number, clgemm_error_message());
        failed += status != CLGEMM_SUCCESS;
    }
    say("%s on %s: %d problems, %d failed", solver->name, context->device.name, tried, failed);
    ck_assert_int_gt(tried, 0);
    ck_assert_int_eq(failed, 0);
}
END_TEST

/* So the default cases of a GPU, which need not be there, have every compiled value. */
START_TEST(a_family_serves_its_promises_and_its_values)
{
    struct device devices[3 + MATRIX_UNITS] = {posed_gpu(90), posed_gpu(80), posed_cpu(64)};
    for (int unit = 0; unit < MATRIX_UNITS; unit++) {
        devices[3 + unit] = posed_gpu(0);
        devices[3 + unit].matrix_unit = unit;
    }
    const struct solver *solver = clg_solvers[_i];
    struct sampler sampler = {.random = 1};
    bool is_first = true;
    for (const struct device *device = devices; device < devices + COUNT_OF(devices); device++) {
        if (!must_run_on(solver, device))
            continue;
        for (int64_t number = 0; number < 300; number++)
            draw_subject(&sampler, solver, device, &(struct choice){0}, is_first ? number : -1);
        is_first = false;
    }
    ck_assert_msg(!is_first, "%s runs on no posed device", solver->name);
}
END_TEST

/* Exported models hide keys with the most negative number. Where it hides them all, it swallows the
 * scores, and the row is the mean of V. */
START_TEST(the_lowest_finite_mask_is_no_infinity)
{
    const struct session *session = shared_session();
    clgemm_plan *plan = session_plan(
        session, clg_solvers[_i]->name,
        "attention heads=2 queries=70 keys=256 depth=64 mask=f32 stride_mask=0x256x0 type=bf16");
    if (!plan)
        return;
    struct exercise exercise = exercise_for(plan, (struct recipe){.alpha = 1, .reals = true});
    for (int key = 0; key < 512; key++)
        exercise.arrays[CLGEMM_BUFFER_BIAS].values[key] = key < 256 + 200 ? -FLT_MAX : 0;
    for (int i = 0; i < 512 * 64; i++)
        exercise.arrays[CLGEMM_BUFFER_C].values[i] = i / 64 % 256 < 128 ? 1 : 3;
    exercise_upload(&exercise, session->queue, CLGEMM_BUFFER_BIAS);
    exercise_upload(&exercise, session->queue, CLGEMM_BUFFER_C);
    assert_ok(clgemm_plan_enqueue(plan, session->queue, &exercise.operands, 0, NULL, NULL));
    assert_ok(exercise_read(&exercise, session->queue));
    for (int i = 0; i < 2 * 70 * 64; i++)
        if (!(fabs(element_get(exercise.result, CLGEMM_BF16, i) - (i < 70 * 64 ? 2 : 3)) < 0.02))
            ck_abort_msg("output %d is %g", i, element_get(exercise.result, CLGEMM_BF16, i));
    exercise_free(&exercise);
    clgemm_plan_destroy(plan);
}
END_TEST

/* Scores of billions, whose rounding is more than an exponential can bear. */
START_TEST(huge_logits_pick_one_key)
{
    const struct session *session = shared_session();
    clgemm_plan *plan = session_plan(session, clg_solvers[_i]->name,
                                     "attention heads=2 queries=70 keys=256 depth=64 type=f16");
    if (!plan)
        return;
    struct exercise exercise = exercise_for(plan, (struct recipe){.alpha = 1, .reals = true});
    for (clgemm_buffer role = CLGEMM_BUFFER_A; role <= CLGEMM_BUFFER_B; role++) {
        for (int64_t i = 0; i < exercise.arrays[role].count; i++)
            exercise.arrays[role].values[i] *= 60000;
        exercise_upload(&exercise, session->queue, role);
    }
    assert_ok(exercise_run(&exercise, plan, session->queue));
    for (int row = 0; row < 2 * 70; row++) {
        bool is_of_v = false;
        for (int key = row / 70 * 256; key < row / 70 * 256 + 256; key++)
            is_of_v |= !memcmp(exercise.result + row * 128L,
                               exercise.arrays[CLGEMM_BUFFER_C].stored + key * 128L, 128);
        ck_assert_msg(is_of_v, "row %d is no row of V", row);
    }
    exercise_free(&exercise);
    clgemm_plan_destroy(plan);
}
END_TEST

void add_tests(TCase *tests)
{
    const char *text = clg_environment("CLGEMM_KERNEL");
    struct choice forced = {0};
    const bool is_forced = text && !clg_choice_parse(&forced, text);
    run_in_one_process();
    for (int i = 0; clg_solvers[i]; i++) {
        if (!clg_solvers[i]->is_for_attention || (is_forced && forced.solver != clg_solvers[i]))
            continue;
        tcase_add_loop_test(tests, a_family_matches_the_reference, i, i + 1);
        if (clg_environment("CLGEMM_TEST_BYTES"))
            continue;
        tcase_add_loop_test(tests, a_family_serves_its_promises_and_its_values, i, i + 1);
        tcase_add_loop_test(tests, the_lowest_finite_mask_is_no_infinity, i, i + 1);
        tcase_add_loop_test(tests, huge_logits_pick_one_key, i, i + 1);
    }
    if (!is_forced)
        add_api_tests(tests);
}
