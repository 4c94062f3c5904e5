#include "solvers/step.h"

#include "solvers/estimate.h"

#include <stdlib.h>

enum { WORKSPACE_ALIGNMENT = 256 };

/* sm_90 is known to build far more than it reports. */
static bool crowds_local_memory(const struct launch *launch, const struct device *device)
{
    return launch->local_bytes && !device->is_cpu && device->compute_capability != 90 &&
           launch->local_bytes + COMPILERS_LOCAL_BYTES > device->local_bytes;
}

/* Turns an address among a child's buffers into one among its parent's. */
static struct address in_parent(struct address address, const struct child *child)
{
    if (address.buffer >= CLG_BUFFERS || address.buffer == CLGEMM_BUFFER_WORKSPACE)
        return address;
    struct address base = child->addresses[address.buffer];
    return (struct address){base.buffer, base.offset + address.offset};
}

struct scalars clg_apply_rule(const struct scalar_rule *rule, struct scalars callers)
{
    if (rule->beta_is_alpha)
        callers.beta[0] = callers.alpha[0], callers.beta[1] = callers.alpha[1];
    if (rule->fixed_alpha)
        callers.alpha[0] = rule->fixed_alpha, callers.alpha[1] = 0;
    if (rule->fixed_beta)
        callers.beta[0] = rule->fixed_beta, callers.beta[1] = 0;
    callers.alpha[1] ^= rule->imaginary_sign;
    return callers;
}

static void adopt(struct launch *launch, const struct child *child)
{
    for (int i = 0; i < launch->binding_count; i++)
        launch->bindings[i].address = in_parent(launch->bindings[i].address, child);
    if (child->rule) {
        launch->rule = *child->rule;
        return;
    }
    if (launch->set_scalars)
        launch->set_scalars(launch->arguments + launch->scalars_at, &child->scalars, true);
    launch->set_scalars = NULL;
}

const char *clg_add_launch(struct schedule *schedule, const struct launch *launch)
{
    const struct device *device = schedule->device;
    if (launch->group_size > device->max_group_size)
        return "the work-group is too large for the device";
    if (saturating_mul(launch->groups, launch->group_size) > UINT32_MAX)
        return "it needs more than 2^32 work-items";
    schedule->unit_types |= launch->unit_types;
    schedule->may_not_build |= crowds_local_memory(launch, device);
    schedule->microseconds += clg_launch_microseconds(device) + launch->microseconds;
    if (schedule->launches) {
        struct launch *added = &schedule->launches[schedule->count];
        *added = *launch;
        clg_define(added, "GROUP_SIZE", launch->group_size);
    }
    schedule->count++;
    return NULL;
}

const char *clg_add_child(struct schedule *schedule, const struct child *child)
{
    int first = schedule->count;
    const int64_t in_use = schedule->workspace_in_use;
    const char *refusal = child->solve ? child->solve(schedule, &child->problem, child->context)
                                       : schedule->solve_child(schedule, &child->problem);
    schedule->workspace_in_use = in_use;
    for (int i = first; !refusal && schedule->launches && i < schedule->count; i++)
        adopt(&schedule->launches[i], child);
    return refusal;
}

struct address clg_take_workspace(struct schedule *schedule, int64_t bytes)
{
    const struct address address = {CLGEMM_BUFFER_WORKSPACE, schedule->workspace_in_use};
    schedule->workspace_in_use = min64(
        address.offset + round_up(min64(bytes, INT64_MAX / 4), WORKSPACE_ALIGNMENT), INT64_MAX / 2);
    schedule->workspace_bytes = max64(schedule->workspace_bytes, schedule->workspace_in_use);
    return address;
}

const char *clg_finish_schedule(struct schedule *schedule)
{
    if (schedule->workspace_bytes > schedule->device->max_buffer_bytes)
        return "the workspace is larger than the device's largest buffer";
    if (!schedule->count) /* a marker takes their place */
        schedule->microseconds = clg_launch_microseconds(schedule->device);
    /* Short kernels wait for the host. Their own time then only breaks ties. */
    double waiting =
        clg_host_microseconds(schedule->device) * schedule->count - schedule->microseconds;
    schedule->microseconds += waiting > 0 ? 0.9 * waiting : 0;
    return NULL;
}

const struct launch *clg_main_launch(const struct schedule *schedule)
{
    const struct launch *longest = schedule->launches;
    for (int i = 1; i < schedule->count; i++)
        if (schedule->launches[i].microseconds > longest->microseconds)
            longest = &schedule->launches[i];
    return longest;
}

clgemm_status clg_restart_described(struct schedule *schedule)
{
    *schedule = (struct schedule){
        .device = schedule->device,
        .launches = calloc((size_t)max64(schedule->count, 1), sizeof(struct launch)),
        .solve_child = schedule->solve_child,
        .planner = schedule->planner,
    };
    return schedule->launches ? CLGEMM_SUCCESS : clg_out_of_memory();
}
