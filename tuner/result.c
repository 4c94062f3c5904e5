#include "result.h"

#include <math.h>

struct work work_of(const struct problem *problem)
{
    struct contraction contraction;
    clg_lower(&contraction, problem);
    return (struct work){clg_flop_count(&contraction),
                         (double)clg_problem_bytes(problem, CLGEMM_BUFFER_A) +
                             (double)clg_problem_bytes(problem, CLGEMM_BUFFER_B) +
                             (double)clg_problem_bytes(problem, CLGEMM_BUFFER_OUT)};
}

json_t *result_new(const struct job *job, const struct device *device, const struct peaks *peaks)
{
    const struct formula *formula = &job->problem.formula;
    const struct work work = work_of(&job->problem);
    double peak = peak_for(peaks, device, &job->problem);
    return json_pack("{s:s, s:s, s:s, s:f, s:I, s:o*}", "problem", job->text, "device",
                     device->name, "type",
                     formula->math == CLGEMM_MATH_TF32 ? "tf32" : clg_type_name(formula->type),
                     "flop", work.flop, "bytes", (json_int_t)fmin(work.bytes, 0x1p62),
                     "peak_gflops", peak ? json_real(peak) : NULL);
}

void result_set_kernel(json_t *result, const struct choice *choice, double microseconds)
{
    char kernel[CLGEMM_MAX_TEXT];
    clg_choice_print(choice, kernel);
    json_object_set_new(result, "kernel", json_string(kernel));
    json_object_set_new(result, "microseconds", json_real(microseconds));
    json_object_set_new(result, "gflops",
                        json_real(result_number(result, "flop") / microseconds / 1e3));
}

void result_set_outcome(json_t *result, const struct outcome *outcome)
{
    result_set_kernel(result, &outcome->choice, outcome->after);
    json_object_set_new(result, "microseconds_before",
                        isfinite(outcome->before) ? json_real(outcome->before) : json_null());
    json_object_set_new(result, "tried", json_integer(outcome->tried));
    json_object_set(result, "failures", outcome->failures);
    json_object_set(result, "trail", outcome->trail);
}
