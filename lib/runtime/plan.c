#include "runtime/plan.h"

#include "base/text.h"
#include "runtime/context.h"
#include "runtime/trust.h"
#include "tuning/record.h"

#include <stdlib.h>
#include <string.h>

/* A solver that fails to build this often is given up for the problem. */
enum { ATTEMPTS_PER_SOLVER = 3 };

static clgemm_status plan_new(clgemm_plan **out, clgemm_context *context,
                              const struct problem *problem)
{
    clgemm_plan *plan = calloc(1, sizeof *plan);
    if (!plan)
        return clg_out_of_memory();
    atomic_init(&plan->references, 1);
    pthread_mutex_init(&plan->unaligned_lock, NULL);
    clg_sequence_init(&plan->sequence);
    plan->context = clg_context_retain(context);
    plan->problem = *problem;
    clg_problem_print(problem, plan->problem_text);
    if (clg_has_constant_b(problem))
        clg_weights_print(problem, plan->weights_text);
    clg_task_init(&plan->task, &context->device, &plan->problem);
    plan->c_is_like_output = clg_c_is_like_output(problem);
    for (clgemm_buffer buffer = CLGEMM_BUFFER_A; buffer < (clgemm_buffer)CLG_BUFFERS; buffer++)
        plan->bytes[buffer] =
            is_empty(&plan->task.contraction) ? 0 : (size_t)clg_problem_bytes(problem, buffer);
    *out = plan;
    return CLGEMM_SUCCESS;
}

void clgemm_plan_destroy(clgemm_plan *plan)
{
    while (plan && atomic_fetch_sub(&plan->references, 1) == 1) {
        clgemm_plan *unaligned = plan->unaligned;
        clg_sequence_free(&plan->sequence);
        pthread_mutex_destroy(&plan->unaligned_lock);
        clg_context_release(plan->context);
        free(plan);
        plan = unaligned;
    }
}

/* Finds out whether the kernels would be others if the offsets were not multiples of 16 bytes. */
static clgemm_status compare_with_unaligned(clgemm_plan *plan, struct query query)
{
    struct problem problem = plan->problem;
    problem.formula.unaligned = 1;
    clg_query_ask(&query, &plan->context->device, &problem);
    const struct schedule *ours = &plan->sequence.schedule;
    struct schedule other;
    plan->needs_alignment =
        clg_estimate(&other, &query, &plan->choice) || other.count != ours->count;
    if (plan->needs_alignment)
        return CLGEMM_SUCCESS;
    CLG_TRY(clg_describe(&other, &query, &plan->choice));
    for (int i = 0; i < other.count; i++)
        plan->needs_alignment |=
            !clg_variant_equal(&ours->launches[i].variant, &other.launches[i].variant);
    free(other.launches);
    return CLGEMM_SUCCESS;
}

static clgemm_status build(clgemm_plan *plan, const struct query *query,
                           const struct choice *choice, bool persist)
{
    clgemm_context *context = plan->context;
    clg_sequence_clear(&plan->sequence);
    plan->choice = *choice;
    clg_choice_print(choice, plan->kernel_text);
    pthread_mutex_lock(&context->databases_lock); /* child problems are looked up */
    clgemm_status status = clg_describe(&plan->sequence.schedule, query, choice);
    if (!status)
        status = compare_with_unaligned(plan, *query);
    pthread_mutex_unlock(&context->databases_lock);
    CLG_TRY(status);
    plan->bytes[CLGEMM_BUFFER_WORKSPACE] = (size_t)plan->sequence.schedule.workspace_bytes;
    return clg_sequence_build(&plan->sequence, context, persist);
}

void clg_query_init(struct query *query, const clgemm_context *context,
                    const struct problem *problem, const char *text)
{
    *query = (struct query){
        .problem = text, .databases = &context->databases, .filter = context->forced};
    clg_query_ask(query, &context->device, problem);
}

static void reject(struct query *query, const struct choice *choice, bool whole_solver)
{
    int earlier = 0;
    clg_forget_children(query->children);
    for (int i = 0; i < query->rejected_count; i++)
        earlier += query->rejected[i].solver == choice->solver;
    struct choice *rejected = &query->rejected[query->rejected_count++];
    *rejected = *choice;
    if (whole_solver || earlier + 1 == ATTEMPTS_PER_SOLVER)
        clg_choice_start(rejected, choice->solver->name);
}

/* No other kernel would fare better with a mistake in the user's text. */
static clgemm_status blame_expression(const struct formula *formula)
{
    for (int i = EXPRESSIONS - 1; i >= 0; i--) {
        const char *name = clg_expression_names[i], *text = formula->expressions[i];
        const char *complaint = clg_complaint_about(name, text, clgemm_error_message());
        if (*text && complaint)
            return clg_fail(CLGEMM_BUILD_FAILED, "%s=\"%s\" does not compile: %s:1:%s", name, text,
                            name, complaint);
    }
    return CLGEMM_SUCCESS;
}

/* Of the solvers that the choice and its child problems take. */
static const struct solver *first_untrusted(clgemm_context *context, const struct query *query,
                                            const struct choice *choice)
{
    struct schedule schedule;
    pthread_mutex_lock(&context->databases_lock);
    clg_estimate(&schedule, query, choice);
    pthread_mutex_unlock(&context->databases_lock);
    for (const struct solver *const *solver = clg_solvers; *solver; solver++)
        if (schedule.solvers & clg_solver_bit(*solver) &&
            !clg_trusted_in(context, *solver, &schedule))
            return *solver;
    return NULL;
}

