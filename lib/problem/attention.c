/* Defaults and checks for clgemm_attention. Equal problems come out equal, so that they have one
 * text. */
#include "problem/attention.h"

#include "problem/kinds.h"

#include <inttypes.h>
#include <math.h>

#define ALL_PACKED CLGEMM_PACKED, CLGEMM_PACKED, CLGEMM_PACKED

static const clgemm_attention defaults = {
    .type = CLGEMM_F32,
    .batch = 1,
    .heads = 1,
    .stride_q = {ALL_PACKED},
    .stride_k = {ALL_PACKED},
    .stride_v = {ALL_PACKED},
    .stride_mask = {ALL_PACKED},
    .stride_out = {ALL_PACKED},
};

const struct sized_struct clg_sized_attention = {
    "clgemm_attention", END_OF_FIELD(clgemm_attention, stride_out), sizeof defaults, &defaults};

void clgemm_attention_init(clgemm_attention *attention, size_t struct_size)
{
    clg_write_sized(attention, struct_size, &defaults, sizeof defaults);
}

/* By clgemm_buffer. */
static const struct {
    const char *name, *stride_name;
    size_t strides_at;
} tensors[] = {
    {"a (Q)", "stride_q", offsetof(clgemm_attention, stride_q)},
    {"b (K)", "stride_k", offsetof(clgemm_attention, stride_k)},
    {"c (V)", "stride_v", offsetof(clgemm_attention, stride_v)},
    {"bias (the mask)", "stride_mask", offsetof(clgemm_attention, stride_mask)},
    {"out", "stride_out", offsetof(clgemm_attention, stride_out)},
};

const char *clg_attention_buffer_name(clgemm_buffer buffer)
{
    return buffer <= CLGEMM_BUFFER_OUT ? tensors[buffer].name : clg_buffer_names[buffer];
}

const int64_t *clg_attention_strides(const clgemm_attention *attention, clgemm_buffer buffer)
{
    return (const int64_t *)((const char *)attention + tensors[buffer].strides_at);
}

static int64_t *strides_of(clgemm_attention *attention, clgemm_buffer buffer)
{
    return (int64_t *)((char *)attention + tensors[buffer].strides_at);
}

struct shape {
    int64_t sizes[ATTENTION_AXES], length;
    bool is_mask;
};

static struct shape shape_of(const clgemm_attention *of, clgemm_buffer buffer)
{
    if (buffer == CLGEMM_BUFFER_B || buffer == CLGEMM_BUFFER_C)
        return (struct shape){{of->batch, of->kv_heads, of->keys}, of->depth, false};
    const int64_t length = buffer != CLGEMM_BUFFER_BIAS ? of->depth : of->mask_type ? of->keys : 0;
    return (struct shape){
        {of->batch, of->heads, of->queries}, length, buffer == CLGEMM_BUFFER_BIAS};
}

struct stored_matrix clg_attention_matrix(const struct problem *problem, clgemm_buffer buffer)
{
    const struct shape shape = shape_of(&problem->attention, buffer);
    const int64_t *strides = clg_attention_strides(&problem->attention, buffer);
    return (struct stored_matrix){shape.sizes[ALONG_ROWS],
                                  shape.length,
                                  strides[ALONG_ROWS],
                                  1,
                                  {shape.sizes[ALONG_BATCH], shape.sizes[ALONG_HEADS], 1, 1},
                                  {strides[ALONG_BATCH], strides[ALONG_HEADS]}};
}

/* A mask counts as broadcast along an axis of one, as its text is usually written. */
static int64_t dense_stride(const struct shape *shape, int axis)
{
    int64_t stride = shape->is_mask && shape->sizes[axis] == 1 ? 0 : shape->length;
    while (++axis < ATTENTION_AXES)
        stride = saturating_mul(stride, shape->sizes[axis]);
    return stride;
}

void clg_imply_attention(struct problem *implied, const struct problem *problem)
{
    implied->attention.kv_heads = problem->attention.heads;
    for (clgemm_buffer buffer = 0; buffer <= CLGEMM_BUFFER_OUT; buffer++) {
        const struct shape shape = shape_of(&problem->attention, buffer);
        for (int axis = 0; axis < ATTENTION_AXES; axis++)
            strides_of(&implied->attention, buffer)[axis] = dense_stride(&shape, axis);
    }
}

/* A packed axis follows the later ones. A stride that moves no element becomes the dense one. */
static clgemm_status resolve_strides(clgemm_attention *attention, clgemm_buffer buffer)
{
    const struct shape shape = shape_of(attention, buffer);
    const bool is_empty = !shape.length || !shape.sizes[0] || !shape.sizes[1] || !shape.sizes[2];
    int64_t *strides = strides_of(attention, buffer), packed = shape.length;
    for (int axis = ATTENTION_AXES - 1; axis >= 0; axis--) {
        if (strides[axis] == CLGEMM_PACKED)
            strides[axis] = packed;
        CLG_TRY(clg_check_range(tensors[buffer].stride_name, strides[axis], 0, INT64_MAX));
        packed = max64(packed, saturating_mul(strides[axis], shape.sizes[axis]));
        if (is_empty || shape.sizes[axis] == 1)
            strides[axis] = dense_stride(&shape, axis);
    }
    return CLGEMM_SUCCESS;
}

