/* Attention in f64, and how far a right answer may be from it. docs/numerics.md has the bound. */
#include "tooling/element.h"
#include "tooling/reference.h"

#include <float.h>
#include <math.h>

struct query_place {
    int64_t batch, head, query;
};

static struct query_place place_of(const clgemm_attention *attention, int64_t line)
{
    return (struct query_place){line / attention->queries / attention->heads,
                                line / attention->queries % attention->heads,
                                line % attention->queries};
}

static int64_t row_at(const int64_t *strides, int64_t batch, int64_t head, int64_t row)
{
    return batch * strides[0] + head * strides[1] + row * strides[2];
}

int64_t attention_offset(const clgemm_attention *attention, int64_t index)
{
    const struct query_place at = place_of(attention, index / attention->depth);
    return row_at(attention->stride_out, at.batch, at.head, at.query) + index % attention->depth;
}

static int64_t visible_keys(const struct reference *reference, struct query_place at)
{
    const clgemm_attention *attention = &reference->problem->attention;
    int64_t keys = reference->operands->keys;
    keys = keys == CLGEMM_ALL_KEYS ? attention->keys : keys;
    if (attention->ragged)
        keys = min64(keys, (int64_t)value_at(reference, CLGEMM_BUFFER_COUNTS, at.batch));
    return attention->causal ? keys - (attention->queries - 1 - at.query) : keys;
}

static void read_row(double *row, const struct reference *reference, clgemm_buffer buffer,
                     int64_t start)
{
    const struct tensor *tensor = &reference->tensors[buffer];
    for (int64_t i = 0, at = start % tensor->period; i < reference->problem->attention.depth; i++) {
        row[i] = tensor->values[at];
        at = at + 1 < tensor->period ? at + 1 : 0;
    }
}

struct logit {
    double value, error;
};

static struct logit logit_of(const struct reference *reference, struct query_place at,
                             const double *q, const double *k, int64_t key)
{
    const clgemm_attention *attention = &reference->problem->attention;
    const double depth = (double)attention->depth, scale = reference->operands->alpha / sqrt(depth);
    double sum = 0, magnitude = 0, added = 0;
    if (attention->mask_type)
        added = value_at(reference, CLGEMM_BUFFER_BIAS,
                         row_at(attention->stride_mask, at.batch, at.head, at.query) + key);
    if (attention->mask_type == CLGEMM_U8)
        added = added != 0 ? 0 : -INFINITY;
    if (added == -INFINITY)
        return (struct logit){-INFINITY, 0};
    for (int64_t i = 0; i < attention->depth; i++) {
        sum += q[i] * k[i];
        magnitude += fabs(q[i] * k[i]);
    }
    magnitude *= fabs(scale) * (4 + sqrt(depth));
    return (struct logit){scale * sum + added, FLT_EPSILON * (4 + magnitude + 4 * fabs(added))};
}

/* Sums over the keys, for one output, with weights that are not yet divided by their total. */
struct column {
    double value, magnitude, squares, error;
    double unweighted_squares;
};

static struct range range_of(const struct column *column, clgemm_type type, double total,
                             double total_error, double keys)
{
    if (total == 0)
        return (struct range){0, 0};
    const double value = column->value / total;
    double error = column->error + fabs(value) * total_error +
                   (8 + 2 * sqrt(keys)) * FLT_EPSILON * column->magnitude;
    /* Tensor cores take weights that are rounded to the type, and f16 underflows early. */
    if (type != CLGEMM_F32)
        error += element_spacing(type, 1) / 2 * fmin(column->magnitude, 4 * sqrt(column->squares));
    error += (type == CLGEMM_F16 ? 0x1p-23 : 0x1p-100) * sqrt(column->unweighted_squares);
    return (struct range){element_round(type, value - error / total),
                          element_round(type, value + error / total)};
}

void reference_attention(struct range *ranges, const struct reference *reference, int64_t line)
{
    const clgemm_attention *attention = &reference->problem->attention;
    const struct query_place at = place_of(attention, line);
    const int64_t kv_head = at.head / (attention->heads / attention->kv_heads);
    const int64_t keys = visible_keys(reference, at);
    struct column columns[CLGEMM_MAX_DEPTH] = {{0}};
    double q[CLGEMM_MAX_DEPTH], row[CLGEMM_MAX_DEPTH];
    double largest = -INFINITY, total = 0, total_error = 0;
    read_row(q, reference, CLGEMM_BUFFER_A,
             row_at(attention->stride_q, at.batch, at.head, at.query));
    for (int64_t key = 0; key < keys; key++) {
        read_row(row, reference, CLGEMM_BUFFER_B,
                 row_at(attention->stride_k, at.batch, kv_head, key));
        largest = fmax(largest, logit_of(reference, at, q, row, key).value);
    }
    for (int64_t key = 0; key < keys; key++) {
        read_row(row, reference, CLGEMM_BUFFER_B,
                 row_at(attention->stride_k, at.batch, kv_head, key));
        const struct logit logit = logit_of(reference, at, q, row, key);
        if (logit.value == -INFINITY)
            continue;
        const double weight = exp(logit.value - largest), error = weight * logit.error;
        total += weight;
        total_error += error;
        read_row(row, reference, CLGEMM_BUFFER_C,
                 row_at(attention->stride_v, at.batch, kv_head, key));
        for (int64_t i = 0; i < attention->depth; i++) {
            columns[i].value += weight * row[i];
            columns[i].magnitude += weight * fabs(row[i]);
            columns[i].squares += weight * row[i] * weight * row[i];
            columns[i].error += error * fabs(row[i]);
            columns[i].unweighted_squares += row[i] * row[i];
        }
    }
    for (int64_t i = 0; i < attention->depth; i++)
        ranges[i] = range_of(&columns[i], attention->type, total, total_error, (double)keys);
}
