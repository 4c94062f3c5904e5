/* Puts the results into report.html, which draws them. */
#include "report.h"

#include "result.h"

#include <stdio.h>
#include <stdlib.h>

#define PLACE "@DATA@"
#define DOCTYPE "<!DOCTYPE html>"
#define TITLE "<title>clgemm-tune report</title>"
#define DATA_TAG "id=\"data\">"

enum { MOST_PAGE_BYTES = 1 << 30 };

extern const struct embedded_file report_page[];

static clgemm_status refuse(const char *path, const char *reason)
{
    return clg_fail(CLGEMM_INVALID, "--report would replace %s, which is %s; name another file",
                    path, reason);
}

/* Before reading on, since the file may be of any size. */
static bool starts_like_a_page(const char *path)
{
    char start[sizeof DOCTYPE] = "";
    FILE *file = clg_open_to_read(path);
    if (!file)
        return false;
    bool matches = fgets(start, sizeof start, file) && strcmp(start, DOCTYPE) == 0;
    fclose(file);
    return matches;
}

clgemm_status report_open(struct report *report, const char *path)
{
    struct file_facts facts = clg_file_facts(path);
    char *page;
    size_t size;
    *report = (struct report){.path = path};
    if (facts.kind == NO_FILE || (facts.kind == REGULAR_FILE && !facts.bytes))
        return CLGEMM_SUCCESS;
    if (facts.kind != REGULAR_FILE || !starts_like_a_page(path))
        return refuse(path, "no report");
    CLG_TRY(clg_read_file(path, MOST_PAGE_BYTES, &page, &size));
    const char *data = strstr(page, TITLE) ? strstr(page, DATA_TAG) : NULL;
    if (data)
        report->earlier = json_loads(data + strlen(DATA_TAG), JSON_DISABLE_EOF_CHECK, NULL);
    free(page);
    return report->earlier ? CLGEMM_SUCCESS : refuse(path, "no report");
}

/* Without a '<', no text in the data can end the script that holds it. */
static int gather_escaped(const char *data, size_t size, void *page)
{
    int failed = 0;
    for (size_t i = 0; i < size; i++)
        failed |=
            data[i] == '<' ? clg_gather_string(page, "\\u003c") : clg_gather(data + i, 1, page);
    return failed;
}

static clgemm_status write_page(const struct report *report)
{
    const char *frame = (const char *)report_page->text, *place = strstr(frame, PLACE);
    struct growing_text page = {0};
    bool failed = clg_gather(frame, (size_t)(place - frame), &page) ||
                  json_dump_callback(report->data, gather_escaped, &page,
                                     JSON_COMPACT | JSON_REAL_PRECISION(6)) ||
                  clg_gather_string(&page, place + strlen(PLACE));
    clgemm_status status =
        failed ? clg_out_of_memory() : clg_replace_file(report->path, page.bytes, page.size);
    free(page.bytes);
    return status;
}

static json_t *row_for(const struct report *report, json_t *result)
{
    const char *problem = json_string_value(json_object_get(result, "problem"));
    return problem ? json_object_get(report->rows, problem) : NULL;
}

static void add_stored(struct report *report, const struct database *database)
{
    for (const struct entry *entry = database->entries; entry < database->entries + database->count;
         entry++) {
        json_t *row = json_object_get(report->rows, entry->problem);
        double other = result_number(row, "microseconds");
        if (row && (!other || entry->microseconds < other))
            result_set_kernel(row, &entry->choice, entry->microseconds);
    }
}

static bool agree(json_t *one, json_t *other, const char *key)
{
    return json_equal(json_object_get(one, key), json_object_get(other, key));
}

static void add_earlier_searches(struct report *report)
{
    json_t *results = json_object_get(report->earlier, "results");
    for (size_t i = 0; i < json_array_size(results); i++) {
        json_t *result = json_array_get(results, i), *row = row_for(report, result);
        if (agree(row, result, "kernel") && agree(row, result, "microseconds"))
            json_object_update_missing(row, result);
    }
}

/* It may be yet to be written. */
static bool is_the_database(const char *path, const struct device *device)
{
    char database[CLG_MAX_PATH], real_database[CLG_MAX_PATH], real[CLG_MAX_PATH];
    clg_database_path(database, device);
    return !clg_real_path(real_database, database) && !clg_real_path(real, path) &&
           strcmp(real, real_database) == 0;
}

clgemm_status report_begin(struct report *report, const struct workload *workload,
                           const struct tuner *tuner, const struct peaks *peaks)
{
    const struct device *device = &tuner->runner.device;
    if (is_the_database(report->path, device))
        return refuse(report->path, "the database");
    report->rows = json_object();
    report->data = json_pack("{s:s, s:o, s:s, s:{s:f, s:f, s:f}, s:[]}", "version", PACKAGE_STRING,
                             "device", clg_device_identity(device), "driver", device->driver,
                             "peaks", "f32", peaks->f32_gflops, "f64", peaks->f64_gflops,
                             "gigabytes", peaks->gigabytes, "results");
    for (const struct job *job = workload->jobs; job < workload->jobs + workload->count; job++) {
        json_t *row = result_new(job, device, peaks);
        if (json_array_append_new(json_object_get(report->data, "results"), row) ||
            json_object_set(report->rows, job->text, row))
            return clg_out_of_memory();
    }
    add_stored(report, &tuner->databases.user);
    add_earlier_searches(report);
    return write_page(report);
}

clgemm_status report_add(struct report *report, json_t *result)
{
    return json_object_update(row_for(report, result), result) ? clg_out_of_memory()
                                                               : write_page(report);
}

void report_close(struct report *report)
{
    json_decref(report->earlier);
    json_decref(report->data);
    json_decref(report->rows);
}
