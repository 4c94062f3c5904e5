/* What the peers with BLAS's routines share. They have those that the figures cover. */
#ifndef PEERS_ROUTINES_H
#define PEERS_ROUTINES_H

#include "tooling.h"

static inline bool is_real_routine(const struct problem *problem)
{
    return problem->operation == OPERATION_BLAS && problem->formula.type <= CLGEMM_F64 &&
           !is_rank_2k_update(&problem->blas);
}

#define REAL_ROUTINES "gemv, symm, syrk, trmm and trsm in f32 and f64"

#endif
