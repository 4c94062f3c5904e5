/* clgemm-peers: times a workload in alternation with other libraries, and prints the score. */
#include "peers/peer.h"
#include "tooling.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

extern const struct peer clblast_peer, cublas_peer, database_peer, f32_peer, ggml_peer, onednn_peer,
    openblas_peer, plain_peer, pytorch_peer, release_peer, unprepared_peer, untuned_peer;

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
    &pytorch_peer,  &untuned_peer, &database_peer, &f32_peer,  &unprepared_peer,
    &plain_peer,    &release_peer, &cublas_peer,   &ggml_peer,
};

enum { MOST_PEERS = 4, MOST_ROUNDS = 99 };

/* With several peers, each problem is compared with the fastest that has it. */
struct method {
    const struct peer *peers[MOST_PEERS];
    int peer_count, rounds;
    double burst_seconds, rest_seconds;
    bool has_started[MOST_PEERS];
};

/* One side of the comparison. Without a peer it is ours. */
struct side {
    const struct peer *peer;
    void *state;
    int launches; /* in a burst */
    double times[MOST_ROUNDS];
};

struct comparison {
    double ours, theirs; /* microseconds */
    const char *fastest;
};

static clgemm_status time_side(double *microseconds, const struct side *side, struct trial *trial,
                               clgemm_plan *plan, int count)
{
    return side->peer ? side->peer->time(microseconds, side->state, count)
                      : trial_time(microseconds, trial, plan, count);
}

static clgemm_status alternate(struct side *sides, int count, const struct method *method,
                               struct trial *trial, clgemm_plan *plan)
{
    CLG_TRY(trial_verify(trial, plan));
    for (struct side *side = sides; side < sides + count; side++) {
        for (int pass = 0; pass < 2; pass++)
            CLG_TRY(time_side(side->times, side, trial, plan, trial->sets));
        side->launches = launches_in(method->burst_seconds, side->times[0]);
    }
    for (int round = 0; round < method->rounds; round++)
        for (struct side *side = sides; side < sides + count; side++) {
            /* So that all sides start from the same power state, and so that the threads of a CPU
             * library have stopped spinning. */
            clg_sleep(method->rest_seconds);
            CLG_TRY(time_side(&side->times[round], side, trial, plan, 1));
            CLG_TRY(time_side(&side->times[round], side, trial, plan, side->launches));
        }
    return CLGEMM_SUCCESS;
}

static clgemm_status race(struct comparison *result, struct method *method, struct trial *trial,
                          clgemm_plan *plan)
{
    struct side sides[1 + MOST_PEERS] = {0};
    int count = 1;
    clgemm_status status = CLGEMM_SUCCESS;
    for (int i = 0; i < method->peer_count && (!status || status == CLGEMM_UNSUPPORTED); i++) {
        sides[count].peer = method->peers[i];
        status = method->peers[i]->start(&sides[count].state, trial);
        method->has_started[i] |= !status;
        count += !status;
    }
    if (!status || (status == CLGEMM_UNSUPPORTED && count > 1))
        status = alternate(sides, count, method, trial, plan);
    *result = (struct comparison){median(sides[0].times, method->rounds), INFINITY, ""};
    for (struct side *side = sides + 1; side < sides + count; side++) {
        double theirs = median(side->times, method->rounds);
        if (theirs < result->theirs)
            *result = (struct comparison){result->ours, theirs, side->peer->name};
        side->peer->stop(side->state);
    }
    return status;
}

static clgemm_status compare(struct comparison *result, const struct command *command,
                             const struct job *job, struct method *method)
{
    struct trial trial;
    clgemm_plan *plan = NULL;
    clgemm_status status = trial_init(&trial, command->context, command->queue, &job->problem);
    if (!status)
        status = clg_plan_create(&plan, command->context, &job->problem);
    if (!status)
        status = race(result, method, &trial, plan);
    if (!status && !is_verifiable(&job->problem))
        complain("%s: its kernel was verified without the expressions", job->text);
    if (!status)
        printf("%10.1f %10.1f %6.2f %10.1f  %-8s %s%s%s\n", result->ours, result->theirs,
               result->theirs / result->ours,
               clg_flop_count(&plan->task.contraction) / result->ours / 1e3, plan->source,
               job->text, method->peer_count > 1 ? "  # " : "",
               method->peer_count > 1 ? result->fastest : "");
    fflush(stdout);
    clgemm_plan_destroy(plan);
    trial_free(&trial);
    return status;
}

