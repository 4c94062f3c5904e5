#include "timings.h"

#include <math.h>
#include <stdlib.h>

/* What the estimates know of a device, besides its identity. */
#define FACTS_FORMAT "{s:b, s:b, s:i, s:i, s:i, s:i, s:I, s:I, s:I}"
#define FACTS(cpu, f64, device, of)                                                                \
    "is_cpu", of(cpu), "has_f64", of(f64), "clock_mhz", of((device)->clock_mhz), "unit_lanes",     \
        of((device)->unit_lanes), "vector_bytes", of((device)->vector_bytes),                      \
        "compute_capability", of((device)->compute_capability), "max_group_size",                  \
        of((device)->max_group_size), "local_bytes", of((device)->local_bytes),                    \
        "max_buffer_bytes", of((device)->max_buffer_bytes)
#define VALUE(fact) fact
#define ADDRESS(fact) &fact

clgemm_status timings_add(struct timings *timings, struct timing timing)
{
    if (timings->count == timings->room) {
        size_t room = 2 * timings->room + 256;
        struct timing *grown = realloc(timings->all, room * sizeof *grown);
        if (!grown)
            return clg_out_of_memory();
        timings->all = grown;
        timings->room = room;
    }
    timings->all[timings->count++] = timing;
    return CLGEMM_SUCCESS;
}

static clgemm_status read_device(struct device *device, json_t *root)
{
    const char *vendor, *name, *architecture, *driver;
    int is_cpu, has_f64;
    json_error_t error;
    if (json_unpack_ex(root, &error, 0, "{s:{s:s, s:s, s:s, s:i}, s:s, s:" FACTS_FORMAT "}",
                       "device", "vendor", &vendor, "name", &name, "architecture", &architecture,
                       "compute_units", &device->compute_units, "driver", &driver, "facts",
                       FACTS(is_cpu, has_f64, device, ADDRESS)))
        return clg_fail(CLGEMM_INVALID, "%s", error.text);
    const char *unit = json_string_value(json_object_get(root, "matrix_unit"));
    if (unit)
        CLG_TRY(clg_matrix_unit_parse(&device->matrix_unit, unit));
    device->engines = (int)json_integer_value(json_object_get(root, "engines"));
    device->compute_units /= (int)max64(device->engines, 1);
    if (device->compute_units < 1 || device->clock_mhz < 1 || device->vector_bytes < 1 ||
        device->max_group_size < 1)
        return clg_fail(CLGEMM_INVALID, "the device's numbers must be above 0");
    clg_append(device->vendor, CLG_MAX_NAME, "%s", vendor);
    clg_append(device->name, CLG_MAX_NAME, "%s", name);
    clg_append(device->architecture, CLG_MAX_NAME, "%s", architecture);
    clg_append(device->driver, CLG_MAX_NAME, "%s", driver);
    device->is_cpu = is_cpu;
    device->is_gpu = !is_cpu;
    device->has_f64 = has_f64;
    return CLGEMM_SUCCESS;
}

/* A parameter that is younger than the file had its first value. */
static bool read_kernel(struct choice *choice, const char *text)
{
    if (clg_choice_parse(choice, text))
        return false;
    for (int i = 0; i < CLG_MAX_PARAMETERS; i++)
        if (choice->values[i] == ANY_VALUE)
            choice->values[i] = choice->solver->parameters[i].values[0];
    return true;
}

