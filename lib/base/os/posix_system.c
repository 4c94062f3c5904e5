#include "base/system.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

const char *clg_environment(const char *name)
{
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

void clg_unset_environment(const char *name)
{
    unsetenv(name);
}

double clg_seconds_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

void clg_sleep(double seconds)
{
    time_t whole = (time_t)seconds;
    nanosleep(&(struct timespec){whole, (long)((seconds - (double)whole) * 1e9)}, NULL);
}

int clg_core_count(void)
{
    return (int)sysconf(_SC_NPROCESSORS_ONLN);
}

void clg_describe_system(char *text, size_t capacity)
{
    struct utsname system = {0};
    uname(&system);
    snprintf(text, capacity, "%s %s, %s", system.sysname, system.release, system.machine);
}
