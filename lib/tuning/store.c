#include "tuning/store.h"

#include "base/text.h"

#include <stdio.h>
#include <stdlib.h>

static bool print_value(struct growing_text *text, const char *before, json_t *value)
{
    return clg_gather_string(text, before) >= 0 &&
           !json_dump_callback(value, clg_gather, text, JSON_ENCODE_ANY | JSON_REAL_PRECISION(6));
}

/* One element on each line, so that grep and diff work on a database. */
static bool print_member(struct growing_text *text, const char *key, json_t *value)
{
    json_t *name = json_string(key), *element;
    size_t index;
    bool done = print_value(text, "", name);
    json_decref(name);
    if (!json_is_array(value))
        return done && print_value(text, ": ", value);
    done = done && clg_gather_string(text, ": [") >= 0;
    json_array_foreach(value, index, element)
    {
        done = done && print_value(text, index ? ",\n" : "\n", element);
    }
    return done && clg_gather_string(text, "\n]") >= 0;
}

static bool print_json(struct growing_text *text, json_t *root)
{
    const char *key;
    json_t *value;
    bool done = clg_gather_string(text, "{\n") >= 0;
    json_object_foreach(root, key, value)
    {
        if (strcmp(key, "entries") != 0)
            done = done && print_member(text, key, value) && clg_gather_string(text, ",\n") >= 0;
    }
    return done && print_member(text, "entries", json_object_get(root, "entries")) &&
           clg_gather_string(text, "\n}\n") >= 0;
}

clgemm_status store_write(const char *path, json_t *root)
{
    struct growing_text text = {0};
    clgemm_status status = print_json(&text, root) ? CLGEMM_SUCCESS : clg_out_of_memory();
    if (!status && text.size > CLG_MAX_DATABASE_BYTES)
        status = clg_fail(CLGEMM_INVALID, "%s would outgrow the limit of %d MiB; prune it", path,
                          CLG_MAX_DATABASE_BYTES >> 20);
    if (!status)
        status = clg_replace_file(path, text.bytes, text.size);
    free(text.bytes);
    return status;
}

/* So that no program has to wait while a large file is parsed. */
static void leave_digest(const struct device *device)
{
    struct database database = {0};
    clg_database_load_all(&database, device);
    clg_database_free(&database);
}

static clgemm_status rewrite(const char *path, const struct device *device, store_editor *edit,
                             void *argument)
{
    json_t *root;
    CLG_TRY(clg_database_read(&root, path));
    if (!root)
        root = json_pack("{s:i, s:[]}", "format", CLG_DATABASE_FORMAT, "entries");
    clgemm_status status = root ? edit(root, argument) : clg_out_of_memory();
    if (!status)
        status = store_write(path, root);
    json_decref(root);
    if (!status)
        leave_digest(device);
    return status;
}

clgemm_status store_edit(const struct device *device, store_editor *edit, void *argument)
{
    char folder[CLG_MAX_PATH], path[CLG_MAX_PATH];
    struct file_lock lock;
    CLG_TRY(clg_make_database_folder(folder));
    clg_database_path(path, device);
    CLG_TRY(clg_lock_file(&lock, path));
    clgemm_status status = rewrite(path, device, edit, argument);
    clg_unlock_file(&lock);
    return status;
}

bool store_keep_driver(json_t *entry, json_t *from, json_t *to)
{
    const char *driver = clg_entry_driver(entry, from);
    if (!json_is_object(entry))
        return true;
    if (strcmp(driver, clg_entry_driver(NULL, to)) != 0)
        return !json_object_set_new(entry, "driver", json_string(driver));
    json_object_del(entry, "driver");
    return true;
}

bool store_read_entry(struct entry *entry, char problem[CLGEMM_MAX_TEXT], json_t *json)
{
    struct problem parsed;
    if (clg_entry_read(entry, &parsed, json))
        return false;
    clg_problem_print(&parsed, problem);
    entry->problem = problem;
    return true;
}

struct removal {
    const struct device *device;
    store_filter *matches;
    const void *argument;
    json_t *removed;
};

static clgemm_status keep_aside(json_t *root, const struct removal *removal)
{
    char path[CLG_MAX_PATH];
    json_t *aside;
    clg_database_path(path, removal->device);
    clg_append(path, sizeof path, STORE_REMOVED);
    CLG_TRY(clg_database_read(&aside, path));
    if (!aside && (aside = json_copy(root)))
        json_object_set_new(aside, "entries", json_array());
    bool done = !json_array_extend(json_object_get(aside, "entries"), removal->removed);
    for (size_t i = 0; i < json_array_size(removal->removed); i++)
        done = done && store_keep_driver(json_array_get(removal->removed, i), root, aside);
    clgemm_status status = done ? store_write(path, aside) : clg_out_of_memory();
    json_decref(aside);
    return status;
}

