/* Times the baseline, the plan that a user gets now, then starting points: the winners of similar
 * problems and each family's presets. Then come neighbours of the fastest. While kernels compile,
 * whatever needs no compiling goes first. Last, the best few are timed again in alternation. */
#include "search.h"

#include "candidates.h"
#include "progress.h"
#include "tooling.h"

#include <math.h>
#include <stdlib.h>

enum { SEEDS_PER_DATABASE = 8, FINALISTS = 4, FEWEST_ROUNDS = 5, MOST_ROUNDS = 41 };
enum { ROUNDS_IN_OVERTIME = 3, FEWEST_TRIED = 4 };
#define SEED_SHARE 0.45    /* of the time */
#define FINALS_SHARE 0.08  /* of the time */
#define COMPILED_SHARE 0.5 /* of the time that compiling takes */
#define NEIGHBOUR_TRUST 1.3
#define MEASURABLY_FASTER 0.99
#define WORTH_A_VARIANT 0.98

struct search {
    struct tuner *tuner;
    struct outcome *outcome;
    struct candidates candidates;
    struct candidate *baseline;
    double start, deadline;
    struct timing {
        const struct candidate *candidate;
        double seconds; /* after the start */
    } timings[MOST_CANDIDATES];
    int timing_count;
    char text[CLGEMM_MAX_TEXT];
};

void tuner_note_winner(struct tuner *tuner, const struct problem *problem,
                       const struct choice *choice)
{
    struct query query = {.databases = &tuner->databases};
    clg_query_ask(&query, &tuner->runner.device, problem);
    const struct winner winner = {*choice, main_variant_name(&query, choice)};
    if (!winner.variant)
        return;
    int place = 0;
    while (place < tuner->winner_count && tuner->winners[place].variant != winner.variant)
        place++;
    if (place < MOST_WINNERS)
        tuner->winners[place] = winner;
    tuner->winner_count += place == tuner->winner_count && place < MOST_WINNERS;
}

static bool must_stop(const struct search *search)
{
    return interruption() || seconds_now() >= search->tuner->runner.end;
}

/* Unless it was the tuner that cut it short. */
static void drop(struct search *search, struct candidate *candidate)
{
    if (must_stop(search))
        return;
    char kernel[CLGEMM_MAX_TEXT];
    clg_choice_print(&candidate->choice, kernel);
    candidate->microseconds = INFINITY;
    candidate->verified = false;
    progress_failure(search->outcome, search->candidates.query.problem, kernel);
}

static bool verify(struct search *search, struct candidate *candidate)
{
    if (candidate->verified)
        return true;
    clgemm_status status = runner_verify(&search->tuner->runner, &candidate->choice);
    candidate->verified = !status;
    candidate->is_wrong = status == CLGEMM_INVALID;
    if (status)
        drop(search, candidate);
    return candidate->verified;
}

static void try_candidate(struct search *search, struct candidate *candidate)
{
    struct outcome *outcome = search->outcome;
    double time;
    if (runner_measure(&time, &search->tuner->runner, &candidate->choice, outcome->after,
                       candidate->estimate)) {
        drop(search, candidate);
        return;
    }
    if (time < outcome->after && !verify(search, candidate))
        return;
    candidate->microseconds = time;
    outcome->after = fmin(outcome->after, time);
    search->timings[search->timing_count++] =
        (struct timing){candidate, seconds_now() - search->start};
    char kernel[CLGEMM_MAX_TEXT];
    clg_choice_print(&candidate->choice, kernel);
    clg_log("%.2f us (estimated %.2f): %s", time, candidate->estimate, kernel);
}

/* With less, an entry would claim a search that never was. */
static bool has_searched(const struct search *search)
{
    return search->baseline->stage == TRIED &&
           (search->outcome->tried >= FEWEST_TRIED || search->outcome->is_exhaustive);
}

