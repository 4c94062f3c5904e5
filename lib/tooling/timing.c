#include "tooling/timing.h"

#include "base/system.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_LAUNCHES = 4096 };

double seconds_now(void)
{
    return clg_seconds_now();
}

static int ascending(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

double median(double *values, int count)
{
    qsort(values, (size_t)count, sizeof *values, ascending);
    return (values[(count - 1) / 2] + values[count / 2]) / 2;
}

int launches_in(double burst_seconds, double microseconds)
{
    return (int)fmax(1, fmin(burst_seconds * 1e6 / microseconds, MOST_LAUNCHES));
}
