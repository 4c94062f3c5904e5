#include "database_files.h"

#include <stdlib.h>

static clgemm_status read_identity(struct database_file *file)
{
    const char *vendor, *architecture;
    json_error_t error;
    if (json_unpack_ex(file->root, &error, 0, "{s:{s:s, s:s, s:s, s:i}}", "device", "vendor",
                       &vendor, "name", &file->name, "architecture", &architecture, "compute_units",
                       &file->device.compute_units))
        return clg_fail(CLGEMM_INVALID, "%s does not name its device: %s", file->path, error.text);
    clg_append(file->device.name, CLG_MAX_NAME, "%s", file->name);
    return CLGEMM_SUCCESS;
}

static clgemm_status add_file(struct database_files *files, const char *path)
{
    struct database_file *grown = realloc(files->all, (files->count + 1) * sizeof *grown);
    if (!grown)
        return clg_out_of_memory();
    files->all = grown;
    struct database_file *file = &grown[files->count++];
    *file = (struct database_file){.path = strdup(path)};
    if (!file->path)
        return clg_out_of_memory();
    CLG_TRY(clg_database_read(&file->root, path));
    return file->root ? read_identity(file)
                      : clg_fail(CLGEMM_FILE_ERROR, "there is no file %s", path);
}

struct names {
    char **all;
    size_t count;
    bool is_incomplete;
};

static void note_database(const char *name, void *argument)
{
    struct names *names = argument;
    const char *suffix = strrchr(name, '.');
    if (!suffix || strcasecmp(suffix, ".json") != 0)
        return;
    char **grown = realloc(names->all, (names->count + 1) * sizeof *grown);
    if (grown)
        names->all = grown;
    if (grown && (grown[names->count] = strdup(name)))
        names->count++;
    else
        names->is_incomplete = true;
}

static int alphabetically(const void *left, const void *right)
{
    return strcmp(*(char *const *)left, *(char *const *)right);
}

static clgemm_status add_path(struct database_files *files, const char *path)
{
    struct names names = {0};
    if (!clg_list_folder(path, note_database, &names))
        return add_file(files, path);
    clgemm_status status = names.is_incomplete ? clg_out_of_memory() : CLGEMM_SUCCESS;
    if (names.count)
        qsort(names.all, names.count, sizeof *names.all, alphabetically);
    else
        complain("%s has no databases", path);
    for (size_t i = 0; i < names.count; i++) {
        char inside[CLG_MAX_PATH];
        clg_join_path(inside, path, names.all[i]);
        status = status ? status : add_file(files, inside);
        free(names.all[i]);
    }
    free(names.all);
    return status;
}

clgemm_status database_files_read(struct database_files *files, char *const *paths, int count)
{
    char folder[CLG_MAX_PATH];
    *files = (struct database_files){0};
    for (int i = 0; i < count; i++)
        CLG_TRY(add_path(files, paths[i]));
    if (count)
        return CLGEMM_SUCCESS;
    clg_database_folder(folder);
    if (clg_file_exists(folder))
        return add_path(files, folder);
    complain("there are no databases%s%s", *folder ? " in " : "", folder);
    return CLGEMM_SUCCESS;
}

void database_files_free(struct database_files *files)
{
    for (size_t i = 0; i < files->count; i++) {
        free(files->all[i].path);
        json_decref(files->all[i].root);
    }
    free(files->all);
    *files = (struct database_files){0};
}
