/* Another build of libclgemm, such as the last release: the libclgemm.so that $CLGEMM_PEER_LIBRARY
 * names. It works on the trial's own buffers, with its shipped databases and any in
 * $CLGEMM_PEER_DB. */
#include "peers/peer.h"
#include "tooling.h"

#include <dlfcn.h>
#include <stdlib.h>

#define THEIRS(function) ((__typeof__(function) *)dlsym(library, #function))

/* One context for the whole run, as ours is. */
static void *library;
static clgemm_context *context;

struct other_build {
    const struct trial *trial;
    clgemm_plan *plan;
    __typeof__(clgemm_plan_enqueue) *enqueue;
    int next_set;
    clgemm_operands operands[]; /* for each of the trial's sets */
};

static clgemm_status check(clgemm_status status)
{
    return status ? clg_fail(status, "the other build: %s", THEIRS(clgemm_error_message)())
                  : CLGEMM_SUCCESS;
}

static clgemm_status load(const clgemm_context *ours)
{
    const char *path = clg_environment("CLGEMM_PEER_LIBRARY");
    if (!path)
        return clg_fail(CLGEMM_INVALID, "set CLGEMM_PEER_LIBRARY to another libclgemm.so");
    library = dlopen(path, RTLD_NOW);
    if (!library)
        return clg_fail(CLGEMM_FILE_ERROR, "%s", dlerror());
    /* It might not understand the entries of ours. */
    const char *folder = clg_environment("CLGEMM_PEER_DB");
    if (setenv("CLGEMM_DB", folder ? folder : "/nonexistent", 1))
        return clg_out_of_memory();
    return check(THEIRS(clgemm_context_create)(&context, ours->cl, ours->device.id));
}

static void stop(void *state)
{
    struct other_build *other = state;
    for (int set = 0; set < other->trial->sets; set++)
        if (other->operands[set].weights)
            THEIRS(clgemm_weights_destroy)((clgemm_weights *)other->operands[set].weights);
    THEIRS(clgemm_plan_destroy)(other->plan);
    free(other);
}

/* Prepared weights belong to one context, so it makes its own. */
static clgemm_status take_operands(struct other_build *other)
{
    const struct trial *trial = other->trial;
    for (int set = 0; set < trial->sets; set++) {
        clgemm_operands operands = trial->operands[set];
        clgemm_weights *weights = NULL;
        operands.weights = NULL;
        if (clg_has_constant_b(&trial->problem))
            CLG_TRY(check(THEIRS(clgemm_weights_prepare)(&weights, other->plan, trial->queue,
                                                         &operands, 0, NULL)));
        else /* a release may not know the later fields */
            operands.struct_size = offsetof(clgemm_operands, keys);
        operands.weights = weights;
        other->operands[set] = operands;
    }
    return CLGEMM_SUCCESS;
}

static clgemm_status start(void **state, const struct trial *trial)
{
    if (!context)
        CLG_TRY(load(trial->context));
    char text[CLGEMM_MAX_TEXT];
    clgemm_plan *plan;
    clg_problem_print(&trial->problem, text);
    CLG_TRY(check(THEIRS(clgemm_plan_text)(&plan, context, text)));
    struct other_build *other =
        calloc(1, sizeof *other + (size_t)trial->sets * sizeof(clgemm_operands));
    if (!other) {
        THEIRS(clgemm_plan_destroy)(plan);
        return clg_out_of_memory();
    }
    *other = (struct other_build){trial, plan, THEIRS(clgemm_plan_enqueue), 0};
    clgemm_status status = take_operands(other);
    if (status)
        stop(other);
    else
        *state = other;
    return status;
}

static clgemm_status time_burst(double *microseconds, void *state, int count)
{
    struct other_build *other = state;
    const struct trial *trial = other->trial;
    double start_time = seconds_now();
    for (int i = 0; i < count; i++) {
        const clgemm_operands *operands = &other->operands[other->next_set];
        other->next_set = (other->next_set + 1) % trial->sets;
        CLG_TRY(check(other->enqueue(other->plan, trial->queue, operands, 0, NULL, NULL)));
    }
    CLG_TRY(CLG_CALL(clFinish, trial->queue));
    *microseconds = (seconds_now() - start_time) * 1e6 / count;
    return CLGEMM_SUCCESS;
}

const struct peer release_peer = {"release", start, time_burst, stop, NULL};
