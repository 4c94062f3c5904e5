#include "upkeep.h"

#include "tooling.h"

#include <dirent.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* A database, read. */
struct file {
    const char *path;
    json_t *root;
    struct device device; /* its identity alone */
};

typedef clgemm_status visitor(const struct file *file, const void *argument);

static clgemm_status read_identity(struct file *file)
{
    const char *vendor, *name, *architecture;
    struct device *device = &file->device;
    json_error_t error;
    if (json_unpack_ex(file->root, &error, 0, "{s:{s:s, s:s, s:s, s:i}}", "device", "vendor",
                       &vendor, "name", &name, "architecture", &architecture, "compute_units",
                       &device->compute_units))
        return clg_fail(CLGEMM_INVALID, "%s does not name its device: %s", file->path, error.text);
    clg_append(device->vendor, CLG_MAX_NAME, "%s", vendor);
    clg_append(device->name, CLG_MAX_NAME, "%s", name);
    clg_append(device->architecture, CLG_MAX_NAME, "%s", architecture);
    return CLGEMM_SUCCESS;
}

static clgemm_status visit_file(const char *path, visitor *visit, const void *argument)
{
    struct file file = {.path = path};
    CLG_TRY(clg_database_read(&file.root, path));
    if (!file.root)
        return clg_fail(CLGEMM_FILE_ERROR, "there is no file %s", path);
    clgemm_status status = read_identity(&file);
    if (!status && visit)
        status = visit(&file, argument);
    json_decref(file.root);
    return status;
}

static int is_database(const struct dirent *entry)
{
    const char *suffix = strrchr(entry->d_name, '.');
    return suffix && strcasecmp(suffix, ".json") == 0;
}

static clgemm_status visit_path(const char *path, visitor *visit, const void *argument)
{
    struct dirent **names;
    int count = scandir(path, &names, is_database, alphasort);
    if (count < 0)
        return visit_file(path, visit, argument);
    clgemm_status status = CLGEMM_SUCCESS;
    if (!count && visit)
        complain("%s has no databases", path);
    for (int i = 0; i < count; i++) {
        char inside[CLG_MAX_PATH] = "";
        clg_append(inside, sizeof inside, "%s/%s", path, names[i]->d_name);
        status = status ? status : visit_file(inside, visit, argument);
        free(names[i]);
    }
    free(names);
    return status;
}

/* Every file is read once before any is acted on. */
static clgemm_status visit_all(char *const *paths, int count, visitor *visit, const void *argument)
{
    char folder[CLG_MAX_PATH], *own = folder;
    clg_database_folder(folder);
    if (!count && access(folder, F_OK) != 0) {
        complain("there are no databases%s%s", *folder ? " in " : "", folder);
        return CLGEMM_SUCCESS;
    }
    for (int pass = 0; pass < 2; pass++)
        for (int i = 0; i < max64(count, 1); i++)
            CLG_TRY(visit_path(count ? paths[i] : own, pass ? visit : NULL, argument));
    return CLGEMM_SUCCESS;
}

/* ---- Listing --------------------------------------------------------------------------------- */

/* Text from a file must not steer the terminal. */
static void print_plainly(const char *format, ...) CLG_PRINTF(1);
static void print_plainly(const char *format, ...)
{
    char text[2 * CLGEMM_MAX_TEXT];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    for (const unsigned char *at = (const unsigned char *)text; *at; at++)
        putchar(*at < ' ' ? '?' : *at);
    putchar('\n');
}

