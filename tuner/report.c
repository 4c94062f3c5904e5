/* Puts a run's results into report.html, which draws them. */
#include "tooling.h"
#include "tune.h"

#include <stdio.h>
#include <stdlib.h>

#define PLACE "@DATA@"

extern const struct embedded_file report_page[];

/* Without a '<', no text in the data can end the script that holds it. */
static void print_page(FILE *stream, const char *data)
{
    const char *page = (const char *)report_page->text, *place = strstr(page, PLACE);
    fwrite(page, 1, (size_t)(place - page), stream);
    for (; *data; data++)
        if (*data == '<')
            fputs("\\u003c", stream);
        else
            fputc(*data, stream);
    fputs(place + strlen(PLACE), stream);
}

clgemm_status write_report(const char *path, const struct device *device, const struct peaks *peaks,
                           json_t *results)
{
    json_t *root = json_pack("{s:s, s:o, s:s, s:{s:f, s:f, s:f}, s:O}", "version", PACKAGE_STRING,
                             "device", clg_device_identity(device), "driver", device->driver,
                             "peaks", "f32", peaks->f32_gflops, "f64", peaks->f64_gflops,
                             "gigabytes", peaks->gigabytes, "results", results);
    char *data = json_dumps(root, JSON_COMPACT | JSON_REAL_PRECISION(6)), *page = NULL;
    json_decref(root);
    size_t size;
    FILE *stream = data ? open_memstream(&page, &size) : NULL;
    if (stream)
        print_page(stream, data);
    clgemm_status status =
        stream && fclose(stream) == 0 ? clg_replace_file(path, page, size) : clg_out_of_memory();
    free(data);
    free(page);
    return status;
}
