/* Calls of our own making to the host's BLAS. */
#include "call.h"

#include <string.h>
#include <sys/mman.h>

enum { PAGE_BYTES = 4096, MOST_DISTANCES = 1024 };

static _Thread_local bool is_within_host;

bool is_called_back(void)
{
    return is_within_host;
}

static void call_fortran(void *function, const struct call *call, long lda)
{
    /* On a little-endian machine, a long reads right as an integer of either width. */
#if __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__
#define INTEGER(value) (&(long){value})
#else
#define INTEGER(value) (&(int){(int)(value)})
#endif
#define LETTER(letters, value, first) (&(letters)[(value) >= (first) ? (value) - (first) : 0])
    typedef const void *any;
    const any values[ARGUMENTS] = {
        [SIDE] = LETTER("LR", call->side, CLGEMM_LEFT),
        [UPLO] = LETTER("UL", call->uplo, CLGEMM_UPPER),
        [TRANS_A] = LETTER("NTC", call->trans_a, CLGEMM_NO_TRANS),
        [TRANS_B] = LETTER("NTC", call->trans_b, CLGEMM_NO_TRANS),
        [DIAG] = LETTER("NU", call->diag, CLGEMM_NON_UNIT),
        [M] = INTEGER(call->m),
        [N] = INTEGER(call->n),
        [K] = INTEGER(call->k),
        [ALPHA] = call->alpha,
        [BETA] = call->beta,
        [AT_A] = call->a,
        [AT_B] = call->b,
        [AT_C] = call->c,
        [LDA] = INTEGER(lda),
        [LDB] = INTEGER(call->ldb),
        [LDC] = INTEGER(call->ldc),
        [END] = (any)1, /* the lengths of the options follow the arguments */
    };
    any at[MOST_ARGUMENTS];
    for (int i = 0; i < MOST_ARGUMENTS; i++)
        at[i] = values[routines[call->routine].arguments[i]];
    ((void (*)(any, any, any, any, any, any, any, any, any, any, any, any, any, size_t,
               size_t))function)(at[0], at[1], at[2], at[3], at[4], at[5], at[6], at[7], at[8],
                                 at[9], at[10], at[11], at[12], 1, 1);
}

/* For the routines that are cut into pieces. */
static void call_cblas(void *function, const struct call *call, long wide_lda)
{
#define MATRIX const void *, long
#define CALL(scalar, alpha, beta)                                                                  \
    if (call->routine == GEMM)                                                                     \
        ((void (*)(long, long, long, long, long, long, scalar, MATRIX, MATRIX, scalar,             \
                   MATRIX))function)(CLGEMM_COL_MAJOR, call->trans_a, call->trans_b, call->m,      \
                                     call->n, call->k, alpha, call->a, wide_lda, call->b,          \
                                     call->ldb, beta, call->c, call->ldc);                         \
    else if (is_triangular(call))                                                                  \
        ((void (*)(long, long, long, long, long, long, long, scalar, MATRIX, MATRIX))function)(    \
            CLGEMM_COL_MAJOR, call->side, call->uplo, call->trans_a, call->diag, call->m, call->n, \
            alpha, call->a, wide_lda, call->c, call->ldc);                                         \
    else                                                                                           \
        ((void (*)(long, long, long, long, long, scalar, MATRIX, MATRIX, scalar,                   \
                   MATRIX))function)(CLGEMM_COL_MAJOR, call->side, call->uplo, call->m, call->n,   \
                                     alpha, call->a, wide_lda, call->b, call->ldb, beta, call->c,  \
                                     call->ldc)
    if (is_complex(call)) {
        CALL(const void *, call->alpha, call->beta);
    } else if (is_double(call)) {
        CALL(double, *(const double *)call->alpha, *(const double *)call->beta);
    } else {
        CALL(float, *(const float *)call->alpha, *(const float *)call->beta);
    }
}

static void call_host(const struct host *host, const struct call *call, long lda)
{
    bool was_within_host = is_within_host;
    is_within_host = true;
    if (host->is_cblas)
        call_cblas(host->function, call, lda);
    else
        call_fortran(host->function, call, lda);
    is_within_host = was_within_host;
}

void run_on_host(const struct host *host, const struct call *call)
{
    if (host->function)
        call_host(host, call, call->lda);
    else
        compute_plainly(call);
}

/* NULL unless it can be had at `place`, if one is given. */
static char *map_page(char *place)
{
    char *page =
        mmap(place, PAGE_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (page == MAP_FAILED)
        return NULL;
    if (!place || page == place)
        return page;
    munmap(page, PAGE_BYTES);
    return NULL;
}

/* No symbol tells the width, so we multiply a row of two by a column of ones. With an lda of 1 plus
 * a multiple of 2^32, the row's second element is a 1 beside the first, or a 0 in a page far away.
 */
static bool reads_32_bits(const struct host *host)
{
    static const float single_ones[2][4] = {{1, 1}, {1, 0, 1, 0}};
    static const double double_ones[2][4] = {{1, 1}, {1, 0, 1, 0}}, zero[2];
    double product[2] = {0};
    struct call call = {host->letter,
                        GEMM,
                        .trans_a = CLGEMM_NO_TRANS,
                        .trans_b = CLGEMM_NO_TRANS,
                        .m = 1,
                        .n = 1,
                        .k = 2,
                        .beta = zero,
                        .c = (char *)product,
                        .ldb = 2,
                        .ldc = 1};
    call.alpha = call.b = is_double(&call) ? (const void *)double_ones[is_complex(&call)]
                                           : single_ones[is_complex(&call)];
    char *far = map_page(NULL), *near = NULL;
    int64_t distance = 0;
    for (int i = 0; far && !near && i < MOST_DISTANCES; i++) {
        distance += INT64_C(1) << 32;
        near = map_page(far - distance * (int64_t)element_bytes(&call));
    }
    if (near) {
        call.a = memcpy(near, call.b, 2 * element_bytes(&call));
        call_host(host, &call, (long)(distance + 1));
        munmap(near, PAGE_BYTES);
    }
    if (far)
        munmap(far, PAGE_BYTES);
    return part_of(&call, product, 0) == 2;
}

bool has_32_bit_integers(struct host *host)
{
    host = host->gemm;
    if (host->integers == UNASKED) {
        host->integers = sizeof(long) == sizeof(int) || (host->function && reads_32_bits(host))
                             ? NARROW
                             : NOT_NARROW;
        if (host->integers == NOT_NARROW)
            log_line("leaving %cgemm to the host, whose integers do not have 32 bits",
                     host->letter);
    }
    return host->integers == NARROW;
}
