/* clgemm-tune --list */
#include "maintenance.h"

#include <stdarg.h>
#include <stdio.h>

/* Text from a file must not steer the terminal. */
static void print_plainly(const char *format, ...) CLG_PRINTF(1);
static void print_plainly(const char *format, ...)
{
    char text[2 * CLGEMM_MAX_TEXT];
    va_list arguments;
    va_start(arguments, format);
    clg_vformat(text, sizeof text, format, arguments);
    va_end(arguments);
    for (const unsigned char *at = (const unsigned char *)text; *at; at++) {
        bool is_c1 = at[0] == 0xC2 && at[1] >= 0x80 && at[1] < 0xA0;
        putchar(*at < ' ' || *at == 0x7F || is_c1 ? '?' : *at);
        at += is_c1;
    }
    putchar('\n');
}

static void list_entry(const struct database_file *file, json_t *json, bool as_json)
{
    struct entry entry;
    char problem[CLGEMM_MAX_TEXT], kernel[CLGEMM_MAX_TEXT];
    bool usable = store_read_entry(&entry, problem, json);
    const char *driver = clg_entry_driver(json, file->root);
    const char *text = json_string_value(json_object_get(json, "problem"));
    if (usable)
        clg_choice_print(&entry.choice, kernel);
    if (as_json) {
        json_t *line =
            json_pack("{s:s, s:s, s:s?, s:s?, s:O?, s:o?}", "device", file->name, "driver", driver,
                      "problem", text, "kernel", usable ? kernel : NULL, "microseconds",
                      json_object_get(json, "microseconds"), "unusable",
                      usable ? NULL : json_string(clgemm_error_message()));
        json_dumpf(line, stdout, JSON_REAL_PRECISION(6));
        json_decref(line);
        putchar('\n');
    } else if (usable) {
        bool is_older = strcmp(driver, clg_entry_driver(NULL, file->root)) != 0;
        print_plainly("%12.1f us  %s", entry.microseconds, problem);
        print_plainly("%17s%s%s%s", "", kernel, is_older ? ", on driver " : "",
                      is_older ? driver : "");
    } else {
        print_plainly("%15s  %s", "unusable", text ? text : "");
        print_plainly("%17s%s", "", clgemm_error_message());
    }
}

void list_databases(const struct database_files *files, bool json)
{
    for (size_t i = 0; i < files->count; i++) {
        const struct database_file *file = &files->all[i];
        json_t *entries = json_object_get(file->root, "entries");
        if (!json)
            print_plainly("%s: %s, %d compute units, driver %s, %zu entries", file->path,
                          file->name, file->device.compute_units,
                          clg_entry_driver(NULL, file->root), json_array_size(entries));
        for (size_t j = 0; j < json_array_size(entries); j++)
            list_entry(file, json_array_get(entries, j), json);
    }
}