static clgemm_status read_entry(struct timings *timings, json_t *entry, json_t *kernels)
{
    const char *text;
    json_t *numbers, *times, *number;
    json_error_t error;
    struct problem problem;
    size_t index, job = timings->workload.count;
    if (json_unpack_ex(entry, &error, 0, "{s:s, s:o, s:o}", "problem", &text, "kernels", &numbers,
                       "microseconds", &times))
        return clg_fail(CLGEMM_INVALID, "%s", error.text);
    CLG_TRY(clg_problem_parse(&problem, text, CLGEMM_F32));
    CLG_TRY(workload_add_problem(&timings->workload, &problem));
    if (timings->workload.count == job)
        return clg_fail(CLGEMM_INVALID, "%s is there twice", text);
    json_array_foreach(numbers, index, number)
    {
        const char *kernel =
            json_string_value(json_array_get(kernels, (size_t)json_integer_value(number)));
        struct timing timing = {job,
                                .microseconds = json_number_value(json_array_get(times, index))};
        if (!kernel || timing.microseconds <= 0)
            return clg_fail(CLGEMM_INVALID, "timing %zu of %s needs a kernel and a time above 0",
                            index + 1, text);
        if (read_kernel(&timing.choice, kernel))
            CLG_TRY(timings_add(timings, timing));
    }
    return CLGEMM_SUCCESS;
}

clgemm_status timings_read(struct timings *timings, const char *path)
{
    json_t *root;
    CLG_TRY(clg_database_read(&root, path));
    if (!root)
        return clg_fail(CLGEMM_FILE_ERROR, "there is no file %s", path);
    json_t *entries = json_object_get(root, "entries"), *kernels = json_object_get(root, "kernels");
    clgemm_status status = read_device(&timings->device, root);
    for (size_t i = 0; i < json_array_size(entries) && !status; i++)
        status = read_entry(timings, json_array_get(entries, i), kernels);
    json_decref(root);
    return status ? clg_fail(status, "%s is no file of timings: %s", path, clgemm_error_message())
                  : CLGEMM_SUCCESS;
}

/* Each kernel is written once, and `numbers` has its place under its text. */
static bool append_timing(json_t *root, json_t *numbers, json_t *entry, const struct timing *timing)
{
    char text[CLGEMM_MAX_TEXT];
    json_t *kernels = json_object_get(root, "kernels");
    clg_choice_print(&timing->choice, text);
    if (!json_object_get(numbers, text) &&
        (json_object_set_new(numbers, text, json_integer((json_int_t)json_array_size(kernels))) ||
         json_array_append_new(kernels, json_string(text))))
        return false;
    return !json_array_append(json_object_get(entry, "kernels"), json_object_get(numbers, text)) &&
           !json_array_append_new(json_object_get(entry, "microseconds"),
                                  json_real(round(timing->microseconds * 100) / 100));
}

clgemm_status timings_write(const struct timings *timings, const char *path)
{
    const struct device *device = &timings->device;
    json_t *numbers = json_object(), *entry = NULL;
    json_t *root =
        json_pack("{s:i, s:o, s:s, s:" FACTS_FORMAT ", s:[], s:[]}", "format", CLG_DATABASE_FORMAT,
                  "device", clg_device_identity(device), "driver", device->driver, "facts",
                  FACTS(device->is_cpu, device->has_f64, device, VALUE), "kernels", "entries");
    bool done = root != NULL;
    if (done && device->matrix_unit)
        done = !json_object_set_new(root, "matrix_unit",
                                    json_string(clg_matrix_unit_names[device->matrix_unit])) &&
               !json_object_set_new(root, "engines", json_integer(device->engines));
    for (size_t i = 0; i < timings->count && done; i++) {
        const struct timing *timing = &timings->all[i];
        if (!i || timing->job != timing[-1].job) {
            entry = json_pack("{s:s, s:[], s:[]}", "problem",
                              timings->workload.jobs[timing->job].text, "kernels", "microseconds");
            done = !json_array_append_new(json_object_get(root, "entries"), entry);
        }
        done = done && append_timing(root, numbers, entry, timing);
    }
    clgemm_status status = done ? store_write(path, root) : clg_out_of_memory();
    json_decref(numbers);
    json_decref(root);
    return status;
}

void timings_free(struct timings *timings)
{
    workload_free(&timings->workload);
    free(timings->all);
}