static clgemm_status take_out(json_t *root, void *argument)
{
    const struct removal *removal = argument;
    json_t *kept = json_array(), *json;
    size_t index;
    int failed = 0;
    json_array_foreach(json_object_get(root, "entries"), index, json)
    {
        struct entry entry;
        char text[CLGEMM_MAX_TEXT];
        bool usable = store_read_entry(&entry, text, json);
        bool matches = removal->matches(usable ? &entry : NULL, removal->argument);
        failed |= json_array_append(matches ? removal->removed : kept, json);
    }
    if (json_object_set_new(root, "entries", kept) || failed)
        return clg_out_of_memory();
    return json_array_size(removal->removed) ? keep_aside(root, removal) : CLGEMM_SUCCESS;
}

clgemm_status store_remove(size_t *removed, const struct device *device, store_filter *matches,
                           const void *argument)
{
    struct removal removal = {device, matches, argument, json_array()};
    clgemm_status status = store_edit(device, take_out, &removal);
    *removed = json_array_size(removal.removed);
    json_decref(removal.removed);
    return status;
}

json_t *store_entry_json(const struct entry *entry)
{
    const struct solver *solver = entry->choice.solver;
    json_t *parameters = json_object();
    int failed = 0;
    for (int i = 0; i < CLG_MAX_PARAMETERS; i++)
        if (solver->parameters[i].name)
            failed |= json_object_set_new(parameters, solver->parameters[i].name,
                                          json_integer(entry->choice.values[i]));
    json_t *json =
        failed ? NULL
               : json_pack("{s:s, s:s, s:i, s:O, s:f, s:f}", "problem", entry->problem, "family",
                           solver->name, "revision", solver->revision, "parameters", parameters,
                           "microseconds", entry->microseconds, "seconds", entry->seconds);
    json_decref(parameters);
    return json;
}

/* The entries that relied on the file's driver come to name it themselves. */
static bool adopt_driver(json_t *root, const char *driver)
{
    json_t *entries = json_object_get(root, "entries"),
           *next = json_pack("{s:s}", "driver", driver);
    bool done = next != NULL, has_driver = json_is_string(json_object_get(root, "driver"));
    for (size_t i = 0; has_driver && i < json_array_size(entries); i++)
        done = done && store_keep_driver(json_array_get(entries, i), root, next);
    done = done && !json_object_update(root, next);
    json_decref(next);
    return done;
}

static bool is_among(const struct entry *entry, const struct database *database)
{
    for (const struct entry *each = database->entries; each < database->entries + database->count;
         each++)
        if (clg_choice_equal(&each->choice, &entry->choice) &&
            strcmp(each->problem, entry->problem) == 0)
            return true;
    return false;
}

static clgemm_status put_result(json_t *root, void *argument)
{
    const struct result *result = argument;
    const struct entry *ours = &result->entry;
    json_t *entries = json_object_get(root, "entries");
    if (json_object_set_new(root, "device", clg_device_identity(result->device)) ||
        !adopt_driver(root, result->device->driver))
        return clg_out_of_memory();
    bool is_wanted = true;
    for (size_t i = json_array_size(entries); i-- > 0;) {
        struct entry old;
        char text[CLGEMM_MAX_TEXT];
        if (!store_read_entry(&old, text, json_array_get(entries, i)) ||
            strcmp(text, ours->problem) != 0)
            continue;
        bool is_rival = old.choice.solver == ours->choice.solver;
        bool is_comparable =
            strcmp(clg_entry_driver(json_array_get(entries, i), root), result->device->driver) == 0;
        bool claims_better = old.microseconds <= ours->microseconds;
        bool was_tried = clg_choice_equal(&old.choice, &ours->choice) ||
                         (is_among(&old, result->tried) && (is_rival || result->beat_all));
        if (!is_comparable && !(was_tried && is_rival))
            continue;
        if (was_tried ? is_rival || claims_better : is_rival && !claims_better)
            json_array_remove(entries, i);
        else if (is_rival)
            is_wanted = false;
    }
    return is_wanted && json_array_append_new(entries, store_entry_json(ours)) ? clg_out_of_memory()
                                                                               : CLGEMM_SUCCESS;
}

clgemm_status store_result(struct result result)
{
    return store_edit(result.device, put_result, &result);
}
