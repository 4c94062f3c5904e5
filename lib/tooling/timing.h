/* The arithmetic of measuring. */
#ifndef CLG_TIMING_H
#define CLG_TIMING_H

/* A monotonic clock. */
double seconds_now(void);

/* Sorts `values`. */
double median(double *values, int count);

/* How many launches of so many microseconds fill a burst; at least one. */
int launches_in(double burst_seconds, double microseconds);

#endif
