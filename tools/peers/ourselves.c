/* libclgemm itself with other tuning: none, as on a device that nobody has tuned, or what a program
 * gets with $CLGEMM_PEER_DB as its folder of databases. Or with the same sizes in f32, without
 * constant_b, or without a permission of `math`. */
#include "peers/peer.h"
#include "tooling.h"

#include <stdlib.h>

struct twin {
    struct trial trial; /* a copy, which shares the buffers, unless it `has_own_buffers` */
    bool has_own_buffers;
    clgemm_plan *plan;
};

static void stop(void *state)
{
    struct twin *twin = state;
    clgemm_plan_destroy(twin->plan);
    if (twin->has_own_buffers)
        trial_free(&twin->trial);
    free(twin);
}

static clgemm_status plan_with_own_buffers(struct twin *twin, clgemm_context *context,
                                           const struct problem *problem)
{
    twin->has_own_buffers = true;
    CLG_TRY(trial_init(&twin->trial, context, twin->trial.queue, problem));
    return clg_plan_create(&twin->plan, context, problem);
}

/* Prepared weights belong to one context. */
static clgemm_status plan_in(struct twin *twin, clgemm_context *context, const struct trial *trial)
{
    if (clg_has_constant_b(&trial->problem))
        return plan_with_own_buffers(twin, context, &trial->problem);
    return clg_plan_create(&twin->plan, context, &trial->problem);
}

static clgemm_status plan_untuned(struct twin *twin, const struct trial *trial)
{
    clgemm_context *bare;
    CLG_TRY(clg_context_create_bare(&bare, trial->context->cl, &trial->context->device));
    clgemm_status status = plan_in(twin, bare, trial);
    clgemm_context_destroy(bare);
    return status;
}

static clgemm_status plan_by_other_database(struct twin *twin, const struct trial *trial)
{
    const char *folder = clg_environment("CLGEMM_PEER_DB");
    if (!folder || setenv("CLGEMM_DB", folder, 1))
        return clg_fail(CLGEMM_INVALID, "set CLGEMM_PEER_DB to a folder of databases");
    clgemm_context *other;
    CLG_TRY(clgemm_context_create(&other, trial->context->cl, trial->context->device.id));
    clgemm_status status = plan_in(twin, other, trial);
    clgemm_context_destroy(other);
    return status;
}

static clgemm_status plan_in_f32(struct twin *twin, const struct trial *trial)
{
    struct problem problem = trial->problem;
    struct formula *formula = &problem.formula;
    formula->type = formula->b_type = formula->out_type = CLGEMM_F32;
    formula->c_type = formula->bias_type = formula->scale_type = CLGEMM_F32;
    return plan_with_own_buffers(twin, trial->context, &problem);
}

static clgemm_status plan_unprepared(struct twin *twin, const struct trial *trial)
{
    struct problem problem = trial->problem;
    if (clg_has_constant_b(&problem))
        *(problem.operation == OPERATION_CONV ? &problem.conv.constant_b
                                              : &problem.matmul.constant_b) = 0;
    return plan_with_own_buffers(twin, trial->context, &problem);
}

static clgemm_status plan_plain(struct twin *twin, const struct trial *trial)
{
    struct problem problem = trial->problem;
    problem.formula.math = CLGEMM_MATH_PLAIN;
    return plan_with_own_buffers(twin, trial->context, &problem);
}

static clgemm_status start(void **state, const struct trial *trial,
                           clgemm_status (*plan)(struct twin *, const struct trial *))
{
    struct twin *twin = calloc(1, sizeof *twin);
    if (!twin)
        return clg_out_of_memory();
    twin->trial = *trial;
    clgemm_status status = plan(twin, trial);
    if (!status)
        status = trial_verify(&twin->trial, twin->plan);
    if (status)
        stop(twin);
    else
        *state = twin;
    return status;
}

static clgemm_status time_burst(double *microseconds, void *state, int count)
{
    struct twin *twin = state;
    return trial_time(microseconds, &twin->trial, twin->plan, count);
}

static clgemm_status start_untuned(void **state, const struct trial *trial)
{
    return start(state, trial, plan_untuned);
}

static clgemm_status start_other(void **state, const struct trial *trial)
{
    return start(state, trial, plan_by_other_database);
}

static clgemm_status start_f32(void **state, const struct trial *trial)
{
    return start(state, trial, plan_in_f32);
}

static clgemm_status start_unprepared(void **state, const struct trial *trial)
{
    return start(state, trial, plan_unprepared);
}

static clgemm_status start_plain(void **state, const struct trial *trial)
{
    return start(state, trial, plan_plain);
}

const struct peer plain_peer = {"plain", start_plain, time_burst, stop, NULL};
const struct peer unprepared_peer = {"unprepared", start_unprepared, time_burst, stop, NULL};
const struct peer untuned_peer = {"untuned", start_untuned, time_burst, stop, NULL};
const struct peer f32_peer = {"f32", start_f32, time_burst, stop, NULL};
const struct peer database_peer = {"database", start_other, time_burst, stop, NULL};
