#include "choice/database.h"

#include "support/text.h"

#include <errno.h>
#include <fcntl.h>
#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

enum { FORMAT = 1, MAX_FILE_BYTES = 64 << 20 };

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
        clg_append(path, CLG_MAX_PATH, "/%.*s%dcu.json", (int)length, name, device->compute_units);
}

/* ---- Reading --------------------------------------------------------------------------------- */

static clgemm_status parse(json_t **root, const char *name, const char *text, size_t size)
{
    json_error_t error;
    size_t skip = clg_bom_length(text);
    *root = json_loadb(text + skip, size - skip, JSON_REJECT_DUPLICATES, &error);
    if (!*root)
        return clg_fail(CLGEMM_INVALID, "%s:%d: %s" ADVICE, name, error.line, error.text);
    json_int_t format = json_integer_value(json_object_get(*root, "format"));
    if (format == FORMAT && json_is_array(json_object_get(*root, "entries")))
        return CLGEMM_SUCCESS;
    json_decref(*root);
    *root = NULL;
    if (format > FORMAT)
        return clg_fail(CLGEMM_UNSUPPORTED, "%s has format %lld, which needs a newer libclgemm",
                        name, (long long)format);
    return clg_fail(CLGEMM_INVALID, "%s needs \"format\": %d and an array \"entries\"" ADVICE, name,
                    FORMAT);
}

/* Leaves `*root` NULL if there is no file. */
static clgemm_status read_json(json_t **root, const char *path)
{
    *root = NULL;
    if (!*path || (access(path, F_OK) != 0 && (errno == ENOENT || errno == ENOTDIR)))
        return CLGEMM_SUCCESS;
    char *text;
    size_t size;
    CLG_TRY(clg_read_file(path, MAX_FILE_BYTES, &text, &size));
    clgemm_status status = parse(root, path, text, size);
    free(text);
    return status;
}

/* Reads all but `entry->problem`, whose text goes to `text`. */
static clgemm_status read_entry(struct entry *entry, char text[CLGEMM_MAX_TEXT], json_t *json)
{
    const char *problem_text, *family, *name;
    json_int_t revision;
    json_t *parameters, *value;
    json_error_t error;
    if (json_unpack_ex(json, &error, 0, "{s:s, s:s, s:I, s:o, s:F}", "problem", &problem_text,
                       "family", &family, "revision", &revision, "parameters", &parameters,
                       "microseconds", &entry->microseconds))
        return clg_fail(CLGEMM_INVALID, "%s", error.text);
    struct problem problem;
    CLG_TRY(clg_problem_parse(&problem, problem_text, CLGEMM_F32));
    clg_drop_expressions(&problem); /* nothing in a file reaches the compiler as text */
    clg_problem_print(&problem, text);
    clg_lower(&entry->contraction, &problem);
    CLG_TRY(clg_choice_start(&entry->choice, family));
    if (revision != entry->choice.family->revision)
        return clg_fail(CLGEMM_UNSUPPORTED, "it is for revision %lld of %s, not %d; tune it again",
                        (long long)revision, family, entry->choice.family->revision);
    json_object_foreach(parameters, name, value)
    {
        if (!json_is_integer(value))
            return clg_fail(CLGEMM_INVALID, "%.64s is not a whole number", name);
        CLG_TRY(clg_choice_set(&entry->choice, name, json_integer_value(value)));
    }
    for (int i = 0; i < CLG_MAX_PARAMETERS; i++)
        if (entry->choice.values[i] == ANY_VALUE)
            return clg_fail(CLGEMM_INVALID, "%s is missing",
                            entry->choice.family->parameters[i].name);
    return CLGEMM_SUCCESS;
}

static clgemm_status add_entries(struct database *database, json_t *root, const char *name)
{
    json_t *entries = json_object_get(root, "entries"), *json;
    if (!json_array_size(entries))
        return CLGEMM_SUCCESS;
    struct entry *grown = realloc(database->entries, (database->count + json_array_size(entries)) *
                                                         sizeof(struct entry));
    if (!grown)
        return clg_out_of_memory();
    database->entries = grown;
    size_t index;
    json_array_foreach(entries, index, json)
    {
        struct entry *entry = &database->entries[database->count];
        char text[CLGEMM_MAX_TEXT];
        if (read_entry(entry, text, json)) {
            clg_log("%s: skipping entry %zu: %s", name, index + 1, clgemm_error_message());
            continue;
        }
        entry->problem = strdup(text);
        if (!entry->problem)
            return clg_out_of_memory();
        database->count++;
    }
    return CLGEMM_SUCCESS;
}

clgemm_status clg_database_load(struct database *database, const struct device *device)
{
    char path[CLG_MAX_PATH];
    json_t *root;
    clg_database_path(path, device);
    CLG_TRY(read_json(&root, path));
    clgemm_status status = add_entries(database, root, path);
    json_decref(root);
    return status;
}

static json_t *identity_of(const struct device *device)
{
    return json_pack("{s:s, s:s, s:s, s:i}", "vendor", device->vendor, "name", device->name,
                     "architecture", device->architecture, "compute_units", device->compute_units);
}

