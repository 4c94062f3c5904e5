/* clgemm-tune --prune */
#include "maintenance.h"

#include <stdio.h>

static bool is_unwanted(const struct entry *entry, const void *unwanted)
{
    return !entry || workload_find(unwanted, entry->problem);
}

clgemm_status prune_databases(const struct database_files *files, const struct workload *unwanted)
{
    for (size_t i = 0; i < files->count; i++) {
        char path[CLG_MAX_PATH];
        size_t removed;
        clg_database_path(path, &files->all[i].device);
        if (strcmp(path, files->all[i].path) != 0) /* no launch reads it */
            continue;
        CLG_TRY(store_remove(&removed, &files->all[i].device, is_unwanted, unwanted));
        printf("%s: removed %zu entries%s\n", path, removed,
               removed ? "; they are kept beside it, in *" STORE_REMOVED : "");
    }
    return CLGEMM_SUCCESS;
}
