/* The reference BLAS's rules for arguments, and its complaints for a process with no other BLAS. */
#include "call.h"

#include <ctype.h>
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define LIKE_SYMM SIDE, UPLO, M, N, ALPHA, AT_A, LDA, AT_B, LDB, BETA, AT_C, LDC
#define LIKE_SYRK UPLO, TRANS_A, N, K, ALPHA, AT_A, LDA, BETA, AT_C, LDC
#define LIKE_SYR2K UPLO, TRANS_A, N, K, ALPHA, AT_A, LDA, AT_B, LDB, BETA, AT_C, LDC
#define LIKE_TRMM SIDE, UPLO, TRANS_A, DIAG, M, N, ALPHA, AT_A, LDA, AT_C, LDC

const struct routine routines[] = {
    [GEMM] = {"gemm", {TRANS_A, TRANS_B, M, N, K, ALPHA, AT_A, LDA, AT_B, LDB, BETA, AT_C, LDC}},
    [CLGEMM_SYMM] = {"symm", {LIKE_SYMM}},
    [CLGEMM_HEMM] = {"hemm", {LIKE_SYMM}},
    [CLGEMM_SYRK] = {"syrk", {LIKE_SYRK}},
    [CLGEMM_HERK] = {"herk", {LIKE_SYRK}},
    [CLGEMM_SYR2K] = {"syr2k", {LIKE_SYR2K}},
    [CLGEMM_HER2K] = {"her2k", {LIKE_SYR2K}},
    [CLGEMM_TRMM] = {"trmm", {LIKE_TRMM}},
    [CLGEMM_TRSM] = {"trsm", {LIKE_TRMM}},
};

static bool is_transpose(const struct call *call, clgemm_transpose transpose)
{
    if (is_rank_update(call) && is_complex(call) &&
        transpose == (is_hermitian(call) ? CLGEMM_TRANS : CLGEMM_CONJ_TRANS))
        return false;
    return transpose >= CLGEMM_NO_TRANS && transpose <= CLGEMM_CONJ_TRANS;
}

static bool is_too_short(const struct call *call, int which)
{
    const struct matrix matrix = matrix_of(call, which);
    return (int)matrix.ld < 1 || (int)matrix.ld < (int)matrix.rows;
}

static enum argument first_mistake(const struct call *call)
{
    const bool wrong[ARGUMENTS] = {
        [SIDE] = call->side != CLGEMM_LEFT && call->side != CLGEMM_RIGHT,
        [UPLO] = call->uplo != CLGEMM_UPPER && call->uplo != CLGEMM_LOWER,
        [TRANS_A] = !is_transpose(call, call->trans_a),
        [TRANS_B] = !is_transpose(call, call->trans_b),
        [DIAG] = call->diag != CLGEMM_NON_UNIT && call->diag != CLGEMM_UNIT,
        [M] = call->m < 0,
        [N] = call->n < 0,
        [K] = call->k < 0,
        [LDA] = is_too_short(call, A),
        [LDB] = is_too_short(call, B),
        [LDC] = is_too_short(call, C),
    };
    const unsigned char *argument = routines[call->routine].arguments;
    while (*argument && !wrong[*argument])
        argument++;
    return *argument;
}

/* From 1 on; 0 for END. */
static int position_of(const struct call *call, enum argument argument)
{
    const char *arguments = (const char *)routines[call->routine].arguments;
    return argument ? (int)(strchr(arguments, (int)argument) - arguments) + 1 : 0;
}

bool is_valid(const struct call *call)
{
    return !first_mistake(call);
}

/* A program's own handler comes first. */
static void *find_handler(const char *symbol)
{
    void *found = dlsym(RTLD_DEFAULT, symbol);
    return found ? found : find_elsewhere(symbol);
}

void complain(const struct call *call)
{
    const int position = position_of(call, first_mistake(call));
    void (*xerbla)(const char *, const int *, size_t) = find_handler("xerbla_");
    char name[sizeof "SSYR2K"];
    snprintf(name, sizeof name, "%c%-5s", call->letter, routines[call->routine].name);
    for (char *at = name; *at; at++)
        *at = (char)(islower((unsigned char)*at) ? *at - 'a' + 'A' : *at);
    if (xerbla) {
        xerbla(name, &position, sizeof name - 1);
        return;
    }
    fprintf(stderr, " ** On entry to %s parameter number %d had an illegal value\n", name,
            position);
    exit(EXIT_FAILURE);
}

/* `mistake` is that of the column-major call. The reference's handler turns it back if a global
 * variable says so; where there is none, that is up to us. */
static void call_cblas_xerbla(const struct call *call, enum argument mistake, bool is_row_major)
{
    void (*xerbla)(int, const char *, const char *, ...) = find_handler("cblas_xerbla");
    int *flag = find_handler("RowMajorStrg");
    char name[sizeof "cblas_ssyr2k"];
    snprintf(name, sizeof name, "cblas_%c%s", call->letter, routines[call->routine].name);
    bool turns_back = is_row_major && !(flag && xerbla) && !is_rank_update(call);
    if (turns_back && (mistake == M || mistake == N))
        mistake = M + N - mistake;
    if (turns_back && call->routine == GEMM && (mistake == LDA || mistake == LDB))
        mistake = LDA + LDB - mistake;
    const int position = position_of(call, mistake);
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

void complain_as_cblas(clgemm_layout layout, const struct call *given, const struct call *call)
{
    enum argument mistake = first_mistake(call);
    if (layout != CLGEMM_ROW_MAJOR && layout != CLGEMM_COL_MAJOR)
        mistake = END;
    else if (mistake <= DIAG)
        mistake = first_mistake(given);
    call_cblas_xerbla(call, mistake, layout == CLGEMM_ROW_MAJOR);
}
