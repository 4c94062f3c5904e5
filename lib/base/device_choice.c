/* Which device a selector means. */
#include "base/device.h"

#include "base/driver.h"
#include "base/numbers.h"
#include "base/text.h"

#include <stdio.h>
#include <string.h>

clgemm_status clg_device_list(cl_device_id ids[CLG_MAX_DEVICES], int *count, cl_context context)
{
    *count = 0;
    if (!context)
        return clg_driver_devices(ids, CLG_MAX_DEVICES, count);
    size_t bytes;
    CLG_TRY(CLG_CALL(clGetContextInfo, context, CL_CONTEXT_DEVICES,
                     CLG_MAX_DEVICES * sizeof(cl_device_id), ids, &bytes));
    *count = (int)(bytes / sizeof(cl_device_id));
    return CLGEMM_SUCCESS;
}

bool clg_device_within(cl_device_id id, const cl_device_id *ids, int count)
{
    for (int i = 0; i < count; i++)
        if (ids[i] == id)
            return true;
    cl_device_id parent = NULL;
    clGetDeviceInfo(id, CL_DEVICE_PARENT_DEVICE, sizeof(cl_device_id), &parent, NULL);
    return parent && clg_device_within(parent, ids, count);
}

/* A selector is spelt as device names are, so a driver's own name for a device finds it. */
static void lower_and_trim(char lowered[CLG_MAX_NAME], const char *text)
{
    size_t length = strlen(text += strspn(text, " \t\r\n"));
    while (length && strchr(" \t\r\n", text[length - 1]))
        length--;
    clg_printable_line(lowered, (size_t)min64((int64_t)length + 1, CLG_MAX_NAME), text);
    for (; *lowered; lowered++)
        *lowered = ascii_lower(*lowered);
}

static bool matches(const struct device *device, int index, const char *selector)
{
    char name[CLG_MAX_NAME];
    const char *end = selector;
    int64_t number;
    /* A larger number is part of a name, as in "4090". */
    if (clg_read_number(&end, &number) && !*end && number < CLG_MAX_DEVICES)
        return number == index;
    if (strcmp(selector, "cpu") == 0)
        return device->is_cpu;
    if (strcmp(selector, "gpu") == 0)
        return device->is_gpu;
    lower_and_trim(name, device->name);
    return strstr(name, selector) != NULL;
}

/* A discrete GPU, then an integrated one, then the rest; among equals, the most arithmetic. */
static int64_t merit(const struct device *device)
{
    int64_t rank = device->is_gpu + device->is_discrete;
    return (rank << 56) + (int64_t)device->compute_units * device->unit_lanes * device->clock_mhz;
}

clgemm_status clg_device_select(cl_device_id *out, const char *selector, cl_context context)
{
    cl_device_id ids[CLG_MAX_DEVICES];
    int count;
    CLG_TRY(clg_device_list(ids, &count, context));
    const char *origin = selector ? "" : " (from CLGEMM_DEVICE)";
    if (!selector)
        selector = clg_environment("CLGEMM_DEVICE");
    char wanted[CLG_MAX_NAME], listing[CLG_MAX_MESSAGE / 2] = "";
    lower_and_trim(wanted, selector ? selector : "");
    int64_t best = -1;
    bool matches_unfit = false;
    for (int i = 0; i < count; i++) {
        struct device device;
        clgemm_status status = clg_device_query(&device, ids[i]);
        clg_append(listing, sizeof listing, "%s%d: %s", i ? ", " : "", i,
                   status ? clgemm_error_message() : device.name);
        if (!matches(&device, i, wanted))
            continue;
        matches_unfit |= status == CLGEMM_UNSUPPORTED;
        if (!status && merit(&device) > best) {
            best = merit(&device);
            *out = ids[i];
        }
    }
    if (best >= 0)
        return CLGEMM_SUCCESS;
    if (matches_unfit && !*wanted)
        return clg_fail(CLGEMM_UNSUPPORTED, "no device can serve; there are %s", listing);
    if (matches_unfit)
        return clg_fail(CLGEMM_UNSUPPORTED,
                        "no device that matches \"%s\"%s can serve; there are %s", wanted, origin,
                        listing);
    return clg_fail(CLGEMM_INVALID, "no device matches \"%s\"%s; choose from %s", wanted, origin,
                    listing);
}

clgemm_status clgemm_device_find(cl_device_id *out, const char *selector)
{
    CLG_REQUIRE(out);
    return clg_device_select(out, selector, NULL);
}
