/* clgemm-tune --fit and --refit, and the costs in a database. */
#include "../tuner/timings.h"
#include "support/poses.h"
#include "tuner.h"

#include <math.h>

#define AS_GPU WITH_LAYER "CLGEMM_TEST_CROWD=1 CLGEMM_DEVICE=gpu "

static struct device posed(void)
{
    struct device device = posed_gpu(0);
    clg_append(device.name, CLG_MAX_NAME, "Posed");
    device.vector_bytes = 4;
    return device;
}

static float *cost_named(struct fitted_costs *costs, const char *family, const char *name)
{
    const struct cost_table *table;
    for (int row = 0; (table = clg_cost_table(row)); row++)
        for (int i = 0; i < table->count; i++)
            if (strcmp(table->name, family) == 0 && strcmp(table->names[i], name) == 0)
                return &costs->values[row][i];
    ck_abort_msg("%s has no cost %s", family, name);
    abort();
}

static struct fitted_costs stored_costs(void)
{
    const struct device device = posed();
    struct database database = {0};
    assert_ok(clg_database_load(&database, &device));
    const struct fitted_costs costs = database.costs;
    clg_database_free(&database);
    return costs;
}

/* Its timings are the estimates of a device with a third of the bandwidth. Only problems that
 * wait for memory tell that from the contest, so half of them have a few rows for gemv. */
static void write_invented_timings(const char *path)
{
    static struct timings timings;
    timings = (struct timings){.device = posed()};
    clg_set_default_costs(&timings.device.costs);
    *cost_named(&timings.device.costs, "shared", "memory_rate") = 4;
    for (size_t job = 0; job < 12; job++) {
        char text[CLGEMM_MAX_TEXT] = "";
        const struct solver *solver = solver_named(job % 2 ? "gemv" : "tiled");
        clg_append(text, sizeof text, "matmul m=%d n=%d k=4000", job % 2 ? 1 : 4 << job,
                   1000 * ((int)job + 1));
        const struct problem problem = problem_of(text);
        struct query query = {.problem = text};
        clg_query_ask(&query, &timings.device, &problem);
        assert_ok(workload_add_problem(&timings.workload, &problem));
        for (int preset = 0; preset < solver->preset_count; preset++) {
            struct timing timing = {job, clg_choice_preset(solver, preset), 0};
            timing.microseconds = clg_fit(&timing.choice, &query);
            if (isfinite(timing.microseconds))
                assert_ok(timings_add(&timings, timing));
        }
    }
    assert_ok(timings_write(&timings, path));
    timings_free(&timings);
}

START_TEST(a_refit_finds_the_cost_that_differs)
{
    write_invented_timings("timings.json");
    assert_exits(0, "clgemm-tune --refit timings.json");
    assert_contains(read_text("out"), "With the fitted costs");
    struct fitted_costs costs = stored_costs(), defaults;
    clg_set_default_costs(&defaults);
    ck_assert_float_eq_tol(*cost_named(&costs, "shared", "memory_rate"), 4, 0.4F);
    ck_assert_float_eq_tol(*cost_named(&costs, "hopper", "start"),
                           *cost_named(&defaults, "hopper", "start"), 1);
}
END_TEST

START_TEST(costs_outlast_tuning_and_merging)
{
    write_invented_timings("timings.json");
    assert_exits(0, "CLGEMM_DB=elsewhere clgemm-tune --refit timings.json");
    assert_exits(0, "clgemm-tune --merge elsewhere");
    const struct device device = posed();
    const struct entry entry = {SMALL, clg_choice_preset(solver_named("direct"), 0), 1, 1, 0};
    assert_ok(store_result((struct result){&device, entry, &(struct database){0}, false}));
    struct fitted_costs costs = stored_costs();
    ck_assert_float_eq_tol(*cost_named(&costs, "shared", "memory_rate"), 4, 0.4F);
}
END_TEST

static void write_costs(const char *costs, int entries)
{
    assert_exits(
        0,
        "mkdir -p db && { echo '{\"format\": 1, \"costs\": %s, \"entries\": [0'; seq -f "
        "',{\"problem\": \"matmul m=%%g n=9 k=9\", \"family\": \"direct\", \"revision\": 1, "
        "\"microseconds\": 1, \"parameters\": {\"split_k\": 1, \"rows\": 1, \"columns\": 1, "
        "\"group\": 1}}' %d; echo ']}'; } >db/posed-132cu.json",
        costs, entries);
}

