#include "progress.h"

#include "tooling.h"

#include <math.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum { BAR_WIDTH = 20 };
#define CLEAR_LINE "\r\033[K"
#define REDRAW_SECONDS 0.2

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
    struct winsize window;
    if (!run.problem || now < run.drawn + REDRAW_SECONDS ||
        ioctl(STDERR_FILENO, TIOCGWINSZ, &window) != 0)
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
    fprintf(stderr, CLEAR_LINE "%.*s", (window.ws_col ? window.ws_col : 80) - 1, line);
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

json_t *progress_result(size_t number, const struct job *job, const struct outcome *outcome)
{
    char kernel[CLGEMM_MAX_TEXT];
    clg_choice_print(&outcome->choice, kernel);
    struct contraction contraction;
    clg_lower(&contraction, &job->problem);
    int64_t bytes = clg_problem_bytes(&job->problem, CLGEMM_BUFFER_A) +
                    clg_problem_bytes(&job->problem, CLGEMM_BUFFER_B) +
                    clg_problem_bytes(&job->problem, CLGEMM_BUFFER_OUT);
    json_t *result =
        json_pack("{s:s, s:s, s:s, s:o?, s:f, s:f, s:f, s:I, s:i, s:O, s:O}", "problem", job->text,
                  "device", run.device->name, "kernel", kernel, "microseconds_before",
                  json_real(outcome->before), "microseconds", outcome->after, "gflops",
                  clg_flop_count(&contraction) / outcome->after / 1e3, "flop",
                  clg_flop_count(&contraction), "bytes", (json_int_t)bytes, "tried", outcome->tried,
                  "failures", outcome->failures, "trail", outcome->trail);
    if (run.json)
        print_json_line(result);
    else
        printf("[%zu/%zu] %s\n      %.1f us, the best of %d: %s\n", number, run.problems, job->text,
               outcome->after, outcome->tried, kernel);
    fflush(stdout);
    return result;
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

void progress_end(json_t *results)
{
    if (run.json || !json_array_size(results))
        return;
    printf("\n%12s %12s %7s %10s  problem\n", "before, us", "after, us", "gain", "GFLOP/s");
    size_t index;
    json_t *result;
    json_array_foreach(results, index, result)
    {
        double before = json_number_value(json_object_get(result, "microseconds_before"));
        double after = json_number_value(json_object_get(result, "microseconds"));
        if (before)
            printf("%12.1f %12.1f %6.2fx", before, after, before / after);
        else
            printf("%12s %12.1f %7s", "-", after, "");
        printf(" %10.1f  %s\n", json_number_value(json_object_get(result, "gflops")),
               json_string_value(json_object_get(result, "problem")));
    }
    char path[CLG_MAX_PATH];
    clg_database_path(path, run.device);
    printf("\nSaved in %s\n", path);
}
