#include "builds.h"

#include <unistd.h>

struct build {
    clgemm_context *context;
    const struct problem *problem;
    const struct choice *choice;
    clgemm_plan **plan;
};

int builds_at_once(const struct device *device)
{
    /* PoCL compiles one kernel at a time, and most of it at the first launch. */
    return device->is_cpu ? 1 : (int)max64(1, min64(sysconf(_SC_NPROCESSORS_ONLN), MOST_BUILDS));
}

static void *run_build(void *argument)
{
    const struct build *build = argument;
    *build->plan = NULL;
    if (clg_plan_with(build->plan, build->context, build->problem, build->choice)) {
        char text[CLGEMM_MAX_TEXT];
        clg_choice_print(build->choice, text);
        clg_log("%s: %s", text, clgemm_error_message());
    }
    return NULL;
}

void build_plans(clgemm_plan **plans, clgemm_context *context, const struct problem *problem,
                 const struct choice *choices, int count)
{
    struct build builds[MOST_BUILDS];
    pthread_t threads[MOST_BUILDS];
    int started = 0;
    for (int i = 0; i < count; i++) {
        builds[i] = (struct build){context, problem, &choices[i], &plans[i]};
        if (i + 1 < count && pthread_create(&threads[started], NULL, run_build, &builds[i]) == 0)
            started++;
        else
            run_build(&builds[i]);
    }
    while (started)
        pthread_join(threads[--started], NULL);
}
