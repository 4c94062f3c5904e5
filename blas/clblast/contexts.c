/* Keeps one of our contexts for each cl_context and device. Ours holds a reference, so the address
 * cannot come to mean another context. OpenCL 1.2 does not say when the program has let go of its
 * own, so the two functions that count references pass through here. */
#include "preload.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* For programs that reach OpenCL in other ways, or whose queues outlive their context's handle. */
enum { MOST_CONTEXTS = 16 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Thread_local bool is_within_libclgemm; /* whose references are not the program's */

/* The latest to be used is first. */
static struct entry {
    struct entry *next;
    clgemm_context *context;
    int users; /* the list, and the calls under way */
} * entries;

/* The references that the program has taken besides its first. */
static struct retained {
    struct retained *next;
    cl_context cl;
    size_t count;
} * retained;

static void put_back(struct entry *entry)
{
    pthread_mutex_lock(&lock);
    bool is_last = entry && !--entry->users;
    pthread_mutex_unlock(&lock);
    if (is_last) {
        clgemm_context_destroy(entry->context);
        free(entry);
    }
}

/* With the lock held. A NULL device stands for any. */
static struct entry *unlink_entry(cl_context cl, cl_device_id device)
{
    for (struct entry **link = &entries, *entry; (entry = *link); link = &entry->next)
        if (clgemm_context_cl_context(entry->context) == cl &&
            (!device || clgemm_context_cl_device(entry->context) == device)) {
            *link = entry->next;
            return entry;
        }
    return NULL;
}

/* With the lock held. Returns the entry that has to make room, or NULL. */
static struct entry *link_entry(struct entry *entry)
{
    entry->next = entries;
    entries = entry;
    entry->users++;
    for (int count = 1; entry->next && count < MOST_CONTEXTS; count++)
        entry = entry->next;
    struct entry *oldest = entry->next;
    entry->next = NULL;
    return oldest;
}

static struct entry *new_entry(cl_context cl, cl_device_id device)
{
    struct entry *entry = calloc(1, sizeof *entry);
    if (entry && clgemm_context_create(&entry->context, cl, device) == CLGEMM_SUCCESS) {
        entry->users = 1;
        return entry;
    }
    free(entry);
    return NULL;
}

static struct entry *borrow(cl_command_queue queue)
{
    cl_context cl;
    cl_device_id device;
    if (clGetCommandQueueInfo(queue, CL_QUEUE_CONTEXT, sizeof(cl_context), &cl, NULL) ||
        clGetCommandQueueInfo(queue, CL_QUEUE_DEVICE, sizeof(cl_device_id), &device, NULL))
        return NULL;
    pthread_mutex_lock(&lock);
    struct entry *entry = unlink_entry(cl, device);
    entry = entry ? entry : new_entry(cl, device);
    struct entry *oldest = entry ? link_entry(entry) : NULL;
    pthread_mutex_unlock(&lock);
    if (oldest)
        put_back(oldest);
    return entry;
}

int serve(server *function, struct call *call)
{
    is_within_libclgemm = true;
    struct entry *entry = call->queue && *call->queue ? borrow(*call->queue) : NULL;
    clgemm_status status = entry ? function(entry->context, call) : CLGEMM_INVALID;
    put_back(entry);
    is_within_libclgemm = false;
    const int code = status == CLGEMM_SUCCESS         ? CL_SUCCESS
                     : status == CLGEMM_DRIVER_ERROR  ? CL_OUT_OF_RESOURCES
                     : status == CLGEMM_OUT_OF_MEMORY ? CL_OUT_OF_HOST_MEMORY
                                                      : PASSED_ON;
    const char *log = getenv("CLGEMM_LOG");
    if (log && *log && strcmp(log, "0") != 0)
        fprintf(stderr, "clgemm_clblast: %s %s\n", call->name,
                code == PASSED_ON ? "goes on to CLBlast"
                : code            ? clgemm_error_message()
                                  : "served");
    return code;
}

/* Adds `change` to the count. False if that would take the program's first reference. */
static bool count_reference(cl_context cl, int change)
{
    pthread_mutex_lock(&lock);
    struct retained **link = &retained;
    while (*link && (*link)->cl != cl)
        link = &(*link)->next;
    if (!*link && change > 0 && (*link = calloc(1, sizeof **link)))
        (*link)->cl = cl;
    struct retained *found = *link;
    const bool is_counted = found != NULL;
    if (found && !(found->count += (size_t)change)) {
        *link = found->next;
        free(found);
    }
    pthread_mutex_unlock(&lock);
    return is_counted;
}

#define DRIVERS(function) ((__typeof__(function) *)dlsym(RTLD_NEXT, #function))

cl_int clRetainContext(cl_context context)
{
    cl_int error = DRIVERS(clRetainContext)(context);
    if (!error && !is_within_libclgemm)
        count_reference(context, 1);
    return error;
}

cl_int clReleaseContext(cl_context context)
{
    if (!is_within_libclgemm && !count_reference(context, -1)) {
        is_within_libclgemm = true;
        for (bool has_more = true; has_more;) {
            pthread_mutex_lock(&lock);
            struct entry *entry = unlink_entry(context, NULL);
            pthread_mutex_unlock(&lock);
            has_more = entry != NULL;
            put_back(entry);
        }
        is_within_libclgemm = false;
    }
    return DRIVERS(clReleaseContext)(context);
}
