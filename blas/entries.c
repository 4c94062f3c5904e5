/* The exported functions, and their complaints as the reference BLAS makes them. */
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

/* A program's own handler comes first. */
static void *find_handler(const char *symbol)
{
    void *found = dlsym(RTLD_DEFAULT, symbol);
    return found ? found : find_elsewhere(symbol);
}

static void complain(char letter, int position)
{
    void (*xerbla)(const char *, const int *, size_t) = find_handler("xerbla_");
    const char name[] = {(char)(letter - 'a' + 'A'), 'G', 'E', 'M', 'M', ' ', '\0'};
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
static void complain_as_cblas(char letter, int position, bool is_row_major)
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

static void run(const struct gemm *call)
{
    if (!call->m || !call->n)
        return;
    struct device *device = device_borrow(call);
    if (!device) {
        run_on_host(call);
        return;
    }
    run_on_device(device, call);
    device_return();
}

static clgemm_transpose transpose_of(char letter)
{
    return letter == 'N' || letter == 'n'   ? CLGEMM_NO_TRANS
           : letter == 'T' || letter == 't' ? CLGEMM_TRANS
           : letter == 'C' || letter == 'c' ? CLGEMM_CONJ_TRANS
                                            : 0;
}

static void fortran_gemm(struct gemm call)
{
    int mistake = first_mistake(&call);
    if (mistake)
        complain(call.letter, mistake);
    else
        run(&call);
}

/* A row-major product is the column-major product of the transposes, in the other order. */
static void cblas_gemm(clgemm_layout layout, struct gemm given)
{
    struct gemm call = given;
    bool is_row_major = layout == CLGEMM_ROW_MAJOR;
    if (is_row_major) {
        call.trans_a = given.trans_b, call.m = given.n, call.a = given.b, call.lda = given.ldb;
        call.trans_b = given.trans_a, call.n = given.m, call.b = given.a, call.ldb = given.lda;
    }
    int mistake = first_mistake(&call);
    if (!is_row_major && layout != CLGEMM_COL_MAJOR)
        complain_as_cblas(call.letter, 0, false);
    else if (mistake)
        complain_as_cblas(call.letter, mistake <= TRANS_B ? first_mistake(&given) : mistake,
                          is_row_major);
    else
        run(&call);
}

/* Each defines a function with its prototype. */
#define EXPORT(function, ...)                                                                      \
    void function(__VA_ARGS__);                                                                    \
    void function(__VA_ARGS__)

#define FORTRAN(function)                                                                          \
    EXPORT(function, const char *trans_a, const char *trans_b, const int *m, const int *n,         \
           const int *k, const void *alpha, const void *a, const int *lda, const void *b,          \
           const int *ldb, const void *beta, void *c, const int *ldc)                              \
    {                                                                                              \
        fortran_gemm((struct gemm){#function[0], transpose_of(*trans_a), transpose_of(*trans_b),   \
                                   *m, *n, *k, alpha, beta, a, b, c, *lda, *ldb, *ldc, false});    \
    }

#define CBLAS(function, letter, scalar, alpha_at, beta_at)                                         \
    EXPORT(function, clgemm_layout layout, clgemm_transpose trans_a, clgemm_transpose trans_b,     \
           int m, int n, int k, scalar alpha, const void *a, int lda, const void *b, int ldb,      \
           scalar beta, void *c, int ldc)                                                          \
    {                                                                                              \
        cblas_gemm(layout, (struct gemm){letter, trans_a, trans_b, m, n, k, alpha_at, beta_at, a,  \
                                         b, c, lda, ldb, ldc, true});                              \
    }

FORTRAN(sgemm_)
FORTRAN(dgemm_)
FORTRAN(cgemm_)
FORTRAN(zgemm_)
CBLAS(cblas_sgemm, 's', float, &alpha, &beta)
CBLAS(cblas_dgemm, 'd', double, &alpha, &beta)
CBLAS(cblas_cgemm, 'c', const void *, alpha, beta)
CBLAS(cblas_zgemm, 'z', const void *, alpha, beta)
