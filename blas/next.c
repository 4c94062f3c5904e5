/* Hands a call to the next BLAS of the process. */
#include "gemm.h"

#include <complex.h>
#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

struct library {
    int countdown;
    char path[PATH_MAX];
};

static int pick_library(struct dl_phdr_info *info, size_t size, void *argument)
{
    (void)size;
    struct library *library = argument;
    return library->countdown-- == 0 &&
           snprintf(library->path, sizeof library->path, "%s", info->dlpi_name) >= 0;
}

static bool is_ours(const void *address)
{
    static const char here;
    Dl_info theirs, ours;
    return dladdr(address, &theirs) && dladdr(&here, &ours) && theirs.dli_fbase == ours.dli_fbase;
}

/* RTLD_NEXT misses a BLAS that a plug-in such as NumPy has loaded for itself. */
void *find_elsewhere(const char *symbol)
{
    void *found = dlsym(RTLD_NEXT, symbol);
    for (int index = 1; !found; index++) {
        struct library library = {index, ""};
        if (!dl_iterate_phdr(pick_library, &library))
            break;
        void *handle = dlopen(library.path, RTLD_LAZY | RTLD_NOLOAD);
        found = handle ? dlsym(handle, symbol) : NULL;
        found = found && !is_ours(found) ? found : NULL;
        if (handle && !found) /* the one that has it must stay */
            dlclose(handle);
    }
    return found;
}

static void *next_gemm(char letter, bool by_cblas)
{
    static const char letters[] = "sdcz";
    static void *_Atomic known[2][sizeof letters];
    void *_Atomic *function = &known[by_cblas][strchr(letters, letter) - letters];
    if (!*function) {
        char symbol[16];
        snprintf(symbol, sizeof symbol, by_cblas ? "cblas_%cgemm" : "%cgemm_", letter);
        *function = find_elsewhere(symbol);
    }
    return *function;
}

bool has_next_blas(const struct gemm *call)
{
    return next_gemm(call->letter, call->came_by_cblas) || next_gemm(call->letter, false);
}

static void call_fortran(void *function, const struct gemm *call)
{
    typedef const void *in;
    void (*gemm)(in, in, in, in, in, in, in, in, in, in, in, void *, in, size_t, size_t) = function;
    gemm(&"NTC"[call->trans_a - CLGEMM_NO_TRANS], &"NTC"[call->trans_b - CLGEMM_NO_TRANS],
         &call -> m, &call -> n, &call -> k, call -> alpha, call -> a, &call -> lda, call -> b,
         &call -> ldb, call -> beta, call -> c, &call -> ldc, 1, 1);
}

static void call_cblas(void *function, const struct gemm *call)
{
#define CALL(scalar, alpha, beta)                                                                  \
    ((void (*)(int, int, int, int, int, int, scalar, const void *, int, const void *, int, scalar, \
               void *, int))function)(CLGEMM_COL_MAJOR, call->trans_a, call->trans_b, call->m,     \
                                      call->n, call->k, alpha, call->a, call->lda, call->b,        \
                                      call->ldb, beta, call->c, call->ldc)
    if (is_complex(call))
        CALL(const void *, call->alpha, call->beta);
    else if (is_double(call))
        CALL(double, *(const double *)call->alpha, *(const double *)call->beta);
    else
        CALL(float, *(const float *)call->alpha, *(const float *)call->beta);
}

static double complex element(const struct gemm *call, const void *matrix, int ld,
                              clgemm_transpose transpose, size_t row, size_t column)
{
    size_t index =
        transpose == CLGEMM_NO_TRANS ? column * (size_t)ld + row : row * (size_t)ld + column;
    const char *at = (const char *)matrix + index * element_bytes(call);
    double imaginary = part_of(call, at, 1);
    return __builtin_complex(part_of(call, at, 0),
                             transpose == CLGEMM_CONJ_TRANS ? -imaginary : imaginary);
}

/* BLAS cannot report a failure, so with neither a device nor another BLAS, the answer is slow. */
static void multiply_plainly(const struct gemm *call)
{
    double complex alpha = element(call, call->alpha, 1, CLGEMM_NO_TRANS, 0, 0);
    double complex beta = element(call, call->beta, 1, CLGEMM_NO_TRANS, 0, 0);
    for (size_t column = 0; column < (size_t)call->n; column++)
        for (size_t row = 0; row < (size_t)call->m; row++) {
            double complex sum = 0;
            for (size_t k = 0; alpha != 0 && k < (size_t)call->k; k++)
                sum += element(call, call->a, call->lda, call->trans_a, row, k) *
                       element(call, call->b, call->ldb, call->trans_b, k, column);
            sum = sum == 0 ? 0 : alpha * sum;
            if (beta != 0)
                sum += beta * element(call, call->c, call->ldc, CLGEMM_NO_TRANS, row, column);
            const double wide[] = {creal(sum), cimag(sum)};
            const float narrow[] = {(float)wide[0], (float)wide[1]};
            memcpy(call->c + (column * (size_t)call->ldc + row) * element_bytes(call),
                   is_double(call) ? (const void *)wide : narrow, element_bytes(call));
        }
}

/* A call leaves by the interface that it came by, since either may be built on the other. */
void run_on_host(const struct gemm *call)
{
    void *function = call->came_by_cblas ? next_gemm(call->letter, true) : NULL;
    if (function)
        call_cblas(function, call);
    else if ((function = next_gemm(call->letter, false)))
        call_fortran(function, call);
    else
        multiply_plainly(call);
}