/* When the finals must begin. */
static double end_of_exploring(const struct search *search)
{
    double best = search->outcome->after * 1e-6;
    if (isinf(best) || !has_searched(search))
        return search->tuner->runner.end;
    double round = FINALISTS * fmax(burst_seconds(&search->tuner->runner.device), best);
    double share = search->deadline - search->start;
    return search->deadline - fmin(fmax(FINALS_SHARE * share, FEWEST_ROUNDS * round), share / 2);
}

/* Tries the proposed candidates that are ready and orders the kernels of the rest, which it counts.
 */
static int advance(struct search *search)
{
    struct builders *builders = &search->tuner->builders;
    struct candidate *end = search->candidates.all + search->candidates.count;
    int waiting = 0;
    for (struct candidate *each = search->candidates.all; each < end && !must_stop(search);
         each++) {
        if (each->stage != PROPOSED)
            continue;
        builders_order(builders, &search->candidates.query, &each->choice);
        enum readiness readiness =
            builders_readiness(builders, &search->candidates.query, &each->choice);
        if ((readiness != READY && readiness != FAILED) ||
            (each != search->baseline && seconds_now() > end_of_exploring(search))) {
            waiting++;
            continue;
        }
        each->stage = TRIED;
        search->outcome->tried++;
        if (readiness == FAILED)
            drop(search, each);
        else
            try_candidate(search, each);
    }
    return waiting;
}

static bool propose(struct search *search, bool compiled)
{
    struct candidates *candidates = &search->candidates;
    if (search->tuner->is_random)
        return candidates_next_random(candidates, compiled);
    double share = (seconds_now() - search->start) / (search->deadline - search->start);
    if ((compiled || share < SEED_SHARE) && candidates_next_seed(candidates, compiled))
        return true;
    return candidates_next_neighbour(candidates, compiled) ||
           candidates_next_seed(candidates, compiled);
}

/* Tries candidates that need no compiling, until `end`. */
static void try_compiled(struct search *search, double end)
{
    while (!must_stop(search) && seconds_now() < fmin(end, end_of_exploring(search)) &&
           propose(search, true))
        advance(search);
}

static bool has_time_to_compile(const struct search *search)
{
    return !has_searched(search) ||
           end_of_exploring(search) - seconds_now() > search->tuner->builders.seconds;
}

static void explore(struct search *search)
{
    struct builders *builders = &search->tuner->builders;
    for (double left;
         !must_stop(search) && (left = end_of_exploring(search) - seconds_now()) > 0;) {
        int waiting = advance(search);
        while (builders_idle(builders) && !must_stop(search) && has_time_to_compile(search)) {
            if (!propose(search, false)) {
                search->outcome->is_exhaustive = !waiting;
                break;
            }
            waiting = advance(search);
        }
        /* Builders may be busy with what earlier problems ordered. */
        if (!waiting && has_searched(search) &&
            (builders_idle(builders) || left < builders->seconds))
            break;
        double start = seconds_now();
        builders_work(builders, end_of_exploring(search) - start);
        double spent = seconds_now() - start;
        advance(search);
        try_compiled(search, seconds_now() + COMPILED_SHARE * spent);
    }
}

static void add_seeds(struct search *search)
{
    const struct tuner *tuner = search->tuner;
    struct candidates *candidates = &search->candidates;
    const struct database *databases[] = {&tuner->databases.user, &tuner->databases.shipped,
                                          &tuner->databases.architecture};
    for (size_t i = 0; i < COUNT_OF(databases); i++) {
        struct neighbour nearest[SEEDS_PER_DATABASE];
        int count = clg_nearest(nearest, SEEDS_PER_DATABASE, databases[i], &candidates->query);
        for (int j = 0; j < count; j++)
            candidates_seed(candidates, *nearest[j].choice,
                            NEIGHBOUR_TRUST / distance_penalty(&nearest[j], &tuner->runner.device));
    }
    for (int i = 0; i < tuner->winner_count; i++)
        candidates_seed(candidates, tuner->winners[i].choice, 1.05);
    for (const struct solver *const *solver = clg_solvers; *solver; solver++)
        for (int i = 0; i < (*solver)->preset_count; i++)
            candidates_seed(candidates, clg_choice_preset(*solver, i), 1);
}