/* Each axis must step over all that have smaller strides. */
static clgemm_status check_output_apart(const clgemm_attention *attention)
{
    const struct shape shape = shape_of(attention, CLGEMM_BUFFER_OUT);
    const int64_t *strides = attention->stride_out;
    for (int axis = 0; axis < ATTENTION_AXES; axis++) {
        int64_t within = shape.length;
        for (int other = 0; other < ATTENTION_AXES; other++)
            if (other != axis && strides[other] <= strides[axis])
                within = span(shape.sizes[other], strides[other], within);
        if (shape.sizes[axis] > 1 && strides[axis] && strides[axis] >= within)
            continue;
        if (shape.sizes[axis] > 1 && shape.sizes[0] && shape.sizes[1] && shape.sizes[2])
            return clg_fail(CLGEMM_INVALID,
                            "stride_out is %" PRId64 "x%" PRId64 "x%" PRId64
                            ", so the output's rows overlap or interleave",
                            strides[0], strides[1], strides[2]);
    }
    return CLGEMM_SUCCESS;
}

static clgemm_status check_types(struct problem *problem)
{
    const clgemm_type type = problem->formula.type, mask_type = problem->attention.mask_type;
    CLG_TRY(clg_check_range("type", type, CLGEMM_F32, CLG_LAST_TYPE));
    CLG_TRY(clg_check_range("mask_type", mask_type, CLGEMM_DEFAULT_TYPE, CLG_LAST_TYPE));
    if (type != CLGEMM_F32 && type != CLGEMM_F16 && type != CLGEMM_BF16)
        return clg_fail(CLGEMM_UNSUPPORTED, "attention has the types f32, f16 and bf16, not %s",
                        clg_type_name(type));
    if (mask_type && mask_type != CLGEMM_U8 && mask_type != CLGEMM_F32 && mask_type != type)
        return clg_fail(CLGEMM_UNSUPPORTED,
                        "a mask of %s with type=%s is not supported; it must be boolean (u8), f32 "
                        "or of that type",
                        clg_type_name(mask_type), clg_type_name(type));
    /* Like such a bias, a mask is read an element at a time, and so may start anywhere. */
    problem->formula.bias = mask_type ? CLGEMM_PER_TENSOR : CLGEMM_NONE;
    problem->formula.bias_type = mask_type;
    return clg_check_formula(&problem->formula);
}

static clgemm_status check_sizes(clgemm_attention *attention)
{
    CLG_TRY(check_extent("batch", attention->batch, 0));
    CLG_TRY(check_extent("heads", attention->heads, 1));
    attention->kv_heads = attention->kv_heads ? attention->kv_heads : attention->heads;
    CLG_TRY(check_extent("kv_heads", attention->kv_heads, 1));
    if (attention->heads % attention->kv_heads)
        return clg_fail(CLGEMM_INVALID,
                        "heads is %" PRId64 ", which is no multiple of kv_heads, %" PRId64,
                        attention->heads, attention->kv_heads);
    CLG_TRY(check_extent("queries", attention->queries, 0));
    CLG_TRY(check_extent("keys", attention->keys, 0));
    CLG_TRY(clg_check_range("depth", attention->depth, 1, CLGEMM_MAX_DEPTH));
    return check_extent("batch * heads * queries",
                        saturating_mul(attention->batch * attention->heads, attention->queries), 0);
}

clgemm_status clg_check_attention(struct problem *problem, const struct problem *given)
{
    clgemm_attention *attention = &problem->attention;
    clg_problem_init(problem, &clg_kinds[OPERATION_ATTENTION], given->formula.type);
    *attention = given->attention;
    attention->struct_size = sizeof *attention;
    attention->type = given->formula.type;
    attention->unaligned = problem->formula.unaligned = given->formula.unaligned;
    CLG_TRY(check_types(problem));
    CLG_TRY(clg_check_range("causal", attention->causal, 0, 1));
    CLG_TRY(clg_check_range("ragged", attention->ragged, 0, 1));
    CLG_TRY(clg_check_range("reserved", attention->reserved, 0, 0));
    CLG_TRY(check_sizes(attention));
    attention->causal &= attention->queries > 1;
    for (clgemm_buffer buffer = 0; buffer <= CLGEMM_BUFFER_OUT; buffer++)
        CLG_TRY(resolve_strides(attention, buffer));
    CLG_TRY(clg_check_bytes(problem));
    CLG_TRY(clg_check_range("the size of the mask in bytes",
                            clg_problem_bytes(problem, CLGEMM_BUFFER_BIAS), 0, INT64_C(1) << 56));
    return check_output_apart(attention);
}

clgemm_status clg_problem_from_attention(struct problem *problem, const clgemm_attention *attention)
{
    struct problem given;
    CLG_TRY(clg_read_sized(&given.attention, attention, &clg_sized_attention));
    given.formula.type = given.attention.type;
    given.formula.unaligned = given.attention.unaligned;
    return clg_check_attention(problem, &given);
}

double clg_mean_keys(const clgemm_attention *attention)
{
    const double keys = (double)attention->keys, queries = (double)attention->queries;
    const double seeing = fmin(queries, keys);
    return attention->causal ? (keys - (seeing - 1) / 2) * seeing / queries : keys;
}

/* A product with the arithmetic of both of attention's, for the lookup and for reports. */
void clg_lower_attention(struct contraction *contraction, const struct problem *problem)
{
    const clgemm_attention *attention = &problem->attention;
    contraction->is_attention = true;
    contraction->batch = attention->batch * attention->kv_heads;
    contraction->m = attention->queries * (attention->heads / attention->kv_heads);
    contraction->n = attention->depth;
    contraction->k = llround(2 * clg_mean_keys(attention));
}
