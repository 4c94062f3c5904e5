/* The one table of element types. */
#ifndef CLG_TYPES_H
#define CLG_TYPES_H

#include "base/numbers.h"
#include "common/gguf.h"

#include <clgemm.h>
#include <stdbool.h>

enum { CLG_LAST_TYPE = CLGEMM_MXFP4 };

enum type_kind { FLOATING, SIGNED, UNSIGNED, COMPLEX };

struct type_facts {
    const char *name;
    enum type_kind kind;
    int elements, bytes;     /* so many elements take so many bytes */
    clgemm_type accumulator; /* what its products are summed in; of a complex type, its parts */
    const char *arithmetic;  /* an accumulator's type in OpenCL C: unsigned, so that it wraps */
    struct gguf_weight (*format)(unsigned k); /* of GGUF's blocks; or NULL */
};

extern const struct type_facts clg_types[CLG_LAST_TYPE + 1];

static inline const char *clg_type_name(clgemm_type type)
{
    return clg_types[type].name;
}

/* Its elements have no address of their own. */
static inline bool is_packed(clgemm_type type)
{
    return clg_types[type].elements > 1;
}

static inline bool is_integer(clgemm_type type)
{
    return clg_types[type].kind == SIGNED || clg_types[type].kind == UNSIGNED;
}

static inline bool is_complex(clgemm_type type)
{
    return clg_types[type].kind == COMPLEX;
}

static inline bool has_own_scales(clgemm_type type)
{
    return clg_types[type].format;
}

/* The unit of offsets: an element, or for a packed type a byte. */
static inline int type_bytes(clgemm_type type)
{
    return is_packed(type) ? 1 : clg_types[type].bytes;
}

/* INT64_MAX on overflow. */
static inline int64_t bytes_of(clgemm_type type, int64_t count)
{
    if (!is_packed(type) || count == INT64_MAX)
        return saturating_mul(count, clg_types[type].bytes);
    return saturating_mul(ceil_div(count, clg_types[type].elements), clg_types[type].bytes);
}

/* The type of a complex number's parts; other types are their own. */
static inline clgemm_type real_type(clgemm_type type)
{
    return is_complex(type) ? clg_types[type].accumulator : type;
}

/* What products are summed in, where A has this type. */
static inline clgemm_type accumulator_type(clgemm_type type)
{
    return clg_types[type].accumulator;
}

/* What the epilogue computes in, where the output has this type. */
static inline clgemm_type result_type(clgemm_type out_type)
{
    return type_bytes(out_type) == 1 ? CLGEMM_F32 : accumulator_type(out_type);
}

#endif
