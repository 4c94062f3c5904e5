#include "core/failure.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static _Thread_local jmp_buf *innermost;
static _Thread_local char message[2048];

bool attempt(void (*work)(void *), void *argument)
{
    jmp_buf here, *outer = innermost;
    innermost = &here;
    if (setjmp(here)) {
        innermost = outer;
        return false;
    }
    work(argument);
    innermost = outer;
    return true;
}

void with_lock(pthread_mutex_t *lock, void (*work)(void *), void *argument)
{
    pthread_mutex_lock(lock);
    bool succeeded = attempt(work, argument);
    pthread_mutex_unlock(lock);
    if (!succeeded)
        fail_again();
}

const char *failure_message(void)
{
    return message;
}

void fail(const char *format, ...)
{
    char text[sizeof message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    memcpy(message, text, sizeof message);
    fail_again();
}

void fail_again(void)
{
    longjmp(*innermost, 1);
}

void check_library(clgemm_status status)
{
    if (status)
        fail("%s", clgemm_error_message());
}

static const char *meaning_of(cl_int error)
{
    switch (error) {
    case CL_MEM_OBJECT_ALLOCATION_FAILURE:
        return "the device is out of memory";
    case CL_INVALID_BUFFER_SIZE:
        return "the buffer is larger than the device allows";
    case CL_OUT_OF_RESOURCES:
        return "the device is out of resources";
    case CL_OUT_OF_HOST_MEMORY:
        return "the host is out of memory";
    default:
        return "the driver refused it";
    }
}

void check_opencl(cl_int error, const char *call)
{
    if (error)
        fail("%s failed with OpenCL error %d: %s", call, error, meaning_of(error));
}
