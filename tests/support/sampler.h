/* Seeded kernel choices, and problems that lie around their tiles' edges. */
#ifndef TESTS_SAMPLER_H
#define TESTS_SAMPLER_H

#include "support/exercise.h"

/* What a kernel is compiled for. The problems of one kind differ in their sizes, so they mostly
 * share a variant, and a compilation is the cost of a test. */
struct kind {
    clgemm_type type, out_type;
    clgemm_math math;
    int rank; /* 0 for a matmul */
    bool column_major, trans_a, trans_b, few_channels;
    clgemm_bias bias;
    int granule;    /* lines start at multiples of so many elements */
    bool ragged;    /* sizes need not be multiples of the granule */
    bool unaligned; /* nor offsets multiples of 16 bytes */
};

struct sampler {
    uint64_t random;
    struct kind kind;
    struct choice choice;
};

void sample_kind(struct sampler *sampler);

/* The preset, or a variation on it. Its family may well decline it. */
void sample_choice(struct sampler *sampler, const struct family *family, int preset);

/* A large problem has hundreds of tiles and a long k. */
struct problem sample_problem(struct sampler *sampler, bool large);

struct recipe sample_recipe(struct sampler *sampler, bool reals);

#endif