static void list_entry(const struct file *file, json_t *json, bool as_json)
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
            json_pack("{s:s, s:s, s:s?, s:s?, s:O?, s:o?}", "device", file->device.name, "driver",
                      driver, "problem", text, "kernel", usable ? kernel : NULL, "microseconds",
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

static clgemm_status list_file(const struct file *file, const void *argument)
{
    bool as_json = *(const bool *)argument;
    json_t *entries = json_object_get(file->root, "entries");
    if (!as_json)
        print_plainly("%s: %s, %d compute units, driver %s, %zu entries", file->path,
                      file->device.name, file->device.compute_units,
                      clg_entry_driver(NULL, file->root), json_array_size(entries));
    for (size_t i = 0; i < json_array_size(entries); i++)
        list_entry(file, json_array_get(entries, i), as_json);
    return CLGEMM_SUCCESS;
}

clgemm_status list_databases(char *const *files, int count, bool json)
{
    return visit_all(files, count, list_file, &json);
}

/* ---- Merging --------------------------------------------------------------------------------- */

/* Entries compete if they have the same key. The caller frees it. */
static char *key_of(json_t *json, double *microseconds)
{
    struct entry entry;
    char key[CLGEMM_MAX_TEXT + 64];
    *microseconds = 0;
    if (!store_read_entry(&entry, key, json))
        return json_dumps(json, JSON_ENCODE_ANY | JSON_SORT_KEYS);
    *microseconds = entry.microseconds;
    clg_append(key, sizeof key, "/%s", entry.choice.family->name);
    return strdup(key);
}

/* `places` has [index, microseconds] under each key. Returns whether the entry got in. */
static int merge_entry(json_t *entries, json_t *places, json_t *entry, size_t index)
{
    double microseconds;
    char *key = key_of(entry, &microseconds);
    json_t *rival = key ? json_object_get(places, key) : NULL;
    bool wins = !rival || microseconds < json_real_value(json_array_get(rival, 1));
    bool is_new = index == json_array_size(entries), failed = !key;
    index = rival && is_new ? (size_t)json_integer_value(json_array_get(rival, 0)) : index;
    if (wins && is_new)
        failed |= rival ? json_array_set(entries, index, entry) : json_array_append(entries, entry);
    if (wins && key)
        failed |=
            json_object_set_new(places, key, json_pack("[If]", (json_int_t)index, microseconds));
    free(key);
    return failed ? -1 : wins;
}

struct merge {
    const struct file *file;
    size_t taken;
};

static clgemm_status merge_into(json_t *root, void *argument)
{
    struct merge *merge = argument;
    json_t *theirs = merge->file->root, *entries = json_object_get(root, "entries"), *entry;
    json_t *places = json_object();
    size_t index;
    bool failed = false;
    if (!json_object_get(root, "driver"))
        failed |= json_object_set_new(root, "driver", json_string(clg_entry_driver(NULL, theirs)));
    json_array_foreach(entries, index, entry) failed |=
        merge_entry(entries, places, entry, index) < 0;
    json_array_foreach(json_object_get(theirs, "entries"), index, entry)
    {
        const char *driver = clg_entry_driver(entry, theirs);
        if (json_is_object(entry) && strcmp(driver, clg_entry_driver(entry, root)) != 0)
            failed |= json_object_set_new(entry, "driver", json_string(driver));
        int taken = merge_entry(entries, places, entry, json_array_size(entries));
        failed |= taken < 0;
        merge->taken += taken > 0;
    }
    json_decref(places);
    return failed ? clg_out_of_memory() : CLGEMM_SUCCESS;
}

static clgemm_status merge_file(const struct file *file, const void *argument)
{
    (void)argument;
    struct merge merge = {file, 0};
    char path[CLG_MAX_PATH];
    CLG_TRY(store_edit(&file->device, merge_into, &merge));
    clg_database_path(path, &file->device);
    printf("%s: %zu of %zu entries were new or faster, and are in %s\n", file->path, merge.taken,
           json_array_size(json_object_get(file->root, "entries")), path);
    return CLGEMM_SUCCESS;
}

clgemm_status merge_databases(char *const *files, int count)
{
    if (!count)
        return clg_fail(CLGEMM_INVALID, "--merge needs database files, or folders of them");
    return visit_all(files, count, merge_file, NULL);
}

/* ---- Pruning --------------------------------------------------------------------------------- */

static bool is_unwanted(const struct entry *entry, const void *argument)
{
    const struct workload *unwanted = argument;
    bool found = !entry;
    for (size_t i = 0; i < unwanted->count && !found; i++)
        found = strcmp(unwanted->jobs[i].text, entry->problem) == 0;
    return found;
}

static clgemm_status prune_file(const struct file *file, const void *unwanted)
{
    char path[CLG_MAX_PATH];
    size_t removed;
    clg_database_path(path, &file->device);
    if (strcmp(path, file->path) != 0) /* no launch reads it */
        return CLGEMM_SUCCESS;
    CLG_TRY(store_remove(&removed, &file->device, is_unwanted, unwanted));
    printf("%s: removed %zu entries%s\n", path, removed,
           removed ? "; they are kept beside it, in *" STORE_REMOVED : "");
    return CLGEMM_SUCCESS;
}

clgemm_status prune_databases(const struct workload *unwanted)
{
    return visit_all(NULL, 0, prune_file, unwanted);
}
