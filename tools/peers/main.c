/* clgemm-peers: times a workload in alternation with another library, and prints the score. */
#include "peers/peer.h"
#include "tooling.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

extern const struct peer clblast_peer, cublas_peer, database_peer, f32_peer, onednn_peer,
    openblas_peer, pytorch_peer, release_peer, unprepared_peer, untuned_peer;

static const struct peer *const peers[] = {
#ifdef HAVE_OPENBLAS
    &openblas_peer,
#endif
#ifdef HAVE_ONEDNN
    &onednn_peer,
#endif
#ifdef HAVE_CLBLAST
    &clblast_peer,
#endif
    &pytorch_peer,    &untuned_peer, &database_peer, &f32_peer,
    &unprepared_peer, &release_peer, &cublas_peer,
};

enum { ROUNDS = 7 };

struct comparison {
    double ours, theirs; /* microseconds */
};

/* Before each burst, so that both sides start from the same power state, and so that the threads
 * of a CPU library have stopped spinning. */
static void rest(const struct device *device)
{
    nanosleep(&(struct timespec){.tv_nsec = device->is_cpu ? 150000000 : 20000000}, NULL);
}

static clgemm_status alternate(struct comparison *result, struct trial *trial, clgemm_plan *plan,
                               const struct peer *peer, void *state)
{
    const struct device *device = &plan->context->device;
    double ours[ROUNDS], theirs[ROUNDS], burst_seconds = device->is_cpu ? 0.1 : 0.008;
    CLG_TRY(trial_verify(trial, plan));
    CLG_TRY(trial_time(&ours[0], trial, plan, trial->sets));
    CLG_TRY(trial_time(&ours[0], trial, plan, trial->sets));
    CLG_TRY(peer->time(&theirs[0], state, trial->sets));
    int our_count = launches_in(burst_seconds, ours[0]);
    int their_count = launches_in(burst_seconds, theirs[0]);
    for (int round = 0; round < ROUNDS; round++) {
        rest(device);
        CLG_TRY(trial_time(&ours[round], trial, plan, 1));
        CLG_TRY(trial_time(&ours[round], trial, plan, our_count));
        rest(device);
        CLG_TRY(peer->time(&theirs[round], state, 1));
        CLG_TRY(peer->time(&theirs[round], state, their_count));
    }
    *result = (struct comparison){median(ours, ROUNDS), median(theirs, ROUNDS)};
    return CLGEMM_SUCCESS;
}

static clgemm_status compare(struct comparison *result, const struct command *command,
                             const struct job *job, const struct peer *peer)
{
    struct trial trial;
    clgemm_plan *plan = NULL;
    void *state;
    clgemm_status status = trial_init(&trial, command->context, command->queue, &job->problem);
    if (!status)
        status = clg_plan_create(&plan, command->context, &job->problem);
    if (!status)
        status = peer->start(&state, &trial);
    if (!status) {
        status = alternate(result, &trial, plan, peer, state);
        peer->stop(state);
    }
    if (!status && !is_verifiable(&job->problem))
        complain("%s: its kernel was verified without the expressions", job->text);
    if (!status)
        printf("%10.1f %10.1f %6.2f %10.1f  %-8s %s\n", result->ours, result->theirs,
               result->theirs / result->ours,
               clg_flop_count(&plan->task.contraction) / result->ours / 1e3, plan->source,
               job->text);
    fflush(stdout);
    clgemm_plan_destroy(plan);
    trial_free(&trial);
    return status;
}

static const struct peer *find_peer(const char *name)
{
    char known[128] = "";
    for (size_t i = 0; i < sizeof peers / sizeof(struct peer *); i++) {
        if (name && strcasecmp(peers[i]->name, name) == 0)
            return peers[i];
        clg_append(known, sizeof known, " %s", peers[i]->name);
    }
    complain("--peer must be one that was found at build time:%s", known);
    exit(EXIT_USAGE);
}

int main(int argc, char **argv)
{
    const char *name = NULL;
    const struct own_option options[] = {
        {"peer", "NAME",
         "openblas, onednn, clblast, pytorch (cuBLAS and cuDNN), cublas, untuned, database, f32, "
         "unprepared or release",
         &name},
        {0},
    };
    struct command command;
    command_parse(&command, argc, argv,
                  "clgemm-peers --peer NAME [OPTION]... (PROBLEM | FILE | WORKLOAD)...\n"
                  "Times problems in alternation with another library.",
                  options);
    command_read_workload(&command);
    const struct peer *peer = find_peer(name);
    command_open(&command);
    printf("%s beside %s\n%10s %10s %6s %10s  %-8s problem\n", command.context->device.name,
           peer->name, "ours, us", "peer, us", "ratio", "GFLOP/s", "source");
    double log_sum = 0, lowest = INFINITY, highest = 0;
    size_t compared = 0;
    for (size_t i = 0; i < command.workload.count; i++) {
        struct comparison result;
        if (compare(&result, &command, &command.workload.jobs[i], peer)) {
            complain("%s: %s", command.workload.jobs[i].text, clgemm_error_message());
            continue;
        }
        log_sum += log(result.theirs / result.ours);
        lowest = fmin(lowest, result.theirs / result.ours);
        highest = fmax(highest, result.theirs / result.ours);
        compared++;
    }
    if (compared)
        printf("score %.3f over %zu problems, from %.2f to %.2f\n", exp(log_sum / (double)compared),
               compared, lowest, highest);
    bool complete = compared && compared == command.workload.count;
    command_close(&command);
    return complete ? EXIT_SUCCESS : EXIT_FAILURE;
}
