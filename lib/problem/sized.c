/* The caller's structs, which start with their size so that they can grow. */
#include "problem/problem.h"

#include <string.h>

void clg_init_sized(void *theirs, size_t their_size, const void *defaults, size_t defaults_size)
{
    if (!theirs || their_size < sizeof their_size)
        return;
    memset(theirs, 0, their_size);
    memcpy(theirs, defaults, their_size < defaults_size ? their_size : defaults_size);
    memcpy(theirs, &their_size, sizeof their_size);
}

clgemm_status clg_check_sized(const void *theirs, size_t ours_size, const char *name)
{
    enum { LARGEST_STRUCT = 4096 };
    if (!theirs)
        return clg_fail(CLGEMM_INVALID, "the %s is NULL", name);
    size_t their_size = *(const size_t *)theirs;
    if (their_size < ours_size || their_size > LARGEST_STRUCT)
        return clg_fail(CLGEMM_INVALID, "%s.struct_size is %zu; fill the struct with %s_init first",
                        name, their_size, name);
    return CLGEMM_SUCCESS;
}

clgemm_status clg_copy_sized(void *ours, size_t ours_size, const void *theirs, const char *name)
{
    CLG_TRY(clg_check_sized(theirs, ours_size, name));
    size_t their_size = *(const size_t *)theirs;
    for (size_t i = ours_size; i < their_size; i++)
        if (((const char *)theirs)[i])
            return clg_fail(CLGEMM_UNSUPPORTED, "the %s sets a field that needs a newer libclgemm",
                            name);
    memcpy(ours, theirs, ours_size);
    memcpy(ours, &ours_size, sizeof ours_size);
    return CLGEMM_SUCCESS;
}
