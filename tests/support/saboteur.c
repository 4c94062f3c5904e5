#include "support/saboteur.h"

#include <clgemm.h>
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_BLOCKS = 4096 };

struct saboteur saboteur;
static void *blocks[MOST_BLOCKS];

static bool strikes(const char *name)
{
    if (!saboteur.is_watching || --saboteur.countdown != 0)
        return false;
    saboteur.victim = name;
    return true;
}

static void *hold(void *block)
{
    if (block && saboteur.is_watching && saboteur.blocks < MOST_BLOCKS)
        blocks[saboteur.blocks++] = block;
    return block;
}

static void let_go(const void *block)
{
    for (int i = 0; i < saboteur.blocks; i++)
        if (blocks[i] == block)
            blocks[i] = blocks[--saboteur.blocks];
}

/* By the linker's names for the stand-in and for the original. */
#define WRAP(type, function)                                                                       \
    __typeof__(function) __real_##function, __wrap_##function;                                     \
    type __wrap_##function

WRAP(void *, malloc)(size_t size)
{
    return strikes("malloc") ? NULL : hold(__real_malloc(size));
}

WRAP(void *, calloc)(size_t count, size_t size)
{
    return strikes("calloc") ? NULL : hold(__real_calloc(count, size));
}

WRAP(char *, strdup)(const char *text)
{
    return strikes("strdup") ? NULL : hold(__real_strdup(text));
}

WRAP(void *, realloc)(void *block, size_t size)
{
    if (strikes("realloc"))
        return NULL;
    let_go(block);
    return hold(__real_realloc(block, size));
}

WRAP(void, free)(void *block)
{
    let_go(block);
    __real_free(block);
}

/* Every argument of these is a pointer or an integer, and they are passed on as they came. The
 * assembler's names let them go without the true prototypes. */
typedef intptr_t word;
#define WORDS word a, word b, word c, word d, word e, word f, word g, word h, word i
#define REAL(type, name) ((type(*)(WORDS))dlsym(RTLD_NEXT, #name))(a, b, c, d, e, f, g, h, i)
#define STAND_IN(type, name)                                                                       \
    type stand_in_##name(WORDS) __asm__(#name);                                                    \
    __attribute__((no_sanitize("address"))) type stand_in_##name(WORDS)

/* `gained` is the references that a success gives the caller. */
#define MAY_FAIL(name, gained)                                                                     \
    STAND_IN(cl_int, name)                                                                         \
    {                                                                                              \
        cl_int error = strikes(#name) ? CL_OUT_OF_RESOURCES : REAL(cl_int, name);                  \
        saboteur.objects += saboteur.is_watching && !error ? (gained) : 0;                         \
        return error;                                                                              \
    }

#define CREATES(name, error_at)                                                                    \
    STAND_IN(void *, name)                                                                         \
    {                                                                                              \
        cl_int *error;                                                                             \
        memcpy(&error, &(error_at), sizeof error);                                                 \
        *error = CL_OUT_OF_RESOURCES;                                                              \
        void *object = strikes(#name) ? NULL : REAL(void *, name);                                 \
        saboteur.objects += saboteur.is_watching && object;                                        \
        return object;                                                                             \
    }

#define COUNTS(name, gained)                                                                       \
    STAND_IN(cl_int, name)                                                                         \
    {                                                                                              \
        saboteur.objects += saboteur.is_watching ? (gained) : 0;                                   \
        return REAL(cl_int, name);                                                                 \
    }

MAY_FAIL(clBuildProgram, 0)
MAY_FAIL(clEnqueueMarkerWithWaitList, d != 0)
MAY_FAIL(clEnqueueNDRangeKernel, i != 0)
MAY_FAIL(clFlush, 0)
MAY_FAIL(clGetCommandQueueInfo, 0)
MAY_FAIL(clGetContextInfo, 0)
MAY_FAIL(clGetDeviceIDs, 0)
MAY_FAIL(clGetDeviceInfo, 0)
MAY_FAIL(clGetEventInfo, 0)
MAY_FAIL(clGetKernelWorkGroupInfo, 0)
MAY_FAIL(clGetMemObjectInfo, 0)
MAY_FAIL(clGetPlatformIDs, 0)
MAY_FAIL(clGetProgramInfo, 0)
MAY_FAIL(clRetainContext, 1)
MAY_FAIL(clSetKernelArg, 0)
CREATES(clCreateBuffer, e)
CREATES(clCreateKernel, c)
CREATES(clCreateProgramWithBinary, g)
CREATES(clCreateProgramWithSource, e)
COUNTS(clRetainCommandQueue, 1)
COUNTS(clRetainEvent, 1)
COUNTS(clReleaseCommandQueue, -1)
COUNTS(clReleaseContext, -1)
COUNTS(clReleaseEvent, -1)
COUNTS(clReleaseKernel, -1)
COUNTS(clReleaseMemObject, -1)
COUNTS(clReleaseProgram, -1)
