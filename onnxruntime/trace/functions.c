#include "trace/functions.h"

#include "core/failure.h"

#include <math.h>

#define QUOTE(text) #text

const char *function_text(enum function function, enum type type)
{
#define TEXTS(name, for_reals, for_integers) {#for_reals, QUOTE(for_integers)},
    static const char *const texts[][2] = {EACH_FUNCTION(TEXTS)};
    return texts[function][!is_real(type)];
}

static double of_reals(enum function function, double a, double b, double c)
{
    typedef double T;
#define REAL_CASE(name, for_reals, for_integers)                                                   \
    if (function == (name))                                                                        \
        return for_reals;
    EACH_FUNCTION(REAL_CASE)
    return a;
}

static int64_t of_integers(enum function function, int64_t a, int64_t b, int64_t c)
{
    typedef int64_t T;
#define INTEGER_CASE(name, for_reals, for_integers)                                                \
    if (function == (name))                                                                        \
        return for_integers;
    EACH_FUNCTION(INTEGER_CASE)
    return a;
}

union number evaluate(enum function function, enum type type, const union number operands[3])
{
    if (divides_integers(function, type) && !operands[1].whole)
        fail("an integer is divided by zero");
    if (!is_real(type))
        return (union number){.whole = of_integers(function, operands[0].whole, operands[1].whole,
                                                   operands[2].whole)};
    double real = of_reals(function, operands[0].real, operands[1].real, operands[2].real);
    return gives_truth(function) ? (union number){.whole = real != 0}
                                 : (union number){.real = real};
}
