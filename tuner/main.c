/* clgemm-tune: finds the fastest kernel for each problem and stores it in the user's database. */
#include "fit.h"
#include "maintenance.h"
#include "measure.h"
#include "progress.h"
#include "tooling.h"
#include "tune.h"

#include <stdlib.h>

enum { MOST_SECONDS = 30 * 24 * 3600, MOST_SHARDS = 1000000 };

static struct {
    const char *budget, *timeout, *shard, *seed, *again, *random, *json, *report;
    const char *list, *merge, *prune, *verify, *fit, *refit, *timings;
} given = {.timeout = "60", .shard = "0/1", .seed = "0"};

static const struct own_option options[] = {
    {"budget", "SECONDS", "for the whole run (default 20 for each problem)", &given.budget},
    {"again", NULL, "also search for the problems that are tuned already", &given.again},
    {"shard", "I/N", "take every Nth problem; I counts from 0 or from 1", &given.shard},
    {"json", NULL, "print one JSON object on each line", &given.json},
    {"report", "FILE", "write a page of HTML about the workload", &given.report},
    {"timeout", "SECONDS", "after which a compiler counts as hung (default 60)", &given.timeout},
    {"seed", "NUMBER", "of the search (default 0)", &given.seed},
    {"random", NULL, "draw candidates at random, as a yardstick for the search", &given.random},
    {"fit", NULL, "fit the cost estimates to this device (default budget 300)", &given.fit},
    {"timings", "FILE", "with --fit, keep the timings in this file", &given.timings},
    {"refit", "FILE", "fit them to such a file, without the device", &given.refit},
    {"list", NULL, "show your databases, or the files named", &given.list},
    {"merge", NULL, "add the files or folders named to your databases", &given.merge},
    {"prune", NULL, "remove unusable entries, and those of any problems named", &given.prune},
    {"verify", NULL, "check and time your entries again, as after a driver update", &given.verify},
    {0},
};

static clgemm_status read_seconds(double *seconds, const char *name, const char *text)
{
    char *end;
    *seconds = strtod(text, &end);
    if (*end || !(*seconds > 0 && *seconds <= MOST_SECONDS))
        return clg_fail(CLGEMM_INVALID, "--%s is \"%s\"; give seconds, above 0 and up to %d", name,
                        text, MOST_SECONDS);
    return CLGEMM_SUCCESS;
}

/* Slurm and MPI count from 0, and GNU parallel from 1. Taking N for 0 serves both. */
static clgemm_status read_shard(struct settings *settings, const char *text)
{
    const char *at = text;
    if (!clg_read_number(&at, &settings->shard) || *at++ != '/' ||
        !clg_read_number(&at, &settings->shards) || *at || settings->shards < 1 ||
        settings->shards > MOST_SHARDS || settings->shard > settings->shards)
        return clg_fail(CLGEMM_INVALID, "--shard is \"%s\"; give I/N with I from 0 to N, as in 2/8",
                        text);
    settings->shard %= settings->shards;
    return CLGEMM_SUCCESS;
}

static clgemm_status read_settings(struct settings *settings, const struct command *command)
{
    int commands = !!given.list + !!given.merge + !!given.prune + !!given.verify + !!given.refit;
    if (commands + !!given.fit > 1)
        return clg_fail(CLGEMM_INVALID,
                        "give one of --fit, --refit, --list, --merge, --prune and --verify");
    if (given.fit && (given.again || given.report || given.json))
        return clg_fail(CLGEMM_INVALID, "--again, --report and --json are for tuning");
    if (given.timings && !given.fit)
        return clg_fail(CLGEMM_INVALID, "--timings is for --fit");
    if (given.refit && command->argument_count)
        return clg_fail(CLGEMM_INVALID, "--refit takes one file, and no problems");
    if (commands && (given.budget || given.again || given.report || (given.json && !given.list)))
        return clg_fail(CLGEMM_INVALID, "--budget, --again, --report and --json are for tuning");
    if (given.verify && command->argument_count)
        return clg_fail(CLGEMM_INVALID, "--verify takes no arguments; it checks every entry");
    if (given.merge && !command->argument_count)
        return clg_fail(CLGEMM_INVALID, "--merge needs database files, or folders of them");
    if (given.budget)
        CLG_TRY(read_seconds(&settings->seconds, "budget", given.budget));
    CLG_TRY(read_seconds(&settings->timeout, "timeout", given.timeout));
    CLG_TRY(read_shard(settings, given.shard));
    const char *end = given.seed;
    int64_t seed;
    if (!clg_read_number(&end, &seed) || *end)
        return clg_fail(CLGEMM_INVALID, "--seed is \"%s\"; give a whole number", given.seed);
    settings->seed = (uint64_t)seed;
    settings->is_default_workload = !command->argument_count;
    settings->again = given.again;
    settings->is_random = given.random;
    settings->json = given.json;
    settings->report = given.report;
    return CLGEMM_SUCCESS;
}

static clgemm_status maintain(const struct command *command)
{
    struct database_files files;
    clgemm_status status =
        database_files_read(&files, command->arguments, given.prune ? 0 : command->argument_count);
    if (!status && given.list)
        list_databases(&files, given.json);
    else if (!status)
        status =
            given.merge ? merge_databases(&files) : prune_databases(&files, &command->workload);
    database_files_free(&files);
    return status;
}

static int fit(const struct workload *workload, const struct settings *settings)
{
    static struct timings timings;
    clgemm_status status = given.refit
                               ? timings_read(&timings, given.refit)
                               : measure_timings(&timings, workload, settings, given.timings);
    if (!status && !interruption())
        status = fit_costs(&timings);
    timings_free(&timings);
    succeed_or_exit(status);
    return interruption() ? 128 + interruption() : EXIT_SUCCESS;
}

static int dispatch(struct command *command, const struct settings *settings)
{
    if (!given.list && !given.merge) {
        command_read_workload(command);
        succeed_or_exit(workload_drop_expressions(&command->workload));
    }
    if (given.list || given.merge || given.prune) {
        succeed_or_exit(maintain(command));
        return EXIT_SUCCESS;
    }
    processes_begin(command->device, progress_tick);
    if (given.verify)
        return verify_database(settings->timeout);
    if (given.fit || given.refit)
        return fit(&command->workload, settings);
    if (settings->is_default_workload)
        succeed_or_exit(workload_add_named(&command->workload, "common", command->type));
    return tune_workload(&command->workload, settings);
}

int main(int argc, char **argv)
{
    clg_child_enter(worker_serve);
    struct settings settings = {.start = seconds_now()};
    struct command command;
    command_parse(&command, argc, argv,
                  "clgemm-tune [OPTION]... [PROBLEM | FILE | WORKLOAD]...\n"
                  "Finds the fastest kernel for each problem and stores it in the device's\n"
                  "database. With none, it tunes a spread of common ones in five minutes.",
                  options);
    succeed_or_exit(read_settings(&settings, &command));
    int status = dispatch(&command, &settings);
    command_close(&command);
    return status;
}
