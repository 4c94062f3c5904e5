/* The exported functions. A call that the device does not take reaches the next BLAS just as it
 * came, since that one has its own integers, its own extensions and its own way to complain. */
#include "call.h"

#include <string.h>

/* The value for a letter of either case, or 0. `letters` are those of `first` and up. */
static int value_of(char letter, const char *letters, int first)
{
    for (int i = 0; letters[i]; i++)
        if ((letter | ('a' - 'A')) == letters[i])
            return first + i;
    return 0;
}

static void complete_sizes(struct call *call)
{
    if (is_rank_update(call))
        call->m = call->n;
    else if (has_side(call))
        call->k = call->side == CLGEMM_LEFT ? call->m : call->n;
}

/* This and serve_cblas() return whether the call is dealt with. If not, it is to be passed on. */
static bool serve_fortran(struct host *host, struct call *call)
{
    complete_sizes(call);
    if (offload(host, call))
        return true;
    if (host->function)
        return false;
    if (is_valid(call))
        run_on_host(host, call);
    else
        complain(call);
    return true;
}

/* What is neither of the two stays as it is, and so stays invalid. */
static int exchanged(int value, int first, int second)
{
    return value == first ? second : value == second ? first : value;
}

/* A row-major call is the column-major call for the transposes. */
static void transpose_call(struct call *call, cl_double2 *room_for_alpha)
{
    const struct call given = *call;
    call->m = given.n;
    call->n = given.m;
    call->side = exchanged(given.side, CLGEMM_LEFT, CLGEMM_RIGHT);
    call->uplo = exchanged(given.uplo, CLGEMM_UPPER, CLGEMM_LOWER);
    if (call->routine == GEMM) {
        call->trans_a = given.trans_b, call->a = given.b, call->lda = given.ldb;
        call->trans_b = given.trans_a, call->b = given.a, call->ldb = given.lda;
    } else if (is_rank_update(call)) {
        bool is_real_conjugate = !is_complex(call) && given.trans_a == CLGEMM_CONJ_TRANS;
        call->trans_a =
            exchanged(given.trans_a, CLGEMM_NO_TRANS,
                      is_hermitian(call) || is_real_conjugate ? CLGEMM_CONJ_TRANS : CLGEMM_TRANS);
    }
    if (call->routine != CLGEMM_HER2K)
        return;
    const cl_double2 alpha = scalar_of(call, ALPHA);
    if (is_double(call))
        *room_for_alpha = (cl_double2){{alpha.s[0], -alpha.s[1]}};
    else
        memcpy(room_for_alpha, (float[]){(float)alpha.s[0], (float)-alpha.s[1]}, sizeof(cl_float2));
    call->alpha = room_for_alpha;
}

static bool serve_cblas(struct host *host, clgemm_layout layout, struct call *given)
{
    complete_sizes(given);
    struct call call = *given;
    cl_double2 alpha;
    if (layout == CLGEMM_ROW_MAJOR)
        transpose_call(&call, &alpha);
    bool has_layout = layout == CLGEMM_ROW_MAJOR || layout == CLGEMM_COL_MAJOR;
    if (has_layout && offload(host, &call))
        return true;
    if (host->is_cblas)
        return false;
    if (has_layout && is_valid(&call))
        run_on_host(host, &call);
    else
        complain_as_cblas(layout, given, &call);
    return true;
}

/* A signature lists its arguments as apply(KIND, field), in the order of `routines`. */
#define INPUT(apply, name) apply(INPUT, name), apply(INTEGER, ld##name)
#define OUTPUT(apply) apply(OUTPUT, c), apply(INTEGER, ldc)
#define LIKE_GEMM(apply, alpha_kind, beta_kind)                                                    \
    apply(TRANSPOSE, trans_a), apply(TRANSPOSE, trans_b), apply(INTEGER, m), apply(INTEGER, n),    \
        apply(INTEGER, k), apply(alpha_kind, alpha), INPUT(apply, a), INPUT(apply, b),             \
        apply(beta_kind, beta), OUTPUT(apply)
#define LIKE_SYMM(apply, alpha_kind, beta_kind)                                                    \
    apply(SIDE, side), apply(UPLO, uplo), apply(INTEGER, m), apply(INTEGER, n),                    \
        apply(alpha_kind, alpha), INPUT(apply, a), INPUT(apply, b), apply(beta_kind, beta),        \
        OUTPUT(apply)
#define LIKE_SYRK(apply, alpha_kind, beta_kind)                                                    \
    apply(UPLO, uplo), apply(TRANSPOSE, trans_a), apply(INTEGER, n), apply(INTEGER, k),            \
        apply(alpha_kind, alpha), INPUT(apply, a), apply(beta_kind, beta), OUTPUT(apply)
#define LIKE_SYR2K(apply, alpha_kind, beta_kind)                                                   \
    apply(UPLO, uplo), apply(TRANSPOSE, trans_a), apply(INTEGER, n), apply(INTEGER, k),            \
        apply(alpha_kind, alpha), INPUT(apply, a), INPUT(apply, b), apply(beta_kind, beta),        \
        OUTPUT(apply)
#define LIKE_TRMM(apply, alpha_kind, beta_kind)                                                    \
    apply(SIDE, side), apply(UPLO, uplo), apply(TRANSPOSE, trans_a), apply(DIAG, diag),            \
        apply(INTEGER, m), apply(INTEGER, n), apply(alpha_kind, alpha), INPUT(apply, a),           \
        OUTPUT(apply)

