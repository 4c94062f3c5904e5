/* What the operating system says of the machine and of this process; os/ has the code. */
#ifndef CLG_SYSTEM_H
#define CLG_SYSTEM_H

#include <stdbool.h>
#include <stddef.h>

/* An environment variable, in UTF-8 on Windows too, or NULL if it is unset or empty. */
const char *clg_environment(const char *name);
void clg_unset_environment(const char *name);

/* A monotonic clock. */
double clg_seconds_now(void);
void clg_sleep(double seconds);

int clg_core_count(void);

/* Such as "Linux 6.1.0, x86_64". */
void clg_describe_system(char *text, size_t capacity);

#endif
