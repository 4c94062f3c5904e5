/* Tracing builds thousands of small things, any of which may fail. So a failure jumps back to
 * attempt(), and everything that needs releasing is given to an owner as soon as it is made. */
#ifndef PROVIDER_FAILURE_H
#define PROVIDER_FAILURE_H

#include <clgemm.h>
#include <pthread.h>
#include <stdbool.h>

#define PRINTF_LIKE(position) __attribute__((format(printf, position, (position) + 1)))

/* False if the work failed. Attempts may be nested. */
bool attempt(void (*work)(void *), void *argument);

/* Holds the lock for the work, and releases it before a failure passes on. */
void with_lock(pthread_mutex_t *lock, void (*work)(void *), void *argument);

/* Of this thread's latest failure. */
const char *failure_message(void);

/* The arguments may include failure_message(). */
_Noreturn void fail(const char *format, ...) PRINTF_LIKE(1);

/* Passes the latest failure on, after cleaning up. */
_Noreturn void fail_again(void);

void check_library(clgemm_status status);
void check_opencl(cl_int error, const char *call);
#define OPENCL(function, ...) check_opencl(function(__VA_ARGS__), #function)

#endif