/* Each kind's type and its value for a struct call, in Fortran and then in CBLAS. Integers that go
 * by value have a whole register or stack slot each, so a long carries them on unchanged whether
 * they have 32 bits or 64. */
/* NOLINTBEGIN(bugprone-macro-parentheses): they declare x */
#define OPTION(pick, x, letters, first)                                                            \
    pick(const char *x, value_of(*(x), letters, first), long x, (int)(x))
#define KIND_SIDE(pick, x) OPTION(pick, x, "lr", CLGEMM_LEFT)
#define KIND_UPLO(pick, x) OPTION(pick, x, "ul", CLGEMM_UPPER)
#define KIND_TRANSPOSE(pick, x) OPTION(pick, x, "ntc", CLGEMM_NO_TRANS)
#define KIND_DIAG(pick, x) OPTION(pick, x, "nu", CLGEMM_NON_UNIT)
#define KIND_INTEGER(pick, x) pick(const int *x, *(x), long x, (int)(x))
#define KIND_FLOAT(pick, x) pick(const void *x, x, float x, &(x))
#define KIND_DOUBLE(pick, x) pick(const void *x, x, double x, &(x))
#define KIND_COMPLEX KIND_INPUT
#define KIND_INPUT(pick, x) pick(const void *x, x, const void *x, x)
#define KIND_OUTPUT(pick, x) pick(void *x, x, void *x, x)
/* NOLINTEND(bugprone-macro-parentheses) */

#define FIRST(first, second, third, fourth) first
#define SECOND(first, second, third, fourth) second
#define THIRD(first, second, third, fourth) third
#define FOURTH(first, second, third, fourth) fourth
#define FORTRAN_PARAMETER(kind, x) KIND_##kind(FIRST, x)
#define FORTRAN_FIELD(kind, x) .x = KIND_##kind(SECOND, x)
#define CBLAS_PARAMETER(kind, x) KIND_##kind(THIRD, x)
#define CBLAS_FIELD(kind, x) .x = KIND_##kind(FOURTH, x)
#define NAME(kind, x) x

/* It defines a function with its prototype. */
#define EXPORT(name, ...)                                                                          \
    void name(__VA_ARGS__);                                                                        \
    void name(__VA_ARGS__)

/* Fortran takes the length of each option after the arguments. Spare ones do no harm. */
#define ROUTINE(letter, name, which, signature, ...)                                               \
    EXPORT(letter##name##_, signature(FORTRAN_PARAMETER, __VA_ARGS__))                             \
    {                                                                                              \
        struct host *host = host_of(*#letter, which, false, __builtin_return_address(0));          \
        void (*next)(signature(FORTRAN_PARAMETER, __VA_ARGS__), size_t, size_t, size_t, size_t) =  \
            host->function;                                                                        \
        if (!serve_fortran(                                                                        \
                host, &(struct call){*#letter, which, signature(FORTRAN_FIELD, __VA_ARGS__)}))     \
            next(signature(NAME, __VA_ARGS__), 1, 1, 1, 1);                                        \
    }                                                                                              \
    EXPORT(cblas_##letter##name, long layout, signature(CBLAS_PARAMETER, __VA_ARGS__))             \
    {                                                                                              \
        struct host *host = host_of(*#letter, which, true, __builtin_return_address(0));           \
        __typeof__(cblas_##letter##name) *next = host->function;                                   \
        if (!serve_cblas(host, (int)layout,                                                        \
                         &(struct call){*#letter, which, signature(CBLAS_FIELD, __VA_ARGS__)}))    \
            next(layout, signature(NAME, __VA_ARGS__));                                            \
    }

#define OF_EVERY_TYPE(letter, scalar)                                                              \
    ROUTINE(letter, gemm, GEMM, LIKE_GEMM, scalar, scalar)                                         \
    ROUTINE(letter, symm, CLGEMM_SYMM, LIKE_SYMM, scalar, scalar)                                  \
    ROUTINE(letter, syrk, CLGEMM_SYRK, LIKE_SYRK, scalar, scalar)                                  \
    ROUTINE(letter, syr2k, CLGEMM_SYR2K, LIKE_SYR2K, scalar, scalar)                               \
    ROUTINE(letter, trmm, CLGEMM_TRMM, LIKE_TRMM, scalar, scalar)                                  \
    ROUTINE(letter, trsm, CLGEMM_TRSM, LIKE_TRMM, scalar, scalar)

#define HERMITIAN(letter, real)                                                                    \
    ROUTINE(letter, hemm, CLGEMM_HEMM, LIKE_SYMM, COMPLEX, COMPLEX)                                \
    ROUTINE(letter, herk, CLGEMM_HERK, LIKE_SYRK, real, real)                                      \
    ROUTINE(letter, her2k, CLGEMM_HER2K, LIKE_SYR2K, COMPLEX, real)

OF_EVERY_TYPE(s, FLOAT)
OF_EVERY_TYPE(d, DOUBLE)
OF_EVERY_TYPE(c, COMPLEX)
OF_EVERY_TYPE(z, COMPLEX)
HERMITIAN(c, FLOAT)
HERMITIAN(z, DOUBLE)
