#include "problem/sized.h"

#include <stdbool.h>
#include <string.h>

void clg_write_sized(void *theirs, size_t their_size, const void *ours, size_t our_size)
{
    if (!theirs || their_size < sizeof their_size)
        return;
    memset(theirs, 0, their_size);
    memcpy(theirs, ours, their_size < our_size ? their_size : our_size);
    memcpy(theirs, &their_size, sizeof their_size);
}

clgemm_status clg_check_sized(const void *theirs, const struct sized_struct *kind)
{
    enum { LARGEST_STRUCT = 4096 };
    if (!theirs)
        return clg_fail(CLGEMM_INVALID, "the %s is NULL", kind->name);
    size_t their_size = *(const size_t *)theirs;
    bool ends_inside_a_field = their_size < kind->size && their_size % sizeof their_size;
    if (their_size < kind->first_size || their_size > LARGEST_STRUCT || ends_inside_a_field)
        return clg_fail(CLGEMM_INVALID, "%s.struct_size is %zu; fill the struct with %s_init first",
                        kind->name, their_size, kind->name);
    return CLGEMM_SUCCESS;
}

clgemm_status clg_read_sized(void *ours, const void *theirs, const struct sized_struct *kind)
{
    CLG_TRY(clg_check_sized(theirs, kind));
    size_t their_size = *(const size_t *)theirs;
    for (size_t i = kind->size; i < their_size; i++)
        if (((const char *)theirs)[i])
            return clg_fail(CLGEMM_UNSUPPORTED, "the %s sets a field that needs a newer libclgemm",
                            kind->name);
    if (their_size < kind->size)
        memcpy(ours, kind->defaults, kind->size);
    memcpy(ours, theirs, their_size < kind->size ? their_size : kind->size);
    memcpy(ours, &kind->size, sizeof kind->size);
    return CLGEMM_SUCCESS;
}
