/* The elementwise functions. Each is written once, in what C and OpenCL C have in common, and
 * serves both the host and the kernels. Its operands a, b and c are of one type T. */
#ifndef PROVIDER_FUNCTIONS_H
#define PROVIDER_FUNCTIONS_H

#include "core/types.h"

/* A divisor of 0 is reported elsewhere, and one of -1 could trap. */
#define SAFE_DIVISOR (b == 0 || b == -1 ? (T)1 : b)

/* The name, the form for reals, and the form for integers, or just `a` where there is none. */
/* clang-format off */
#define EACH_FUNCTION(F)                                                                           \
    F(EQUAL, a == b, a == b)                                                                       \
    F(LESS, a < b, a < b)                                                                          \
    F(LESS_OR_EQUAL, a <= b, a <= b)                                                               \
    F(IS_NAN, isnan(a), a)                                                                         \
    F(COPY, a, a)                                                                                  \
    F(AND, a, a & b)                                                                               \
    F(OR, a, a | b)                                                                                \
    F(XOR, a, a ^ b)                                                                               \
    F(CHOOSE, a != 0 ? b : c, a != 0 ? b : c)                                                      \
    F(ADD, a + b, a + b)                                                                           \
    F(SUBTRACT, a - b, a - b)                                                                      \
    F(MULTIPLY, a * b, a * b)                                                                      \
    F(NEGATE, -a, -a)                                                                              \
    F(ABSOLUTE, fabs(a), a < 0 ? -a : a)                                                           \
    F(SIGN, a > 0 ? (T)1 : a < 0 ? (T)-1 : a, a > 0 ? (T)1 : a < 0 ? (T)-1 : a)                    \
    F(MINIMUM, b < a || isnan(b) ? b : a, b < a ? b : a)                                           \
    F(MAXIMUM, b > a || isnan(b) ? b : a, b > a ? b : a)                                           \
    F(CLAMP, (a < b ? b : a) > c ? c : a < b ? b : a, (a < b ? b : a) > c ? c : a < b ? b : a)     \
    F(RELU, a < 0 ? (T)0 : a, a < 0 ? (T)0 : a)                                                    \
    F(LEAKY_RELU, a < 0 ? a * b : a, a < 0 ? a * b : a)                                            \
    F(HARD_SWISH, a * fmin(fmax(a * ((T)1 / 6) + (T)0.5F, (T)0), (T)1), a)                         \
    F(FLOOR, floor(a), a)                                                                          \
    F(CEILING, ceil(a), a)                                                                         \
    F(ROUND, rint(a), a)                                                                           \
    F(DIVIDE, a / b, (b == -1 ? -a : a) / SAFE_DIVISOR)                                            \
    F(REMAINDER, fmod(a, b), a % SAFE_DIVISOR)                                                     \
    F(SQUARE_ROOT, sqrt(a), a)                                                                     \
    F(POWER, pow(a, b), a)                                                                         \
    F(EXPONENTIAL, exp(a), a)                                                                      \
    F(LOGARITHM, log(a), a)                                                                        \
    F(SINE, sin(a), a)                                                                             \
    F(COSINE, cos(a), a)                                                                           \
    F(TANH, tanh(a), a)                                                                            \
    F(ERF, erf(a), a)                                                                              \
    F(SIGMOID, 1 / (1 + exp(-a)), a)                                                               \
    F(SILU, a / (1 + exp(-a)), a)                                                                  \
    F(SOFTPLUS, (a < 0 ? (T)0 : a) + log1p(exp(-fabs(a))), a)                                      \
    F(GELU, a * 0.5F * (1 + erf(a * 0.70710678F)), a)                                              \
    F(GELU_TANH, a / (1 + exp(a * (-1.5957691F - 0.071354816F * a * a))), a)
/* clang-format on */

#define FUNCTION_NAME(name, for_reals, for_integers) name,
enum function { EACH_FUNCTION(FUNCTION_NAME) };

static inline bool gives_truth(enum function function)
{
    return function <= IS_NAN;
}

/* Too slow to repeat for each element of a broadcast. */
static inline bool is_costly(enum function function)
{
    return function >= DIVIDE;
}

static inline bool divides_integers(enum function function, enum type type)
{
    return (function == DIVIDE || function == REMAINDER) && !is_real(type);
}

const char *function_text(enum function function, enum type type);

/* The operands are of that type. */
union number evaluate(enum function function, enum type type, const union number operands[3]);

#endif
