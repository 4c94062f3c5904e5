#include "progress.h"

#include "result.h"

#include <math.h>
#include <stdio.h>

enum { BAR_WIDTH = 20 };
#define CLEAR_LINE "\r\033[K"
#define REDRAW_SECONDS 0.2
#define LEAST_GAIN 1.03 /* that a search can tell from noise */

static struct {
    const struct device *device;
    size_t number, problems;
    double start, end, drawn;
    bool json;
    const char *problem;
    const struct outcome *so_far;
} run;

void progress_begin(const struct device *device, size_t problems, double start, double end,
                    bool json)
{
    run.device = device;
    run.problems = problems;
    run.start = start;
    run.end = end;
    run.json = json;
    if (!json)
        printf("Tuning %zu problem%s on %s, for up to %g seconds\n", problems,
               problems == 1 ? "" : "s", device->name, end - start);
    fflush(stdout);
}

static void clear_bar(void)
{
    if (run.drawn)
        fputs(CLEAR_LINE, stderr);
    run.drawn = 0;
}

void progress_follow(size_t number, const char *problem, const struct outcome *so_far)
{
    clear_bar();
    run.number = number;
    run.problem = problem;
    run.so_far = so_far;
}

void progress_tick(void)
{
    double now = seconds_now();
    int columns = clg_terminal_columns();
    if (!run.problem || now < run.drawn + REDRAW_SECONDS || !columns)
        return;
    run.drawn = now;
    char bar[BAR_WIDTH + 1] = "", best[32] = "", line[256];
    for (int i = 0; i < BAR_WIDTH; i++)
        bar[i] = i < BAR_WIDTH * (now - run.start) / (run.end - run.start) - 0.5 ? '#' : '.';
    if (isfinite(run.so_far->after))
        snprintf(best, sizeof best, ", best %.1f us", run.so_far->after);
    int left = (int)ceil(fmax(0, run.end - now));
    snprintf(line, sizeof line, "[%s] %d:%02d left  %zu/%zu  %d tried%s  %.120s", bar, left / 60,
             left % 60, run.number, run.problems, run.so_far->tried, best, run.problem);
    fprintf(stderr, CLEAR_LINE "%.*s", columns - 1, line);
}

void progress_failure(struct outcome *outcome, const char *problem, const char *kernel)
{
    char reason[256];
    clg_printable_line(reason, sizeof reason, clgemm_error_message());
    clear_bar();
    complain("%s: dropping %s: %s", problem, kernel, reason);
    json_array_append_new(outcome->failures,
                          json_pack("{s:s, s:s}", "kernel", kernel, "reason", reason));
}

static void print_json_line(json_t *line)
{
    json_dumpf(line, stdout, JSON_REAL_PRECISION(6));
    putchar('\n');
}

static const char *text_of(json_t *result, const char *key)
{
    return json_string_value(json_object_get(result, key));
}

void progress_result(size_t number, json_t *result)
{
    if (run.json)
        print_json_line(result);
    else
        printf("[%zu/%zu] %s\n      %.1f us, the best of %.0f: %s\n", number, run.problems,
               text_of(result, "problem"), result_number(result, "microseconds"),
               result_number(result, "tried"), text_of(result, "kernel"));
    fflush(stdout);
}

void progress_skipped(size_t number, const struct job *job)
{
    json_t *line = json_pack("{s:s, s:b}", "problem", job->text, "skipped", true);
    if (run.json)
        print_json_line(line);
    else
        printf("[%zu/%zu] %s\n      tuned already; --again or a larger --budget searches anew\n",
               number, run.problems, job->text);
    json_decref(line);
}

/* Returns whether the baseline was as good as the winner. */
static bool print_row(json_t *result, bool with_peak)
{
    double before = result_number(result, "microseconds_before");
    double after = result_number(result, "microseconds");
    double gflops = result_number(result, "gflops"), peak = result_number(result, "peak_gflops");
    bool has_gain = before >= LEAST_GAIN * after;
    printf("%10.1f", gflops);
    if (peak)
        printf(" %7.0f%%", 100 * gflops / peak);
    else if (with_peak)
        printf(" %8s", "");
    if (before)
        printf(" %12.1f", before);
    else
        printf(" %12s", "failed");
    printf(" %12.1f", after);
    if (has_gain)
        printf(" %6.2fx", before / after);
    else
        printf(" %7s", before ? "-" : "");
    printf("  %s\n", text_of(result, "problem"));
    return before && !has_gain;
}

static void print_table(json_t *results, const struct peaks *peaks)
{
    bool with_peak = peaks->f32_gflops > 0, any_tie = false;
    printf("\n%10s%s %12s %12s %7s  problem\n", "GFLOP/s", with_peak ? "  of peak" : "",
           "before, us", "after, us", "gain");
    for (size_t i = 0; i < json_array_size(results); i++)
        any_tie |= print_row(json_array_get(results, i), with_peak);
    if (with_peak)
        printf("\nThe device's measured peak is %.0f GFLOP/s in f32.", peaks->f32_gflops);
    if (any_tie)
        printf("\nA gain of - means that programs already got a kernel within %.0f%% of the best "
               "found.",
               100 * (LEAST_GAIN - 1));
    if (with_peak || any_tie)
        putchar('\n');
}

void progress_end(json_t *results, const struct peaks *peaks, size_t left)
{
    size_t tuned = json_array_size(results);
    if (run.json || (!tuned && !left))
        return;
    if (tuned)
        print_table(results, peaks);
    char path[CLG_MAX_PATH];
    clg_database_path(path, run.device);
    printf("\n%zu tuned, %zu left.%s%s\n", tuned, left, tuned ? " Saved in " : "",
           tuned ? path : "");
}
