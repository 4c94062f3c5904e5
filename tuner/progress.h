/* What a tuning run prints: a bar on a terminal, lines for a log, or JSON for scripts. */
#ifndef TUNER_PROGRESS_H
#define TUNER_PROGRESS_H

#include "search.h"
#include "tooling.h"

void progress_begin(const struct device *device, size_t problems, double start, double end,
                    bool json);

/* The bar shows this search from now on. NULL takes it away. */
void progress_follow(size_t number, const char *problem, const struct outcome *so_far);
void progress_tick(void);

/* Notes the library's message as the reason why a candidate is out. */
void progress_failure(struct outcome *outcome, const char *problem, const char *kernel);

void progress_result(size_t number, json_t *result);

/* For a problem that is tuned already. */
void progress_skipped(size_t number, const struct job *job);

/* `left` counts the problems that still need a search. */
void progress_end(json_t *results, const struct peaks *peaks, size_t left);

#endif
