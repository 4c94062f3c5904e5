/* Seeded kernel choices, and problems that lie around their tiles' edges. */
#ifndef TESTS_SAMPLER_H
#define TESTS_SAMPLER_H

#include "support/exercise.h"

/* What a kernel is compiled for. The problems of one kind differ in their sizes, so they mostly
 * share a variant, and a compilation is the cost of a test. */
struct kind {
    struct formula formula;
    int rank; /* 0 for a matmul */
    clgemm_pass pass;
    bool column_major, few_channels, depthwise, grouped, own_c, constant_b;
    clgemm_transpose trans_a, trans_b;
    bool strided[3]; /* A, B and the output */
    int batch_rank;
    int granule;      /* lines start at multiples of so many elements */
    clgemm_blas blas; /* of a sampler that draws routines */
    bool ragged;      /* sizes need not be multiples of the granule */
};

struct sampler {
    uint64_t random;
    struct kind kind;
    struct choice choice;
    bool draws_routines; /* of clgemm_blas, and nothing else */
};

/* From `least` to `most`, both included. */
static inline int64_t between(struct sampler *sampler, int64_t least, int64_t most)
{
    return least + (int64_t)(next_random(&sampler->random) % (uint64_t)(most - least + 1));
}

static inline bool one_in(struct sampler *sampler, int count)
{
    return between(sampler, 1, count) == 1;
}

static inline int pick(struct sampler *sampler, const int *values, int count)
{
    return values[between(sampler, 0, count - 1)];
}

#define PICK(...) pick(sampler, (const int[]){__VA_ARGS__}, COUNT_OF(((const int[]){__VA_ARGS__})))

/* Any combination that docs/features.md allows. */
void sample_kind(struct sampler *sampler);

/* The preset, or a variation on it. Its family may well decline it. */
void sample_choice(struct sampler *sampler, const struct solver *solver, int preset);

/* A large problem has hundreds of tiles and a long k. */
struct problem sample_problem(struct sampler *sampler, bool large);

/* In microseconds; INFINITY if the choice declines the problem. */
double estimate_of(const struct choice *choice, const struct device *device,
                   const struct problem *problem);

struct recipe sample_recipe(struct sampler *sampler, bool reals);

#endif