/* The baseline keeps its place unless another is measurably faster, and a variant that is in use
 * is worth a little time. */
static double score_of(const struct search *search, const struct candidate *candidate)
{
    uint64_t variant = main_variant_name(&search->candidates.query, &candidate->choice);
    bool is_in_use = false;
    for (int i = 0; i < search->tuner->winner_count; i++)
        is_in_use |= search->tuner->winners[i].variant == variant;
    return candidate->microseconds * (candidate == search->baseline ? MEASURABLY_FASTER : 1) *
           (is_in_use ? WORTH_A_VARIANT : 1);
}

/* Then one stall of the machine can spoil a timing, and the finals cost little. */
static bool is_brief(const struct search *search)
{
    return search->outcome->after * 1e-6 < burst_seconds(&search->tuner->runner.device);
}

/* Each round's times count relative to one another, since a machine's speed drifts. Each sizes the
 * next round's bursts, so that a spoiled timing does not keep a finalist's too short. */
static void alternate(struct search *search, struct candidate **finalists, int count)
{
    struct runner *runner = &search->tuner->runner;
    double shares[FINALISTS + 1][MOST_ROUNDS], levels[MOST_ROUNDS], round_seconds = 0;
    int rounds = 0, least = is_brief(search) ? ROUNDS_IN_OVERTIME : 0;
    for (; rounds < least ||
           (rounds < MOST_ROUNDS && seconds_now() + round_seconds < search->deadline);
         rounds++) {
        double start = seconds_now(), logarithms = 0;
        for (int turn = 0; turn < count; turn++) {
            int i = (turn + rounds) % count;
            double expected =
                rounds ? shares[i][rounds - 1] * levels[rounds - 1] : finalists[i]->microseconds;
            if (runner_time(&shares[i][rounds], runner, &finalists[i]->choice,
                            launches_in(burst_seconds(&runner->device), expected), expected)) {
                drop(search, finalists[i]);
                return;
            }
            logarithms += log(shares[i][rounds]);
        }
        levels[rounds] = exp(logarithms / count);
        for (int i = 0; i < count; i++)
            shares[i][rounds] /= levels[rounds];
        round_seconds = seconds_now() - start;
    }
    for (int i = 0; rounds && i < count; i++)
        finalists[i]->microseconds = median(shares[i], rounds) * median(levels, rounds);
}

static double least_time(struct candidate *const *candidates, int count)
{
    double least = INFINITY;
    for (int i = 0; i < count; i++)
        least = fmin(least, candidates[i]->microseconds);
    return least;
}

/* The other candidates' times drift along, so that all can still be compared. */
static void hold_finals(struct search *search, struct candidate **finalists, int count)
{
    struct candidates *candidates = &search->candidates;
    double before = least_time(finalists, count);
    alternate(search, finalists, count);
    double drift = least_time(finalists, count) / before;
    for (struct candidate *each = candidates->all; each < candidates->all + candidates->count;
         each++) {
        bool is_finalist = false;
        for (int i = 0; i < count; i++)
            is_finalist |= finalists[i] == each;
        each->microseconds *= is_finalist ? 1 : drift;
    }
}

/* A baseline that crashed or hung here may well serve programs, and faster than the winner. */
static clgemm_status check_replaceable(struct search *search, const struct candidate *winner)
{
    const struct candidate *baseline = search->baseline;
    if (baseline->verified || baseline->is_wrong ||
        runner_distrusts(&search->tuner->runner, &baseline->choice))
        return CLGEMM_SUCCESS;
    char kernel[CLGEMM_MAX_TEXT];
    clg_choice_print(&winner->choice, kernel);
    return clg_fail(CLGEMM_UNSUPPORTED,
                    "nothing is stored, since the kernel that programs get now could not be timed "
                    "and may be the faster; if it fails for them too, tune with CLGEMM_KERNEL='%s'",
                    kernel);
}

