#include "database_files.h"

#include <dirent.h>
#include <stdlib.h>
#include <unistd.h>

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

static int is_database(const struct dirent *entry)
{
    const char *suffix = strrchr(entry->d_name, '.');
    return suffix && strcasecmp(suffix, ".json") == 0;
}

static clgemm_status add_path(struct database_files *files, const char *path)
{
    struct dirent **names;
    int count = scandir(path, &names, is_database, alphasort);
    if (count < 0)
        return add_file(files, path);
    clgemm_status status = CLGEMM_SUCCESS;
    if (!count)
        complain("%s has no databases", path);
    for (int i = 0; i < count; i++) {
        char inside[CLG_MAX_PATH] = "";
        clg_append(inside, sizeof inside, "%s/%s", path, names[i]->d_name);
        status = status ? status : add_file(files, inside);
        free(names[i]);
    }
    free(names);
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
    if (access(folder, F_OK) == 0)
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
