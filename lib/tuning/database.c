#include "tuning/database.h"

#include "base/text.h"
#include "tuning/digest.h"
#include "tuning/stored_costs.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum { FEWEST_TO_DIGEST = 500 };

#define ADVICE "; mend the file, or move it away and run clgemm-tune"

void clg_database_path(char path[CLG_MAX_PATH], const struct device *device)
{
    char name[CLG_MAX_NAME + 1];
    size_t length = 0;
    for (const char *at = device->name; *at && length < 200; at++) {
        char letter = ascii_lower(*at);
        if ((letter >= 'a' && letter <= 'z') || (letter >= '0' && letter <= '9'))
            name[length++] = letter;
        else if (length && name[length - 1] != '-')
            name[length++] = '-';
    }
    if (length && name[length - 1] != '-')
        name[length++] = '-';
    clg_database_folder(path);
    if (*path)
        clg_append(path, CLG_MAX_PATH, "%c%.*s%dcu.json", *clg_separators, (int)length, name,
                   reported_units(device));
}

clgemm_status clg_database_parse(json_t **root, const char *name, const char *text, size_t size)
{
    json_error_t error;
    size_t skip = size >= 3 ? clg_bom_length(text) : 0;
    *root = json_loadb(text + skip, size - skip, JSON_REJECT_DUPLICATES, &error);
    if (!*root && size > 1 && memchr(text, 0, size))
        return clg_fail(CLGEMM_INVALID,
                        "%s has NUL bytes; save it as UTF-8 text, not UTF-16" ADVICE, name);
    if (!*root)
        return clg_fail(CLGEMM_INVALID, "%s:%d: %s" ADVICE, name, error.line, error.text);
    json_int_t format = json_integer_value(json_object_get(*root, "format"));
    if (format == CLG_DATABASE_FORMAT && json_is_array(json_object_get(*root, "entries")))
        return CLGEMM_SUCCESS;
    json_decref(*root);
    *root = NULL;
    if (format > CLG_DATABASE_FORMAT)
        return clg_fail(CLGEMM_UNSUPPORTED, "%s has format %lld, which needs a newer libclgemm",
                        name, (long long)format);
    return clg_fail(CLGEMM_INVALID, "%s needs \"format\": %d and an array \"entries\"" ADVICE, name,
                    CLG_DATABASE_FORMAT);
}

static bool is_absent(const char *path)
{
    return !*path || (!clg_file_exists(path) && (errno == ENOENT || errno == ENOTDIR));
}

clgemm_status clg_database_read(json_t **root, const char *path)
{
    *root = NULL;
    if (is_absent(path))
        return CLGEMM_SUCCESS;
    char *text;
    size_t size;
    CLG_TRY(clg_read_file(path, CLG_MAX_DATABASE_BYTES, &text, &size));
    clgemm_status status = clg_database_parse(root, path, text, size);
    free(text);
    return status;
}

static clgemm_status read_parameters(struct choice *choice, json_t *parameters)
{
    const char *name;
    json_t *value;
    json_object_foreach(parameters, name, value)
    {
        if (!json_is_integer(value))
            return clg_fail(CLGEMM_INVALID, "%.*s is not a whole number",
                            clg_prefix_length(name, 64), name);
        CLG_TRY(clg_choice_set(choice, name, json_integer_value(value)));
    }
    for (int i = 0; i < CLG_MAX_PARAMETERS; i++) {
        const struct parameter *parameter = &choice->solver->parameters[i];
        if (choice->values[i] != ANY_VALUE)
            continue;
        if (!parameter->is_optional)
            return clg_fail(CLGEMM_INVALID, "%s is missing", parameter->name);
        choice->values[i] = parameter->values[0];
    }
    return CLGEMM_SUCCESS;
}

clgemm_status clg_entry_read(struct entry *entry, struct problem *problem, json_t *json)
{
    const char *text, *solver;
    json_int_t revision;
    json_t *parameters;
    json_error_t error;
    *entry = (struct entry){0};
    if (json_unpack_ex(json, &error, 0, "{s:s, s:s, s:I, s:o, s:F, s?F}", "problem", &text,
                       "family", &solver, "revision", &revision, "parameters", &parameters,
                       "microseconds", &entry->microseconds, "seconds", &entry->seconds))
        return clg_fail(CLGEMM_INVALID, "%s", error.text);
    if (entry->microseconds <= 0)
        return clg_fail(CLGEMM_INVALID, "microseconds must be above 0");
    if (clg_problem_parse(problem, text, CLGEMM_F32))
        return CLGEMM_INVALID;
    clg_drop_expressions(problem); /* nothing in a file reaches the compiler as text */
    CLG_TRY(clg_choice_start(&entry->choice, solver));
    if (revision != entry->choice.solver->revision)
        return clg_fail(CLGEMM_UNSUPPORTED, "it is for revision %lld of %s, not %d; tune it again",
                        (long long)revision, solver, entry->choice.solver->revision);
    return read_parameters(&entry->choice, parameters);
}

const char *clg_entry_driver(json_t *entry, json_t *root)
{
    json_t *own = json_object_get(entry, "driver");
    const char *driver = json_string_value(own ? own : json_object_get(root, "driver"));
    return driver ? driver : "";
}

clgemm_status clg_database_reserve(struct database *database, size_t more)
{
    size_t count = database->count + more + 1;
    struct entry *entries = realloc(database->entries, count * sizeof *entries);
    database->entries = entries ? entries : database->entries;
    struct entry_key *keys = realloc(database->keys, count * sizeof *keys);
    database->keys = keys ? keys : database->keys;
    return entries && keys ? CLGEMM_SUCCESS : clg_out_of_memory();
}