static clgemm_status decide(struct search *search)
{
    struct candidate *finalists[FINALISTS + 1], *baseline = search->baseline, *winner = NULL;
    int count = candidates_fastest(&search->candidates, finalists, FINALISTS), kept = 0;
    for (int i = 0; i < count; i++)
        if (finalists[i] != baseline &&
            finalists[i]->microseconds < CLEARLY_SLOWER * search->outcome->after &&
            (finalists[i]->verified || (!must_stop(search) && verify(search, finalists[i]))))
            finalists[kept++] = finalists[i];
    if (isfinite(baseline->microseconds) && verify(search, baseline))
        finalists[kept++] = baseline;
    if (kept > 1)
        hold_finals(search, finalists, kept);
    for (int i = 0; i < kept; i++)
        if (finalists[i]->verified && finalists[i]->microseconds <= baseline->microseconds &&
            (!winner || score_of(search, finalists[i]) < score_of(search, winner)))
            winner = finalists[i];
    if (!winner)
        return clg_fail(CLGEMM_UNSUPPORTED, "no kernel gave the right result");
    CLG_TRY(check_replaceable(search, winner));
    if (winner != baseline && is_brief(search) && must_stop(search))
        return clg_fail(CLGEMM_UNSUPPORTED, "the finals were cut short");
    search->outcome->choice = winner->choice;
    search->outcome->before = baseline->microseconds;
    search->outcome->after = winner->microseconds;
    for (const struct timing *each = search->timings; each < search->timings + search->timing_count;
         each++)
        if (isfinite(each->candidate->microseconds))
            json_array_append_new(search->outcome->trail,
                                  json_pack("[ff]", each->seconds, each->candidate->microseconds));
    return CLGEMM_SUCCESS;
}

/* With the baseline and the starting points as candidates. The caller frees it, on failure too. */
static clgemm_status search_new(struct search **out, struct tuner *tuner,
                                const struct problem *problem)
{
    struct search *search = *out = calloc(1, sizeof *search);
    if (!search)
        return clg_out_of_memory();
    struct candidates *candidates = &search->candidates;
    struct choice present;
    clg_problem_print(problem, search->text);
    search->tuner = tuner;
    search->start = seconds_now();
    candidates->builders = &tuner->builders;
    candidates->random = tuner->seed ^ clg_text_hash(search->text);
    candidates->query = (struct query){
        .databases = &tuner->databases, .problem = search->text, .filter = tuner->runner.forced};
    clg_query_ask(&candidates->query, &tuner->runner.device, problem);
    if (!clg_lookup(&present, &candidates->query))
        return CLGEMM_UNSUPPORTED;
    search->baseline = candidates_add(candidates, &present);
    search->baseline->stage = PROPOSED;
    if (!tuner->is_random)
        add_seeds(search);
    return CLGEMM_SUCCESS;
}

/* Gives idle builders the first kernels of a search that is yet to begin. Those for a CPU would
 * gain nothing, since they pause while it is timed. */
static void compile_ahead(struct tuner *tuner, const struct problem *problem)
{
    if (!problem || tuner->runner.device.is_cpu || tuner->is_random)
        return;
    struct search *search;
    const struct candidate *next = search_new(&search, tuner, problem) ? NULL : search->baseline;
    builders_work(&tuner->builders, 0);
    for (; next && builders_idle(&tuner->builders);
         next = candidates_next_seed(&search->candidates, false))
        builders_order(&tuner->builders, &search->candidates.query, &next->choice);
    free(search);
}

clgemm_status search(struct outcome *outcome, struct tuner *tuner, const struct problem *problem,
                     const struct problem *next, double deadline)
{
    *outcome = (struct outcome){
        .before = INFINITY, .after = INFINITY, .trail = json_array(), .failures = json_array()};
    struct search *search;
    clgemm_status status = search_new(&search, tuner, problem);
    if (!status) {
        search->outcome = outcome;
        search->deadline = deadline;
        compile_ahead(tuner, problem);
        status = runner_load(&tuner->runner, problem);
    }
    if (!status) {
        explore(search);
        compile_ahead(tuner, next);
        try_compiled(search, INFINITY);
        status = has_searched(search) ? decide(search)
                                      : clg_fail(CLGEMM_UNSUPPORTED, "there was no time to search");
    }
    free(search);
    return status;
}
