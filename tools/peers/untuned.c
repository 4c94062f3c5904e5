/* libclgemm itself without any database, as on a device that nobody has tuned. */
#include "context.h"
#include "peers/peer.h"
#include "plan/plan.h"

#include <stdlib.h>

struct untuned {
    struct trial trial; /* a copy, which shares the buffers */
    clgemm_plan *plan;
};

static void stop(void *state)
{
    struct untuned *untuned = state;
    clgemm_plan_destroy(untuned->plan);
    free(untuned);
}

static clgemm_status make_plan(clgemm_plan **plan, const struct trial *trial)
{
    clgemm_context *bare;
    CLG_TRY(clg_context_create_bare(&bare, trial->context->cl, &trial->context->device));
    clgemm_status status = clg_plan_create(plan, bare, &trial->problem);
    clgemm_context_destroy(bare);
    return status;
}

static clgemm_status start(void **state, const struct trial *trial)
{
    struct untuned *untuned = calloc(1, sizeof *untuned);
    if (!untuned)
        return clg_out_of_memory();
    untuned->trial = *trial;
    clgemm_status status = make_plan(&untuned->plan, trial);
    if (!status)
        status = trial_verify(&untuned->trial, untuned->plan);
    if (status)
        stop(untuned);
    else
        *state = untuned;
    return status;
}

static clgemm_status time_burst(double *microseconds, void *state, int count)
{
    struct untuned *untuned = state;
    return trial_time(microseconds, &untuned->trial, untuned->plan, count);
}

const struct peer untuned_peer = {"untuned", start, time_burst, stop};
