/* libclgemm itself with other tuning: none, as on a device that nobody has tuned, or what a program
 * gets with $CLGEMM_PEER_DB as its folder of databases. */
#include "context.h"
#include "peers/peer.h"
#include "plan/plan.h"
#include "support/text.h"

#include <stdlib.h>

struct twin {
    struct trial trial; /* a copy, which shares the buffers */
    clgemm_plan *plan;
};

static void stop(void *state)
{
    struct twin *twin = state;
    clgemm_plan_destroy(twin->plan);
    free(twin);
}

static clgemm_status make_plan(clgemm_plan **plan, const struct trial *trial)
{
    clgemm_context *bare;
    CLG_TRY(clg_context_create_bare(&bare, trial->context->cl, &trial->context->device));
    clgemm_status status = clg_plan_create(plan, bare, &trial->problem);
    clgemm_context_destroy(bare);
    return status;
}

static clgemm_status make_other_plan(clgemm_plan **plan, const struct trial *trial)
{
    const char *folder = clg_environment("CLGEMM_PEER_DB");
    if (!folder || setenv("CLGEMM_DB", folder, 1))
        return clg_fail(CLGEMM_INVALID, "set CLGEMM_PEER_DB to a folder of databases");
    clgemm_context *other;
    CLG_TRY(clgemm_context_create(&other, trial->context->cl, trial->context->device.id));
    clgemm_status status = clg_plan_create(plan, other, &trial->problem);
    clgemm_context_destroy(other);
    return status;
}

static clgemm_status start(void **state, const struct trial *trial, bool has_databases)
{
    struct twin *twin = calloc(1, sizeof *twin);
    if (!twin)
        return clg_out_of_memory();
    twin->trial = *trial;
    clgemm_status status = (has_databases ? make_other_plan : make_plan)(&twin->plan, trial);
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
    return start(state, trial, false);
}

static clgemm_status start_other(void **state, const struct trial *trial)
{
    return start(state, trial, true);
}

const struct peer untuned_peer = {"untuned", start_untuned, time_burst, stop};
const struct peer database_peer = {"database", start_other, time_burst, stop};
