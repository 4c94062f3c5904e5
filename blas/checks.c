/* The reference BLAS's rules for arguments, and its complaints for a process with no other BLAS. */
#include "gemm.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

/* Positions among the Fortran arguments. CBLAS has the layout before them. */
enum { TRANS_A = 1, TRANS_B, M, N, K, LDA = 8, LDB = 10, LDC = 13 };

static bool is_transpose(clgemm_transpose transpose)
{
    return transpose >= CLGEMM_NO_TRANS && transpose <= CLGEMM_CONJ_TRANS;
}

static bool is_too_short(int ld, int rows)
{
    return ld < 1 || ld < rows;
}

static int first_mistake(const struct gemm *call)
{
    const bool wrong[] = {
        [TRANS_A] = !is_transpose(call->trans_a),
        [TRANS_B] = !is_transpose(call->trans_b),
        [M] = call->m < 0,
        [N] = call->n < 0,
        [K] = call->k < 0,
        [LDA] = is_too_short(call->lda, call->trans_a == CLGEMM_NO_TRANS ? call->m : call->k),
        [LDB] = is_too_short(call->ldb, call->trans_b == CLGEMM_NO_TRANS ? call->k : call->n),
        [LDC] = is_too_short(call->ldc, call->m),
    };
    for (int position = TRANS_A; position <= LDC; position++)
        if (wrong[position])
            return position;
    return 0;
}

bool is_valid(const struct gemm *call)
{
    return !first_mistake(call);
}

/* A program's own handler comes first. */
static void *find_handler(const char *symbol)
{
    void *found = dlsym(RTLD_DEFAULT, symbol);
    return found ? found : find_elsewhere(symbol);
}

void complain(const struct gemm *call)
{
    const int position = first_mistake(call);
    void (*xerbla)(const char *, const int *, size_t) = find_handler("xerbla_");
    const char name[] = {(char)(call->letter - 'a' + 'A'), 'G', 'E', 'M', 'M', ' ', '\0'};
    if (xerbla) {
        xerbla(name, &position, sizeof name - 1);
        return;
    }
    fprintf(stderr, " ** On entry to %s parameter number %d had an illegal value\n", name,
            position);
    exit(EXIT_FAILURE);
}

/* `position` is that in the column-major call. The reference's handler turns it back if a global
 * variable says so; where there is none, that is up to us. */
static void call_cblas_xerbla(char letter, int position, bool is_row_major)
{
    void (*xerbla)(int, const char *, const char *, ...) = find_handler("cblas_xerbla");
    int *flag = find_handler("RowMajorStrg");
    char name[] = "cblas_?gemm";
    name[sizeof "cblas_" - 1] = letter;
    if (is_row_major && !(flag && xerbla))
        position = position == M || position == N       ? M + N - position
                   : position == LDA || position == LDB ? LDA + LDB - position
                                                        : position;
    if (!xerbla) {
        fprintf(stderr, "Parameter %d to routine %s was incorrect\n", position + 1, name);
        exit(EXIT_FAILURE);
    }
    if (flag)
        *flag = is_row_major;
    xerbla(position + 1, name, "");
    if (flag)
        *flag = 0;
}

void complain_as_cblas(clgemm_layout layout, const struct gemm *given, const struct gemm *call)
{
    int mistake = first_mistake(call);
    if (layout != CLGEMM_ROW_MAJOR && layout != CLGEMM_COL_MAJOR)
        mistake = 0;
    else if (mistake <= TRANS_B)
        mistake = first_mistake(given);
    call_cblas_xerbla(call->letter, mistake, layout == CLGEMM_ROW_MAJOR);
}