static clgemm_status add_entries(struct database *database, const struct device *device,
                                 json_t *root, const char *name)
{
    json_t *entries = json_object_get(root, "entries"), *json;
    CLG_TRY(clg_database_reserve(database, json_array_size(entries)));
    clg_costs_read(&database->costs, root, name);
    size_t index;
    json_array_foreach(entries, index, json)
    {
        struct entry *entry = &database->entries[database->count];
        struct problem problem;
        clgemm_status status = clg_entry_read(entry, &problem, json);
        if (status) {
            clg_log("%s: skipping entry %zu: %s", name, index + 1, clgemm_error_message());
            ++*(status == CLGEMM_UNSUPPORTED ? &database->outdated : &database->unusable);
            continue;
        }
        char text[CLGEMM_MAX_TEXT];
        struct task task;
        clg_problem_print(&problem, text);
        clg_task_init(&task, device, &problem);
        entry->driver_hash = clg_text_hash(clg_entry_driver(json, root));
        entry->problem = strdup(text);
        if (!entry->problem)
            return clg_out_of_memory();
        database->keys[database->count++] =
            (struct entry_key){clg_text_hash(text), traits_of(&task.contraction)};
    }
    return CLGEMM_SUCCESS;
}

static clgemm_status load_text(struct database *database, const struct device *device,
                               const char *path, const char *text, size_t size)
{
    const struct digest_name name = clg_digest_name(path, text, size);
    if (clg_digest_read(database, name))
        return CLGEMM_SUCCESS;
    json_t *root;
    CLG_TRY(clg_database_parse(&root, path, text, size));
    clgemm_status status = add_entries(database, device, root, path);
    json_decref(root);
    if (!status && database->count >= FEWEST_TO_DIGEST)
        clg_digest_write(database, name);
    return status;
}

clgemm_status clg_database_load_all(struct database *database, const struct device *device)
{
    char path[CLG_MAX_PATH], *text;
    size_t size;
    clg_database_free(database);
    clg_database_path(path, device);
    if (is_absent(path))
        return CLGEMM_SUCCESS;
    CLG_TRY(clg_read_file(path, CLG_MAX_DATABASE_BYTES, &text, &size));
    clgemm_status status = load_text(database, device, path, text, size);
    free(text);
    return status;
}

static clgemm_status keep_one_driver(struct database *database, const struct device *device)
{
    struct entry *entries = database->entries;
    size_t count = database->count, same = 0, slots = 2 * count;
    while (same < count && entries[same].driver_hash == entries->driver_hash)
        same++;
    if (same == count)
        return CLGEMM_SUCCESS;
    /* A hash table of each problem's driver. */
    struct slot {
        const char *problem;
        uint32_t driver_hash;
    } *table = calloc(slots, sizeof *table);
    size_t *slot_of = malloc(count * sizeof *slot_of);
    if (!table || !slot_of) {
        free(table);
        free(slot_of);
        return clg_out_of_memory();
    }
    uint32_t present = clg_text_hash(device->driver);
    for (size_t i = 0; i < count; i++) {
        size_t at = database->keys[i].hash % slots;
        while (table[at].problem && strcmp(table[at].problem, entries[i].problem) != 0)
            at = (at + 1) % slots;
        if (!table[at].problem || table[at].driver_hash != present)
            table[at] = (struct slot){entries[i].problem, entries[i].driver_hash};
        slot_of[i] = at;
    }
    database->count = 0;
    for (size_t i = 0; i < count; i++)
        if (entries[i].driver_hash == table[slot_of[i]].driver_hash) {
            database->keys[database->count] = database->keys[i];
            entries[database->count++] = entries[i];
        } else {
            free(entries[i].problem);
        }
    free(table);
    free(slot_of);
    return CLGEMM_SUCCESS;
}

clgemm_status clg_database_load(struct database *database, const struct device *device)
{
    CLG_TRY(clg_database_load_all(database, device));
    return keep_one_driver(database, device);
}

json_t *clg_device_identity(const struct device *device)
{
    return json_pack("{s:s, s:s, s:s, s:i}", "vendor", device->vendor, "name", device->name,
                     "architecture", device->architecture, "compute_units", reported_units(device));
}

clgemm_status clg_database_add(struct database *own, struct database *related, bool *fits,
                               const struct device *device, json_t *root, const char *name)
{
    json_t *ours = clg_device_identity(device), *theirs = json_object_get(root, "device");
    if (!ours)
        return clg_out_of_memory();
    bool is_own = json_equal(theirs, ours);
    *fits =
        json_equal(json_object_get(theirs, "architecture"), json_object_get(ours, "architecture"));
    json_decref(ours);
    if (!*fits)
        return CLGEMM_SUCCESS;
    CLG_TRY(add_entries(is_own ? own : related, device, root, name));
    return is_own ? keep_one_driver(own, device) : CLGEMM_SUCCESS;
}

clgemm_status clg_database_load_shipped(struct database *own, struct database *related,
                                        const struct device *device)
{
    for (const struct embedded_file *file = clg_shipped_databases; file->name; file++) {
        const char *text = (const char *)file->text;
        if (!strstr(text, device->architecture)) /* far quicker than parsing it */
            continue;
        json_t *root;
        bool fits;
        CLG_TRY(clg_database_parse(&root, file->name, text, strlen(text)));
        clgemm_status status = clg_database_add(own, related, &fits, device, root, file->name);
        json_decref(root);
        CLG_TRY(status);
    }
    return CLGEMM_SUCCESS;
}

void clg_database_free(struct database *database)
{
    for (size_t i = 0; i < database->count; i++)
        free(database->entries[i].problem);
    free(database->entries);
    free(database->keys);
    *database = (struct database){0};
}
