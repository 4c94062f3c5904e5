/* The exported functions, each under its name in C and its name in C++. The latter are mangled by
 * the Itanium ABI for a size_t of 64 bits, which spares the build a C++ compiler. */
#include "../libraries.h"
#include "preload.h"

#include <stdio.h>

enum { NOT_IMPLEMENTED = -1024 };

/* As std::complex is passed. */
typedef struct {
    float parts[2];
} complex_float;
typedef struct {
    double parts[2];
} complex_double;

/* NULL, with a word on standard error, if the process has no CLBlast. */
static void *find_next(void *_Atomic *found, const char *symbol)
{
    void *next = *found;
    if (!next)
        *found = next = find_elsewhere(symbol);
    if (!next)
        fprintf(stderr, "clgemm_clblast: this call of %s needs CLBlast, which is not loaded\n",
                symbol);
    return next;
}

/* A signature lists its arguments as apply(KIND, type, field), up to the queue and the event. */
#define OPTION(apply, name) apply(PLAIN, int, name)
#define SIZE(apply, name) apply(PLAIN, size_t, name)
#define BUFFER(apply, x) apply(PLAIN, cl_mem, x), SIZE(apply, x##_offset)
#define MATRIX(apply, x) BUFFER(apply, x), SIZE(apply, ld##x)
#define STRIDED(apply, x) MATRIX(apply, x), SIZE(apply, x##_stride)
#define BATCHED(apply, x)                                                                          \
    apply(PLAIN, cl_mem, x), apply(REST, const size_t *, x##_offsets), SIZE(apply, ld##x)
#define GEMM_SHAPE(apply)                                                                          \
    OPTION(apply, layout), OPTION(apply, trans_a), OPTION(apply, trans_b), SIZE(apply, m),         \
        SIZE(apply, n), SIZE(apply, k)
#define UPDATE_SHAPE(apply)                                                                        \
    OPTION(apply, layout), OPTION(apply, uplo), OPTION(apply, trans_a), SIZE(apply, n),            \
        SIZE(apply, k)
#define SIDE_AND_TRIANGLE(apply) OPTION(apply, layout), OPTION(apply, side), OPTION(apply, uplo)
#define PRODUCT(apply, matrix, first, second)                                                      \
    apply(SCALAR, first, alpha), matrix(apply, a), matrix(apply, b), apply(SCALAR, second, beta),  \
        matrix(apply, c)
#define QUEUE(apply) apply(PLAIN, cl_command_queue *, queue), apply(PLAIN, cl_event *, event)

#define GEMM(apply, scalar, real)                                                                  \
    GEMM_SHAPE(apply), PRODUCT(apply, MATRIX, scalar, scalar), QUEUE(apply)
#define GEMM_WITH_BUFFER(apply, scalar, real)                                                      \
    GEMM(apply, scalar, real), apply(PLAIN, cl_mem, temporary)
#define GEMM_STRIDED(apply, scalar, real)                                                          \
    GEMM_SHAPE(apply), PRODUCT(apply, STRIDED, scalar, scalar), SIZE(apply, batch), QUEUE(apply)
#define GEMM_BATCHED(apply, scalar, real)                                                          \
    GEMM_SHAPE(apply), apply(REST, const void *, alphas), BATCHED(apply, a), BATCHED(apply, b),    \
        apply(REST, const void *, betas), BATCHED(apply, c), apply(REST, size_t, batch),           \
        QUEUE(apply)
#define GEMV(apply, scalar, real)                                                                  \
    OPTION(apply, layout), OPTION(apply, trans_a), SIZE(apply, m), SIZE(apply, n),                 \
        PRODUCT(apply, MATRIX, scalar, scalar), QUEUE(apply)
#define SYMM(apply, scalar, real)                                                                  \
    SIDE_AND_TRIANGLE(apply), SIZE(apply, m), SIZE(apply, n),                                      \
        PRODUCT(apply, MATRIX, scalar, scalar), QUEUE(apply)
#define SYRK(apply, scalar, real)                                                                  \
    UPDATE_SHAPE(apply), apply(SCALAR, scalar, alpha), MATRIX(apply, a),                           \
        apply(SCALAR, scalar, beta), MATRIX(apply, c), QUEUE(apply)
#define HERK(apply, scalar, real) SYRK(apply, real, real)
#define SYR2K(apply, scalar, real) HER2K(apply, scalar, scalar)
#define HER2K(apply, scalar, real)                                                                 \
    UPDATE_SHAPE(apply), PRODUCT(apply, MATRIX, scalar, real), QUEUE(apply)
#define TRMM(apply, scalar, real)                                                                  \
    SIDE_AND_TRIANGLE(apply), OPTION(apply, trans_a), OPTION(apply, diag), SIZE(apply, m),         \
        SIZE(apply, n), apply(SCALAR, scalar, alpha), MATRIX(apply, a), MATRIX(apply, c),          \
        QUEUE(apply)
#define CONVGEMM(apply, scalar, real)                                                              \
    OPTION(apply, kernel_mode), SIZE(apply, channels), SIZE(apply, height), SIZE(apply, width),    \
        SIZE(apply, kernel_h), SIZE(apply, kernel_w), SIZE(apply, pad_h), SIZE(apply, pad_w),      \
        SIZE(apply, stride_h), SIZE(apply, stride_w), SIZE(apply, dilation_h),                     \
        SIZE(apply, dilation_w), SIZE(apply, kernels), SIZE(apply, batch), BUFFER(apply, a),       \
        BUFFER(apply, b), BUFFER(apply, c), QUEUE(apply)

#define TYPE_float CLGEMM_F32
#define TYPE_double CLGEMM_F64
#define TYPE_cl_float2 CLGEMM_C32
#define TYPE_cl_double2 CLGEMM_C64
#define TYPE_complex_float CLGEMM_C32
#define TYPE_complex_double CLGEMM_C64

#define PARAMETER(kind, type, x) type x
#define FIELD(kind, type, x) .x = FIELD_##kind(type, x)
#define FIELD_PLAIN(type, x) (x)
#define FIELD_REST(type, x) (x)
#define FIELD_SCALAR(type, x) scalar_at(TYPE_##type, &(x))
/* CLBlast gets the arguments as they came, but for the part of a batch that is done. */
#define ARGUMENT(kind, type, x) ARGUMENT_##kind(x)
#define ARGUMENT_PLAIN(x) (x)
#define ARGUMENT_SCALAR(x) (x)
#define ARGUMENT_REST(x) call.x

#define FUNCTION(function, symbol, name, server, which, signature, scalar, real)                   \
    int function(signature(PARAMETER, scalar, real)) __asm__(symbol);                              \
    int function(signature(PARAMETER, scalar, real))                                               \
    {                                                                                              \
        static void *_Atomic found;                                                                \
        struct call call = {name, TYPE_##scalar, which, signature(FIELD, scalar, real)};           \
        const int status = serve(server, &call);                                                   \
        if (status != PASSED_ON)                                                                   \
            return status;                                                                         \
        __typeof__(function) *next = find_next(&found, symbol);                                    \
        return next ? next(signature(ARGUMENT, scalar, real)) : NOT_IMPLEMENTED;                   \
    }

#define IN_C(letter, name, server, which, signature, scalar, real)                                 \
    FUNCTION(c_##letter##name, "CLBlast" #letter #name, "CLBlast" #letter #name, server, which,    \
             signature, scalar, real)
#define IN_CPP(letter, name, arguments, parameters, server, which, signature, scalar, real)        \
    FUNCTION(cpp_##letter##name,                                                                   \
             "_ZN7clblast" LENGTH_##name #name "I" arguments "EENS_10StatusCodeE" parameters,      \
             "clblast::" #name, server, which, signature, scalar, real)

/* clang-format off */
#define LENGTH_Gemm "4"
#define LENGTH_Gemv "4"
#define LENGTH_Symm "4"
#define LENGTH_Hemm "4"
#define LENGTH_Syrk "4"
#define LENGTH_Herk "4"
#define LENGTH_Syr2k "5"
#define LENGTH_Her2k "5"
#define LENGTH_Trmm "4"
#define LENGTH_Trsm "4"
#define LENGTH_Convgemm "8"
#define LENGTH_GemmBatched "11"
#define LENGTH_GemmStridedBatched "18"

/* The mangled parameters. S<n>_ repeats an earlier type, and a complex template argument comes with
 * two more of those, so `shifted(n, n + 2)` picks the number. */
#define AS_REAL(real, complex) "S" #real "_"
#define AS_COMPLEX(real, complex) "S" #complex "_"
#define LAYOUT "NS_6LayoutE"
#define TRANSPOSE "NS_9TransposeE"
#define SIDED LAYOUT "NS_4SideE" "NS_8TriangleE"
#define UPDATE LAYOUT "NS_8TriangleE" TRANSPOSE "mmT_" MEM "mm"
#define MEM "P7_cl_mem"
#define END "PP17_cl_command_queuePP9_cl_event"
#define MANGLED_GEMM(s) LAYOUT TRANSPOSE s(3, 5) "mmmT_" MEM "mm" s(6, 8) "mm" s(4, 6) s(6, 8) "mm" END s(6, 8)
#define MANGLED_STRIDED(s) LAYOUT TRANSPOSE s(3, 5) "mmmT_" MEM "mmm" s(6, 8) "mmm" s(4, 6) s(6, 8) "mmmm" END
#define MANGLED_BATCHED(s) LAYOUT TRANSPOSE s(3, 5) "mmmPKT_" MEM "PKmm" s(8, A) s(A, C) "m" s(6, 8) s(8, A) s(A, C) "mm" END
#define MANGLED_GEMV(s) LAYOUT TRANSPOSE "mmT_" MEM "mm" s(6, 8) "mm" s(4, 6) s(6, 8) "mm" END
#define MANGLED_SYMM(s) SIDED "mmT_" MEM "mm" s(7, 9) "mm" s(5, 7) s(7, 9) "mm" END
#define MANGLED_SYRK(s) UPDATE s(5, 7) s(7, 9) "mm" END
#define MANGLED_SYR2K(s) UPDATE s(7, 9) "mm" s(5, 7) s(7, 9) "mm" END
#define MANGLED_HER2K UPDATE "S9_mmT0_S9_mm" END
#define MANGLED_TRMM(s) SIDED TRANSPOSE "NS_8DiagonalE" "mmT_" MEM "mm" s(9, B) "mm" END
#define MANGLED_CONVGEMM "NS_10KernelModeE" "mmmmmmmmmmmmm" MEM "mS4_mS4_m" END

/* `scalar` is C's type, and `cpp` and `mangled` are C++'s. */
#define OF_EVERY_TYPE(letter, scalar, cpp, mangled, shifted)                                       \
    IN_C(letter, gemm, serve_gemm, 0, GEMM, scalar, void)                                          \
    IN_C(letter, gemmWithTempBuffer, serve_gemm, 0, GEMM_WITH_BUFFER, scalar, void)                \
    IN_C(letter, gemmStridedBatched, serve_strided, 0, GEMM_STRIDED, scalar, void)                 \
    IN_C(letter, gemmBatched, serve_batched, 0, GEMM_BATCHED, scalar, void)                        \
    IN_C(letter, gemv, serve_routine, CLGEMM_GEMV, GEMV, scalar, void)                             \
    IN_C(letter, symm, serve_routine, CLGEMM_SYMM, SYMM, scalar, void)                             \
    IN_C(letter, syrk, serve_routine, CLGEMM_SYRK, SYRK, scalar, void)                             \
    IN_C(letter, syr2k, serve_routine, CLGEMM_SYR2K, SYR2K, scalar, void)                          \
    IN_C(letter, trmm, serve_routine, CLGEMM_TRMM, TRMM, scalar, void)                             \
    IN_C(letter, trsm, serve_routine, CLGEMM_TRSM, TRMM, scalar, void)                             \
    IN_CPP(letter, Gemm, mangled, MANGLED_GEMM(shifted), serve_gemm, 0, GEMM_WITH_BUFFER, cpp, void) \
    IN_CPP(letter, GemmStridedBatched, mangled, MANGLED_STRIDED(shifted), serve_strided, 0,        \
           GEMM_STRIDED, cpp, void)                                                                \
    IN_CPP(letter, GemmBatched, mangled, MANGLED_BATCHED(shifted), serve_batched, 0, GEMM_BATCHED, \
           cpp, void)                                                                              \
    IN_CPP(letter, Gemv, mangled, MANGLED_GEMV(shifted), serve_routine, CLGEMM_GEMV, GEMV, cpp, void) \
    IN_CPP(letter, Symm, mangled, MANGLED_SYMM(shifted), serve_routine, CLGEMM_SYMM, SYMM, cpp, void) \
    IN_CPP(letter, Syrk, mangled, MANGLED_SYRK(shifted), serve_routine, CLGEMM_SYRK, SYRK, cpp, void) \
    IN_CPP(letter, Syr2k, mangled, MANGLED_SYR2K(shifted), serve_routine, CLGEMM_SYR2K, SYR2K,     \
           cpp, void)                                                                              \
    IN_CPP(letter, Trmm, mangled, MANGLED_TRMM(shifted), serve_routine, CLGEMM_TRMM, TRMM, cpp, void) \
    IN_CPP(letter, Trsm, mangled, MANGLED_TRMM(shifted), serve_routine, CLGEMM_TRSM, TRMM, cpp, void)

#define REAL(letter, scalar, mangled)                                                              \
    OF_EVERY_TYPE(letter, scalar, scalar, mangled, AS_REAL)                                        \
    IN_C(letter, convgemm, serve_convgemm, 0, CONVGEMM, scalar, void)                              \
    IN_CPP(letter, Convgemm, mangled, MANGLED_CONVGEMM, serve_convgemm, 0, CONVGEMM, scalar, void)

#define COMPLEX(letter, scalar, cpp, real, mangled)                                                \
    OF_EVERY_TYPE(letter, scalar, cpp, "St7complexI" mangled "E", AS_COMPLEX)                      \
    IN_C(letter, hemm, serve_routine, CLGEMM_HEMM, SYMM, scalar, real)                             \
    IN_C(letter, herk, serve_routine, CLGEMM_HERK, HERK, scalar, real)                             \
    IN_C(letter, her2k, serve_routine, CLGEMM_HER2K, HER2K, scalar, real)                          \
    IN_CPP(letter, Hemm, "St7complexI" mangled "E", MANGLED_SYMM(AS_COMPLEX), serve_routine,       \
           CLGEMM_HEMM, SYMM, cpp, real)                                                           \
    IN_CPP(letter, Herk, mangled, MANGLED_SYRK(AS_REAL), serve_routine, CLGEMM_HERK, HERK, cpp, real) \
    IN_CPP(letter, Her2k, "St7complexI" mangled "E" mangled, MANGLED_HER2K, serve_routine,         \
           CLGEMM_HER2K, HER2K, cpp, real)

REAL(S, float, "f")
REAL(D, double, "d")
COMPLEX(C, cl_float2, complex_float, float, "f")
COMPLEX(Z, cl_double2, complex_double, double, "d")
/* clang-format on */