/* Takes the best choice that works. */
static clgemm_status choose_and_build(clgemm_plan *plan, struct children *children)
{
    clgemm_context *context = plan->context;
    char build_failure[CLG_MAX_MESSAGE] = "";
    struct query query;
    clg_query_init(&query, context, &plan->problem, plan->problem_text);
    query.children = children;
    while (query.rejected_count < CLG_MAX_REJECTIONS) {
        struct choice choice;
        const struct solver *untrusted;
        pthread_mutex_lock(&context->databases_lock);
        plan->source = clg_lookup(&choice, &query);
        pthread_mutex_unlock(&context->databases_lock);
        if (!plan->source && !query.filter.solver)
            break;
        if (!plan->source) {
            clg_log("%s: ignoring CLGEMM_KERNEL: %s", query.problem, clgemm_error_message());
            query.filter.solver = NULL;
        } else if ((untrusted = first_untrusted(context, &query, &choice))) {
            reject(&query, &(struct choice){.solver = untrusted}, true);
        } else {
            plan->source = query.filter.solver ? "forced" : plan->source;
            clgemm_status status = build(plan, &query, &choice, true);
            if (status != CLGEMM_BUILD_FAILED)
                return status;
            CLG_TRY(blame_expression(&plan->problem.formula));
            memcpy(build_failure, clgemm_error_message(), sizeof build_failure);
            clg_log("%s: giving up %s: %s", query.problem, plan->kernel_text, build_failure);
            reject(&query, &choice, false);
        }
    }
    if (*build_failure)
        return clg_fail(CLGEMM_BUILD_FAILED, "%s", build_failure);
    return CLGEMM_UNSUPPORTED; /* with the message of clg_lookup() */
}

static clgemm_status hand_over(clgemm_plan **out, clgemm_plan *plan, clgemm_status status)
{
    if (status)
        clgemm_plan_destroy(plan);
    *out = status ? NULL : plan;
    return status;
}

clgemm_status clg_plan_create(clgemm_plan **out, clgemm_context *context,
                              const struct problem *problem)
{
    clgemm_plan *plan;
    CLG_TRY(plan_new(&plan, context, problem));
    struct children children = {0};
    clgemm_status status = choose_and_build(plan, &children);
    clg_forget_children(&children);
    CLG_TRY(hand_over(out, plan, status));
    clg_log("%s: %s (%s)", plan->problem_text, plan->kernel_text, plan->source);
    if (*context->record_path && plan->sequence.schedule.count &&
        problem->operation != OPERATION_TRANSPOSE &&
        clg_record(context->record_path, plan->problem_text))
        clg_log("%s", clgemm_error_message());
    return CLGEMM_SUCCESS;
}

clgemm_status clg_plan_with(clgemm_plan **out, clgemm_context *context,
                            const struct problem *problem, const struct choice *choice)
{
    clgemm_plan *plan;
    CLG_TRY(plan_new(&plan, context, problem));
    plan->source = "forced";
    struct query query;
    clg_query_init(&query, context, &plan->problem, plan->problem_text);
    return hand_over(out, plan, build(plan, &query, choice, false));
}

clgemm_status clgemm_plan_matmul(clgemm_plan **out, clgemm_context *context,
                                 const clgemm_matmul *matmul)
{
    struct problem problem;
    CLG_REQUIRE(out);
    *out = NULL;
    CLG_REQUIRE(context);
    CLG_TRY(clg_problem_from_matmul(&problem, matmul));
    return clg_plan_create(out, context, &problem);
}

clgemm_status clgemm_plan_conv(clgemm_plan **out, clgemm_context *context, const clgemm_conv *conv)
{
    struct problem problem;
    CLG_REQUIRE(out);
    *out = NULL;
    CLG_REQUIRE(context);
    CLG_TRY(clg_problem_from_conv(&problem, conv));
    return clg_plan_create(out, context, &problem);
}

clgemm_status clgemm_plan_blas(clgemm_plan **out, clgemm_context *context, const clgemm_blas *blas)
{
    struct problem problem;
    CLG_REQUIRE(out);
    *out = NULL;
    CLG_REQUIRE(context);
    CLG_TRY(clg_problem_from_blas(&problem, blas));
    return clg_plan_create(out, context, &problem);
}

clgemm_status clgemm_plan_attention(clgemm_plan **out, clgemm_context *context,
                                    const clgemm_attention *attention)
{
    struct problem problem;
    CLG_REQUIRE(out);
    *out = NULL;
    CLG_REQUIRE(context);
    CLG_TRY(clg_problem_from_attention(&problem, attention));
    return clg_plan_create(out, context, &problem);
}

clgemm_status clgemm_plan_text(clgemm_plan **out, clgemm_context *context, const char *problem)
{
    struct problem parsed;
    CLG_REQUIRE(out);
    *out = NULL;
    CLG_REQUIRE(context);
    CLG_REQUIRE(problem);
    CLG_TRY(clg_problem_parse(&parsed, problem, CLGEMM_F32));
    return clg_plan_create(out, context, &parsed);
}

const char *clgemm_plan_problem(const clgemm_plan *plan)
{
    return plan ? plan->problem_text : "";
}

const char *clgemm_plan_kernel(const clgemm_plan *plan)
{
    return plan ? plan->kernel_text : "";
}

const char *clgemm_plan_source(const clgemm_plan *plan)
{
    return plan ? plan->source : "";
}

size_t clgemm_plan_bytes(const clgemm_plan *plan, clgemm_buffer buffer)
{
    return plan && (size_t)buffer < COUNT_OF(plan->bytes) ? plan->bytes[buffer] : 0;
}
