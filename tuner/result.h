/* A problem and what is known of it, as --json, the summary and the report have it. */
#ifndef TUNER_RESULT_H
#define TUNER_RESULT_H

#include "search.h"

/* Its text, type and amounts of work, and its peak if that was measured. */
json_t *result_new(const struct job *job, const struct device *device, const struct peaks *peaks);

void result_set_kernel(json_t *result, const struct choice *choice, double microseconds);
void result_set_outcome(json_t *result, const struct outcome *outcome);

static inline double result_number(json_t *result, const char *key)
{
    return json_number_value(json_object_get(result, key));
}

/* The operations, and the bytes of A, B and the output. */
struct work {
    double flop, bytes;
};
struct work work_of(const struct problem *problem);

#endif
