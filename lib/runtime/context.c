#include "runtime/context.h"

#include "base/driver.h"
#include "base/text.h"
#include "runtime/program.h"
#include "runtime/recent.h"
#include "tuning/record.h"

#include <stdio.h>
#include <stdlib.h>

const char *clgemm_version(void)
{
    return PACKAGE_VERSION;
}

static clgemm_status retain_if_it_has(cl_context context, cl_device_id device)
{
    cl_device_id ids[CLG_MAX_DEVICES];
    int count;
    CLG_TRY(clg_device_list(ids, &count, context));
    if (!clg_device_within(device, ids, count))
        return clg_fail(
            CLGEMM_INVALID,
            "the device is not in the OpenCL context; pass one of its devices, or NULL");
    return CLG_CALL(clRetainContext, context);
}

static clgemm_status own_cl_context(cl_context *out, cl_context given, cl_device_id device)
{
    *out = given;
    return given ? retain_if_it_has(given, device) : clg_driver_context(out, device);
}

clgemm_status clg_context_create_bare(clgemm_context **out, cl_context cl,
                                      const struct device *device)
{
    CLG_TRY(own_cl_context(&cl, cl, device->id));
    clgemm_context *context = calloc(1, sizeof *context);
    if (!context) {
        clReleaseContext(cl);
        return clg_out_of_memory();
    }
    atomic_init(&context->references, 1);
    context->cl = cl;
    context->device = *device;
    context->device.costs.exist = false;
    clg_pool_init(&context->pool, cl);
    pthread_mutex_init(&context->databases_lock, NULL);
    pthread_mutex_init(&context->programs_lock, NULL);
    pthread_mutex_init(&context->trust_lock, NULL);
    pthread_mutex_init(&context->recent_lock, NULL);
    *out = context;
    return CLGEMM_SUCCESS;
}

static clgemm_status load_choices(clgemm_context *context)
{
    const char *forced = clg_environment("CLGEMM_KERNEL");
    if (forced && clg_choice_parse(&context->forced, forced))
        return clg_fail(CLGEMM_INVALID, "CLGEMM_KERNEL: %s", clgemm_error_message());
    CLG_TRY(clg_record_open(context->record_path));
    struct databases *databases = &context->databases;
    context->database_status = clg_database_load(&databases->user, &context->device);
    if (context->database_status) {
        snprintf(context->database_message, CLG_MAX_MESSAGE, "%s", clgemm_error_message());
        clg_log("ignoring the user's database: %s", context->database_message);
    }
    CLG_TRY(
        clg_database_load_shipped(&databases->shipped, &databases->architecture, &context->device));
    clg_adopt_costs(&context->device, databases);
    return CLGEMM_SUCCESS;
}

clgemm_status clgemm_context_create(clgemm_context **out, cl_context context, cl_device_id device)
{
    CLG_REQUIRE(out);
    *out = NULL;
    if (!device)
        CLG_TRY(clg_device_select(&device, NULL, context));
    struct device facts;
    clgemm_context *made;
    CLG_TRY(clg_device_query(&facts, device));
    CLG_TRY(clg_context_create_bare(&made, context, &facts));
    clgemm_status status = load_choices(made);
    if (status)
        clgemm_context_destroy(made);
    else
        *out = made;
    return status;
}

void clg_context_forget_tuning(clgemm_context *context)
{
    clg_database_free(&context->databases.user);
    clg_database_free(&context->databases.application);
    clg_database_free(&context->databases.shipped);
    clg_database_free(&context->databases.architecture);
    context->device.costs.exist = false;
}

clgemm_context *clg_context_retain(clgemm_context *context)
{
    atomic_fetch_add(&context->references, 1);
    return context;
}

void clg_context_release(clgemm_context *context)
{
    if (atomic_fetch_sub(&context->references, 1) > 1)
        return;
    clg_context_forget_tuning(context);
    clg_programs_free(context->programs);
    clg_pool_free(&context->pool);
    clReleaseContext(context->cl);
    pthread_mutex_destroy(&context->databases_lock);
    pthread_mutex_destroy(&context->programs_lock);
    pthread_mutex_destroy(&context->trust_lock);
    pthread_mutex_destroy(&context->recent_lock);
    free(context);
}

clgemm_status clgemm_context_load_database(clgemm_context *context, const char *json, size_t bytes)
{
    static const char name[] = "the database in memory";
    CLG_REQUIRE(context);
    CLG_REQUIRE(json);
    if (bytes > CLG_MAX_DATABASE_BYTES)
        return clg_fail(CLGEMM_INVALID, "%s has %zu bytes, more than the limit of %d MiB", name,
                        bytes, CLG_MAX_DATABASE_BYTES >> 20);
    json_t *root;
    bool fits;
    CLG_TRY(clg_database_parse(&root, name, json, bytes - (bytes && !json[bytes - 1])));
    struct databases *databases = &context->databases;
    pthread_mutex_lock(&context->databases_lock);
    clgemm_status status = clg_database_add(&databases->application, &databases->architecture,
                                            &fits, &context->device, root, name);
    clg_adopt_costs(&context->device, databases);
    pthread_mutex_unlock(&context->databases_lock);
    json_decref(root);
    CLG_TRY(status);
    if (!fits)
        return clg_fail(CLGEMM_UNSUPPORTED, "%s is not for %s, nor for another %s device", name,
                        context->device.name, context->device.architecture);
    clg_forget_recent_plans(context);
    return CLGEMM_SUCCESS;
}

void clgemm_context_destroy(clgemm_context *context)
{
    if (!context)
        return;
    clg_forget_recent_plans(context);
    clg_context_release(context);
}

cl_context clgemm_context_cl_context(const clgemm_context *context)
{
    return context ? context->cl : NULL;
}

cl_device_id clgemm_context_cl_device(const clgemm_context *context)
{
    return context ? context->device.id : NULL;
}

clgemm_status clgemm_context_database_status(const clgemm_context *context)
{
    CLG_REQUIRE(context);
    if (context->database_status)
        return clg_fail(context->database_status, "%s", context->database_message);
    return CLGEMM_SUCCESS;
}