static const struct peer *find_peer(const char *name, size_t length)
{
    char known[128] = "";
    for (size_t i = 0; i < sizeof peers / sizeof(struct peer *); i++) {
        if (strlen(peers[i]->name) == length && strncasecmp(peers[i]->name, name, length) == 0)
            return peers[i];
        clg_append(known, sizeof known, " %s", peers[i]->name);
    }
    complain("--peer must be one that was found at build time:%s", known);
    exit(EXIT_USAGE);
}

static void find_peers(struct method *method, const char *names)
{
    do {
        if (method->peer_count == MOST_PEERS) {
            complain("--peer takes at most %d names", MOST_PEERS);
            exit(EXIT_USAGE);
        }
        size_t length = strcspn(names, ",");
        method->peers[method->peer_count++] = find_peer(names, length);
        names += length;
    } while (*names++);
}

static int whole_number(const char *option, const char *text, int most)
{
    int64_t value;
    if (clg_read_number(&text, &value) && !*text && value >= 1 && value <= most)
        return (int)value;
    complain("--%s takes a whole number from 1 to %d", option, most);
    exit(EXIT_USAGE);
}

int main(int argc, char **argv)
{
    const char *names = "", *rounds = "7", *burst = NULL;
    const struct own_option options[] = {
        {"peer", "NAME[,NAME]",
         "openblas, onednn, clblast, pytorch, cublas, ggml, untuned, database, f32, unprepared, "
         "plain or "
         "release; of several, the fastest counts",
         &names},
        {"rounds", "N", "of timing; default 7", &rounds},
        {"burst", "MS", "the length of a round; default 100 on a CPU, else 8", &burst},
        {0},
    };
    struct command command;
    command_parse(&command, argc, argv,
                  "clgemm-peers --peer NAME [OPTION]... (PROBLEM | FILE | WORKLOAD)...\n"
                  "Times problems in alternation with other libraries.",
                  options);
    command_read_workload(&command);
    struct method method = {.rounds = whole_number("rounds", rounds, MOST_ROUNDS)};
    find_peers(&method, names);
    command_open(&command);
    const bool is_cpu = command.context->device.is_cpu;
    method.burst_seconds = (burst ? whole_number("burst", burst, 10000) : is_cpu ? 100 : 8) * 1e-3;
    method.rest_seconds = method.burst_seconds * (is_cpu ? 1.5 : 2.5);
    printf("%s beside %s\n%10s %10s %6s %10s  %-8s problem\n", command.context->device.name, names,
           "ours, us", "peer, us", "ratio", "GFLOP/s", "source");
    double log_sum = 0, lowest = INFINITY, highest = 0;
    size_t compared = 0;
    for (size_t i = 0; i < command.workload.count; i++) {
        struct comparison result;
        if (compare(&result, &command, &command.workload.jobs[i], &method)) {
            complain("%s: %s", command.workload.jobs[i].text, clgemm_error_message());
            continue;
        }
        log_sum += log(result.theirs / result.ours);
        lowest = fmin(lowest, result.theirs / result.ours);
        highest = fmax(highest, result.theirs / result.ours);
        compared++;
    }
    for (int i = 0; i < method.peer_count; i++)
        if (method.has_started[i] && method.peers[i]->version)
            printf("%s is %s\n", method.peers[i]->name, method.peers[i]->version());
    if (compared)
        printf("score %.3f over %zu problems, from %.2f to %.2f\n", exp(log_sum / (double)compared),
               compared, lowest, highest);
    bool complete = compared && compared == command.workload.count;
    command_close(&command);
    return complete ? EXIT_SUCCESS : EXIT_FAILURE;
}