clgemm_status clg_database_load_shipped(struct database *own, struct database *related,
                                        const struct device *device)
{
    json_t *identity = identity_of(device);
    clgemm_status status = identity ? CLGEMM_SUCCESS : clg_out_of_memory();
    for (const struct embedded_file *file = clg_shipped_databases; file->name && !status; file++) {
        json_t *root;
        const char *text = (const char *)file->text;
        status = parse(&root, file->name, text, strlen(text));
        json_t *theirs = json_object_get(root, "device");
        if (json_equal(theirs, identity))
            status = add_entries(own, root, file->name);
        else if (json_equal(json_object_get(theirs, "architecture"),
                            json_object_get(identity, "architecture")))
            status = add_entries(related, root, file->name);
        json_decref(root);
    }
    json_decref(identity);
    return status;
}

void clg_database_free(struct database *database)
{
    for (size_t i = 0; i < database->count; i++)
        free(database->entries[i].problem);
    free(database->entries);
    *database = (struct database){0};
}

/* ---- Writing --------------------------------------------------------------------------------- */

static json_t *entry_json(const char *problem, const struct choice *choice, double microseconds)
{
    const struct family *family = choice->family;
    json_t *parameters = json_object();
    int failed = 0;
    for (int i = 0; i < CLG_MAX_PARAMETERS; i++)
        if (family->parameters[i].name)
            failed |= json_object_set_new(parameters, family->parameters[i].name,
                                          json_integer(choice->values[i]));
    json_t *entry = failed ? NULL
                           : json_pack("{s:s, s:s, s:i, s:O, s:f}", "problem", problem, "family",
                                       family->name, "revision", family->revision, "parameters",
                                       parameters, "microseconds", microseconds);
    json_decref(parameters);
    return entry;
}

static void remove_outdated(json_t *entries, const char *problem, const struct choice *choice,
                            double microseconds, bool beat_all)
{
    for (size_t i = json_array_size(entries); i-- > 0;) {
        struct entry old;
        char text[CLGEMM_MAX_TEXT];
        if (!read_entry(&old, text, json_array_get(entries, i)) && strcmp(text, problem) == 0 &&
            (old.choice.family == choice->family || (beat_all && old.microseconds <= microseconds)))
            json_array_remove(entries, i);
    }
}

/* One entry on each line, so that grep and diff work on a database. */
static bool print_json(FILE *stream, json_t *root)
{
    const size_t flags = JSON_ENCODE_ANY | JSON_REAL_PRECISION(6);
    const char *key;
    json_t *value;
    size_t index;
    int failed = fputs("{\n", stream) < 0;
    json_object_foreach(root, key, value)
    {
        if (strcmp(key, "entries") == 0)
            continue;
        json_t *name = json_string(key);
        failed |= json_dumpf(name, stream, flags) || fputs(": ", stream) < 0 ||
                  json_dumpf(value, stream, flags) || fputs(",\n", stream) < 0;
        json_decref(name);
    }
    failed |= fputs("\"entries\": [", stream) < 0;
    json_array_foreach(json_object_get(root, "entries"), index, value)
    {
        failed |= fputs(index ? ",\n" : "\n", stream) < 0 || json_dumpf(value, stream, flags);
    }
    return !failed && fputs("\n]\n}\n", stream) >= 0;
}

static clgemm_status write_json(const char *path, json_t *root)
{
    char *text = NULL;
    size_t size;
    FILE *stream = open_memstream(&text, &size);
    if (!stream)
        return clg_out_of_memory();
    bool printed = print_json(stream, root);
    printed = fclose(stream) == 0 && printed;
    clgemm_status status = printed ? clg_replace_file(path, text, size) : clg_out_of_memory();
    free(text);
    return status;
}

static clgemm_status merge(const char *path, const struct device *device, const char *problem,
                           const struct choice *choice, double microseconds, bool beat_all)
{
    json_t *root;
    CLG_TRY(read_json(&root, path));
    if (!root)
        root = json_pack("{s:i, s:[]}", "format", FORMAT, "entries");
    json_t *entries = json_object_get(root, "entries");
    remove_outdated(entries, problem, choice, microseconds, beat_all);
    bool merged = !json_object_set_new(root, "device", identity_of(device)) &&
                  !json_object_set_new(root, "driver", json_string(device->driver)) &&
                  !json_array_append_new(entries, entry_json(problem, choice, microseconds));
    clgemm_status status = merged ? write_json(path, root) : clg_out_of_memory();
    json_decref(root);
    return status;
}

clgemm_status clg_database_store(const struct device *device, const char *problem,
                                 const struct choice *choice, double microseconds, bool beat_all)
{
    char folder[CLG_MAX_PATH], path[CLG_MAX_PATH], lock_path[CLG_MAX_PATH + 8];
    CLG_TRY(clg_make_database_folder(folder));
    clg_database_path(path, device);
    /* The database itself is replaced by renaming, so a lock on it would not last. */
    snprintf(lock_path, sizeof lock_path, "%s/.lock", folder);
    int lock = open(lock_path, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    clgemm_status status =
        lock >= 0 && flock(lock, LOCK_EX) == 0
            ? merge(path, device, problem, choice, microseconds, beat_all)
            : clg_fail(CLGEMM_FILE_ERROR, "cannot lock %s: %s", lock_path, strerror(errno));
    if (lock >= 0)
        close(lock);
    return status;
}
