/* What makes two problems want the same kernel. It is small, since a lookup scans every entry's. */
#ifndef CLG_TRAITS_H
#define CLG_TRAITS_H

#include "problem/contraction.h"

#include <math.h>

enum { LAYOUTS = 16 };

struct traits {
    float doublings[4]; /* of the sizes, weighted */
    uint16_t kind;      /* problems of another kind say nothing about this one */
    uint8_t a_type, b_type, layout;
};

static inline struct traits traits_of(const struct contraction *c)
{
    return (struct traits){
        .doublings = {log2f((float)c->m + 1), log2f((float)c->n + 1), log2f((float)c->k + 1) / 2,
                      log2f((float)c->batch + 1)},
        .kind = (uint16_t)(type_bytes(c->a.type) | sum_type(c) << 5 | c->math << 10 |
                           c->is_attention << 14 | c->is_solve << 15),
        .a_type = (uint8_t)c->a.type,
        .b_type = (uint8_t)c->b.type,
        .layout = (uint8_t)(c->a.k_major | c->b.k_major << 1 | !c->window.rank << 2 |
                            c->window.on_b << 3),
    };
}

/* In doublings of a size. */
static inline float distance_between(const struct traits *a, const struct traits *b)
{
    static const uint8_t layout_distances[LAYOUTS] = {0, 1, 1, 2, 1, 2, 2, 3,
                                                      2, 3, 3, 4, 3, 4, 4, 5};
    if (a->kind != b->kind)
        return INFINITY;
    float distance = (float)((a->a_type != b->a_type) + 2 * (a->b_type != b->b_type) +
                             layout_distances[a->layout ^ b->layout]);
    for (size_t i = 0; i < COUNT_OF(a->doublings); i++)
        distance += fabsf(a->doublings[i] - b->doublings[i]);
    return distance;
}

#endif
