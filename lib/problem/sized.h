/* The caller's structs, which start with their size so that they can grow. */
#ifndef CLG_SIZED_H
#define CLG_SIZED_H

#include "base/error.h"

struct sized_struct {
    const char *name;
    size_t first_size; /* in the release that brought it */
    size_t size;       /* in this one */
    const void *defaults;
};

/* For `first_size`: the field that ended the struct then. */
#define END_OF_FIELD(type, field) (offsetof(type, field) + sizeof(((type *)NULL)->field))

/* Writes `ours` to the caller's struct, as far as that reaches, and zeroes any later fields. */
void clg_write_sized(void *theirs, size_t their_size, const void *ours, size_t our_size);

/* Refuses a caller's struct that is NULL or has not been through its init function. */
clgemm_status clg_check_sized(const void *theirs, const struct sized_struct *kind);

/* Checks a caller's struct and copies it. The fields that an earlier release lacks get their
 * defaults, and a field of a later release must not be set. */
clgemm_status clg_read_sized(void *ours, const void *theirs, const struct sized_struct *kind);

#endif
