/* clgemm-tune --merge */
#include "maintenance.h"

#include <stdio.h>
#include <stdlib.h>

/* Entries compete if they have the same key: times from different drivers say nothing about each
 * other. The caller frees it. */
static char *key_of(json_t *json, json_t *root, double *microseconds)
{
    struct entry entry;
    char problem[CLGEMM_MAX_TEXT], *key;
    *microseconds = 0;
    if (!store_read_entry(&entry, problem, json))
        return json_dumps(json, JSON_ENCODE_ANY | JSON_SORT_KEYS);
    *microseconds = entry.microseconds;
    int length = asprintf(&key, "%s/%s/%s", problem, entry.choice.solver->name,
                          clg_entry_driver(json, root));
    return length < 0 ? NULL : key;
}

/* `places` has [index, microseconds] under each key. Returns whether the entry got in. */
static int merge_entry(json_t *root, json_t *places, json_t *entry, size_t index)
{
    json_t *entries = json_object_get(root, "entries");
    double microseconds;
    char *key = key_of(entry, root, &microseconds);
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

/* A database's file is named after part of its device's identity, so another can claim it. */
static clgemm_status check_same_device(const struct database_file *file, json_t *root,
                                       const char *path)
{
    static const char *const fields[] = {"vendor", "name", "architecture", "compute_units"};
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        json_t *theirs = json_object_get(json_object_get(file->root, "device"), fields[i]);
        json_t *ours = json_object_get(json_object_get(root, "device"), fields[i]);
        if (!ours || json_equal(ours, theirs))
            continue;
        char *their_text = json_dumps(theirs, JSON_ENCODE_ANY);
        char *our_text = json_dumps(ours, JSON_ENCODE_ANY);
        clg_set_message("%s is for another device than %s: its %s is %s, not %s; merge it into "
                        "another CLGEMM_DB",
                        file->path, path, fields[i], their_text ? their_text : "?",
                        our_text ? our_text : "?");
        free(their_text);
        free(our_text);
        return CLGEMM_INVALID;
    }
    return CLGEMM_SUCCESS;
}

/* Against the user's database, and an earlier file that will go into it. */
static clgemm_status check_destination(const struct database_files *files, size_t index)
{
    const struct database_file *file = &files->all[index];
    char path[CLG_MAX_PATH], other[CLG_MAX_PATH];
    clg_database_path(path, &file->device);
    for (size_t i = 0; i < index; i++) {
        clg_database_path(other, &files->all[i].device);
        if (*path && strcmp(path, other) == 0)
            return check_same_device(file, files->all[i].root, files->all[i].path);
    }
    json_t *root;
    CLG_TRY(clg_database_read(&root, path));
    clgemm_status status = check_same_device(file, root, path);
    json_decref(root);
    return status;
}

struct merge {
    const struct database_file *file;
    char path[CLG_MAX_PATH];
    size_t taken;
};

static clgemm_status merge_into(json_t *root, void *argument)
{
    struct merge *merge = argument;
    /* Again, now that no other merge can come between. */
    CLG_TRY(check_same_device(merge->file, root, merge->path));
    json_t *theirs = merge->file->root, *entries = json_object_get(root, "entries"), *entry;
    json_t *places = json_object();
    size_t index;
    bool failed = json_object_set(root, "device", json_object_get(theirs, "device"));
    if (json_object_get(theirs, "costs") && !json_object_get(root, "costs"))
        failed |= json_object_set(root, "costs", json_object_get(theirs, "costs"));
    if (!json_object_get(root, "driver") && !json_array_size(entries))
        failed |= json_object_set_new(root, "driver", json_string(clg_entry_driver(NULL, theirs)));
    json_array_foreach(entries, index, entry)
    {
        failed |= merge_entry(root, places, entry, index) < 0;
    }
    json_array_foreach(json_object_get(theirs, "entries"), index, entry)
    {
        failed |= !store_keep_driver(entry, theirs, root);
        int taken = merge_entry(root, places, entry, json_array_size(entries));
        failed |= taken < 0;
        merge->taken += taken > 0;
    }
    json_decref(places);
    return failed ? clg_out_of_memory() : CLGEMM_SUCCESS;
}

/* They are merged all the same, since they may be for a later release. */
static void warn_of_unusable(const struct database_file *file)
{
    json_t *entries = json_object_get(file->root, "entries");
    size_t unusable = 0;
    for (size_t i = 0; i < json_array_size(entries); i++) {
        struct entry entry;
        char problem[CLGEMM_MAX_TEXT];
        unusable += !store_read_entry(&entry, problem, json_array_get(entries, i));
    }
    if (unusable)
        complain("%s: %zu entries are unusable; --list says why", file->path, unusable);
}

clgemm_status merge_databases(const struct database_files *files)
{
    for (size_t i = 0; i < files->count; i++)
        CLG_TRY(check_destination(files, i));
    for (size_t i = 0; i < files->count; i++) {
        const struct database_file *file = &files->all[i];
        struct merge merge = {.file = file};
        clg_database_path(merge.path, &file->device);
        CLG_TRY(store_edit(&file->device, merge_into, &merge));
        printf("%s: %zu of %zu entries were new or faster, and are in %s\n", file->path,
               merge.taken, json_array_size(json_object_get(file->root, "entries")), merge.path);
        warn_of_unusable(file);
    }
    return CLGEMM_SUCCESS;
}