/* The second reading of a large file is from its digest. */
START_TEST(a_bad_cost_is_skipped_and_the_others_serve)
{
    struct fitted_costs defaults;
    clg_set_default_costs(&defaults);
    write_costs(
        "{\"tiled\": {\"start\": -1, \"tile\": \"x\", \"load\": 1e300, \"new\": 1, \"loop\": 7}}",
        _i ? 600 : 1);
    capture_log();
    for (int reading = 0; reading < 2; reading++) {
        struct fitted_costs costs = stored_costs();
        ck_assert_float_eq(*cost_named(&costs, "tiled", "loop"), 7);
        *cost_named(&costs, "tiled", "loop") = *cost_named(&defaults, "tiled", "loop");
        ck_assert_mem_eq(costs.values, defaults.values, sizeof costs.values);
    }
    assert_contains(read_text("log"), "skipping the cost start of tiled");
}
END_TEST

START_TEST(the_lookup_ranks_by_the_stored_costs)
{
    static const char *const costs[] = {"{}", "{\"gemv\": {\"start\": 500000}}"};
    static struct databases databases;
    struct device device = posed();
    const struct problem problem = problem_of("matmul m=1 n=4000 k=4000 trans_b=1");
    struct query query = {.problem = "", .databases = &databases};
    struct choice choice;
    write_costs(costs[_i], 0);
    assert_ok(clg_database_load(&databases.user, &device));
    clg_adopt_costs(&device, &databases);
    clg_query_ask(&query, &device, &problem);
    ck_assert_ptr_nonnull(clg_lookup(&choice, &query));
    ck_assert_int_eq(choice.solver == solver_named("gemv"), _i == 0);
    clg_database_free(&databases.user);
}
END_TEST

START_TEST(a_fit_measures_and_keeps_its_timings)
{
    assert_exits(0, "seq -f 'matmul m=%%g n=4 k=512' 60 >shapes.txt; " AS_GPU
                    "CLGEMM_KERNEL='direct rows=1 columns=1 group=1' clgemm-tune --fit --timings "
                    "kept.json shapes.txt");
    assert_contains(read_text(database_path()), "\"costs\"");
    assert_exits(
        0, "CLGEMM_DB=again clgemm-tune --refit kept.json && grep -q '\"direct\": {' again/*.json");
    assert_exits(EXIT_USAGE, AS_GPU "clgemm-tune --fit --timings kept.json");
    assert_contains(read_text("err"), "kept.json exists");
}
END_TEST

static const struct {
    const char *command, *cause;
} mistakes[] = {
    {"clgemm-tune --timings t.json", "--timings is for --fit"},
    {"clgemm-tune --fit --list", "give one of"},
    {"clgemm-tune --refit missing.json", "there is no file missing.json"},
    {"echo '{\"format\": 1, \"entries\": []}' >t.json; clgemm-tune --refit t.json",
     "is no file of timings"},
    {"clgemm-tune --device cpu --fit", "is a CPU"},
    {AS_GPU "CLGEMM_KERNEL='" PLAIN_KERNEL "' clgemm-tune --fit '" SMALL "'", "too few to fit"},
};

START_TEST(a_mistake_is_named_and_stores_nothing)
{
    ck_assert_int_ne(run("%s", mistakes[_i].command), 0);
    assert_contains(read_text("err"), mistakes[_i].cause);
    ck_assert_uint_eq(files_matching("db/*.json")->gl_pathc, 0);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, a_refit_finds_the_cost_that_differs);
    tcase_add_test(tests, costs_outlast_tuning_and_merging);
    tcase_add_loop_test(tests, a_bad_cost_is_skipped_and_the_others_serve, 0, 2);
    tcase_add_loop_test(tests, the_lookup_ranks_by_the_stored_costs, 0, 2);
    tcase_add_test(tests, a_fit_measures_and_keeps_its_timings);
    add_table_test(tests, a_mistake_is_named_and_stores_nothing, mistakes);
}
