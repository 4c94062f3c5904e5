/* The page of --report: every problem of a workload, with what is stored for it. */
#ifndef TUNER_REPORT_H
#define TUNER_REPORT_H

#include "search.h"

struct report {
    const char *path;
    json_t *earlier; /* the data of the page that is there already, if any */
    json_t *data;
    json_t *rows; /* the results in `data`, by problem */
};

/* Refuses a file that is no report. On failure too, the caller calls report_close(). */
clgemm_status report_open(struct report *report, const char *path);

/* Writes the page from the user's database, with the earlier page's searches where they led to
 * what is stored. */
clgemm_status report_begin(struct report *report, const struct workload *workload,
                           const struct tuner *tuner, const struct peaks *peaks);

/* Writes it again with a new result. */
clgemm_status report_add(struct report *report, json_t *result);

void report_close(struct report *report);

#endif
