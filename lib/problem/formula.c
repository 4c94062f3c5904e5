/* Defaults and checks for what matmul and convolution share: types, fusion and expressions. */
#include "problem/problem.h"

#include <inttypes.h>
#include <string.h>

_Static_assert(offsetof(struct formula, expressions) == offsetof(clgemm_matmul, expression) &&
                   offsetof(struct formula, expressions) == offsetof(clgemm_conv, expression),
               "both descriptors start with the formula");

const char *const clg_expression_names[] = {"expression", "a_expression", "b_expression"};

clgemm_status clg_check_range(const char *name, int64_t value, int64_t least, int64_t most)
{
    if (value >= least && value <= most)
        return CLGEMM_SUCCESS;
    return clg_fail(CLGEMM_INVALID, "%s is %" PRId64 "; it must be from %" PRId64 " to %" PRId64,
                    name, value, least, most);
}

clgemm_type clg_default_type(const struct formula *formula, clgemm_buffer buffer)
{
    clgemm_type type = formula->type, out_type = formula->out_type;
    switch (buffer) {
    case CLGEMM_BUFFER_B:
        return type;
    case CLGEMM_BUFFER_OUT:
        return type_bytes(type) > 1 ? type : is_integer(type) ? CLGEMM_I32 : CLGEMM_BF16;
    case CLGEMM_BUFFER_C:
        return out_type;
    case CLGEMM_BUFFER_SCALE_A:
        return type == CLGEMM_F64 ? CLGEMM_F64 : CLGEMM_F32;
    default:
        return type_bytes(out_type) > 1 ? out_type : CLGEMM_F32;
    }
}

/* The type of a buffer that is not `used` must not make two texts of one problem. */
static clgemm_status resolve_type(struct formula *formula, clgemm_type *type, const char *name,
                                  clgemm_buffer buffer, bool used)
{
    CLG_TRY(clg_check_range(name, *type, CLGEMM_DEFAULT_TYPE, CLG_LAST_TYPE));
    if (*type == CLGEMM_DEFAULT_TYPE || !used)
        *type = clg_default_type(formula, buffer);
    if (is_packed(*type) && buffer != CLGEMM_BUFFER_B)
        return clg_fail(CLGEMM_UNSUPPORTED, "%s=%s is not supported; it is only for b_type", name,
                        clg_type_name(*type));
    return CLGEMM_SUCCESS;
}

static clgemm_status refuse(const char *first, clgemm_type type, const char *second)
{
    return clg_fail(CLGEMM_UNSUPPORTED, "%s=%s with %s is not supported", first,
                    clg_type_name(type), second);
}

static clgemm_status refuse_types(const char *first, clgemm_type type, const char *second,
                                  clgemm_type other)
{
    return clg_fail(CLGEMM_UNSUPPORTED, "%s=%s with %s=%s is not supported", first,
                    clg_type_name(type), second, clg_type_name(other));
}

/* Every value of the type is an f32 too. */
static bool fits_f32(clgemm_type type)
{
    return !is_complex(type) && result_type(type) == CLGEMM_F32;
}

static clgemm_status check_product_types(const struct formula *formula)
{
    clgemm_type type = formula->type, b_type = formula->b_type, out_type = formula->out_type;
    bool bytes = is_integer(type) && type_bytes(type) == 1;
    bool b_fits = bytes ? b_type == CLGEMM_I8 || b_type == CLGEMM_U8
                        : b_type == type || (fits_f32(type) && fits_f32(b_type));
    if (!b_fits)
        return refuse_types("type", type, "b_type", b_type);
    if (!(fits_f32(type) ? fits_f32(out_type) || (bytes && out_type == CLGEMM_I32)
                         : out_type == type))
        return refuse_types("type", type, "out_type", out_type);
    bool rounds = formula->math == CLGEMM_MATH_ROUNDED;
    if (rounds && (is_integer(type) || type_bytes(type) > 2))
        return clg_fail(
            CLGEMM_INVALID,
            "math=rounded applies to floats of 16 bits and fewer, not to %s; leave it out",
            clg_type_name(type));
    bool quantises = formula->math == CLGEMM_MATH_INT8;
    if (quantises && (is_integer(type) || !fits_f32(type)))
        return clg_fail(CLGEMM_INVALID,
                        "math=int8 applies to floats of 32 bits and fewer, not to %s; leave it out",
                        clg_type_name(type));
    if (formula->math != CLGEMM_MATH_PLAIN && !rounds && !quantises && type != CLGEMM_F32)
        return clg_fail(CLGEMM_INVALID, "math applies to f32 inputs, not to %s; leave it out",
                        clg_type_name(type));
    return CLGEMM_SUCCESS;
}

/* For what the epilogue reads. */
static clgemm_status check_readable(const struct formula *formula, const char *name,
                                    clgemm_type type)
{
    clgemm_type result = result_type(formula->out_type);
    bool fits =
        is_complex(type) || is_complex(formula->out_type)
            ? type == formula->out_type
            : type_bytes(type) <= type_bytes(result) && (is_integer(type) || !is_integer(result));
    return fits ? CLGEMM_SUCCESS : refuse_types("out_type", formula->out_type, name, type);
}

static clgemm_status resolve_types(struct formula *formula)
{
    static const char *const extra_names[] = {"t0_type", "t1_type", "t2_type"};
    CLG_TRY(clg_check_range("type", formula->type, CLGEMM_F32, CLG_LAST_TYPE));
    CLG_TRY(resolve_type(formula, &formula->type, "type", CLGEMM_BUFFER_A, true));
    CLG_TRY(resolve_type(formula, &formula->b_type, "b_type", CLGEMM_BUFFER_B, true));
    CLG_TRY(resolve_type(formula, &formula->out_type, "out_type", CLGEMM_BUFFER_OUT, true));
    CLG_TRY(check_product_types(formula));
    CLG_TRY(resolve_type(formula, &formula->c_type, "c_type", CLGEMM_BUFFER_C, true));
    CLG_TRY(check_readable(formula, "c_type", formula->c_type));
    CLG_TRY(
        resolve_type(formula, &formula->bias_type, "bias_type", CLGEMM_BUFFER_BIAS, formula->bias));
    CLG_TRY(check_readable(formula, "bias_type", formula->bias_type));
    for (int i = 0; i < CLGEMM_MAX_EXTRAS; i++) {
        CLG_TRY(resolve_type(formula, &formula->extra_type[i], extra_names[i],
                             CLGEMM_BUFFER_EXTRA_0, formula->extra[i]));
        CLG_TRY(check_readable(formula, extra_names[i], formula->extra_type[i]));
    }
    bool scaled = formula->scale_a || formula->scale_b;
    CLG_TRY(
        resolve_type(formula, &formula->scale_type, "scale_type", CLGEMM_BUFFER_SCALE_A, scaled));
    if (scaled && (is_integer(result_type(formula->out_type)) || is_complex(formula->out_type)))
        return refuse("out_type", formula->out_type, "scale_a or scale_b");
    return scaled ? check_readable(formula, "scale_type", formula->scale_type) : CLGEMM_SUCCESS;
}

static clgemm_status check_spreads(const struct formula *formula)
{
    enum {
        ANY = 1 << CLGEMM_NONE | 1 << CLGEMM_PER_TENSOR,
        FOR_A = ANY | 1 << CLGEMM_PER_ROW,
        FOR_B = ANY | 1 << CLGEMM_PER_COLUMN | 1 << CLGEMM_PER_BLOCK,
        FOR_BIAS = FOR_A | 1 << CLGEMM_PER_COLUMN,
        FOR_EXTRA = FOR_BIAS | 1 << CLGEMM_PER_ELEMENT,
    };
    static const char *const names[] = {"", " column", " row", " tensor", " element", " block"};
    for (clgemm_buffer buffer = 0; buffer < (clgemm_buffer)CLG_BUFFERS; buffer++) {
        bool of_a = buffer == CLGEMM_BUFFER_SCALE_A || buffer == CLGEMM_BUFFER_ZERO_A;
        unsigned allowed = buffer >= CLGEMM_BUFFER_EXTRA_0 ? FOR_EXTRA
                           : buffer == CLGEMM_BUFFER_BIAS  ? FOR_BIAS
                           : of_a                          ? FOR_A
                                                           : FOR_B;
        clgemm_spread spread = clg_buffer_spread(formula, buffer);
        const char *name = clg_buffer_names[buffer];
        CLG_TRY(clg_check_range(name, spread, CLGEMM_NONE, CLGEMM_PER_BLOCK));
        if (!(allowed >> spread & 1))
            return clg_fail(CLGEMM_UNSUPPORTED, "%s per%s is not supported", name, names[spread]);
    }
    return CLGEMM_SUCCESS;
}

static clgemm_status check_quantisation(const struct formula *formula)
{
    clgemm_type type = formula->type, b_type = formula->b_type;
    if (formula->zero_a && !(is_integer(type) && type_bytes(type) == 1))
        return refuse("type", type, "zero_a");
    if (formula->zero_b && !(is_integer(b_type) && type_bytes(b_type) == 1))
        return refuse("b_type", b_type, "zero_b");
    if (formula->scale_b == CLGEMM_PER_BLOCK && (is_integer(type) || has_own_scales(b_type)))
        return refuse(is_integer(type) ? "type" : "b_type", is_integer(type) ? type : b_type,
                      "scale_b=block");
    if (formula->zero_b == CLGEMM_PER_BLOCK && is_integer(type))
        return refuse("type", type, "zero_b=block");
    return CLGEMM_SUCCESS;
}

/* The text is compiled between parentheses, and must stay one expression there. */
static clgemm_status check_expression(char *text, const char *name)
{
    size_t length = strnlen(text, CLGEMM_MAX_EXPRESSION);
    if (length == CLGEMM_MAX_EXPRESSION)
        return clg_fail(CLGEMM_INVALID, "%s is longer than the limit of %d bytes", name,
                        CLGEMM_MAX_EXPRESSION - 1);
    int depth = 0;
    for (char *at = text; *at && depth >= 0; at++) {
        if (strchr("\t\r\n", *at))
            *at = ' ';
        bool comment = at[0] == '/' && (at[1] == '/' || at[1] == '*');
        /* "<%", "%>", "%:", "<:" and "??" spell braces, brackets and # in other ways. */
        bool disguise = (at[0] == '%' && (at[1] == '>' || at[1] == ':')) ||
                        (at[0] == '<' && (at[1] == '%' || at[1] == ':')) ||
                        (at[0] == '?' && at[1] == '?');
        if (*at < ' ' || *at > '~' || strchr(";{}[]#\"'\\@$`", *at) || comment || disguise)
            return clg_fail(
                CLGEMM_INVALID,
                "%s: column %td is not allowed; write one expression of names, numbers, "
                "operators and calls, without comments",
                name, at - text + 1);
        depth += (*at == '(') - (*at == ')');
    }
    if (depth)
        return clg_fail(CLGEMM_INVALID, "%s: its parentheses do not match: %s", name, text);
    if (!text[strspn(text, " ")])
        *text = '\0';
    return CLGEMM_SUCCESS;
}

static clgemm_status check_fusion(struct formula *formula)
{
    for (int i = 0; i < EXPRESSIONS; i++) {
        CLG_TRY(check_expression(formula->expressions[i], clg_expression_names[i]));
        if (*formula->expressions[i] &&
            (is_complex(formula->type) || (i != OF_RESULT && is_integer(formula->type))))
            return refuse("type", formula->type, clg_expression_names[i]);
    }
    for (int i = 0; i < CLGEMM_MAX_EXTRAS; i++)
        if (formula->extra[i] && !*formula->expressions[OF_RESULT])
            return clg_fail(CLGEMM_INVALID, "t%d is given, but no expression that could use it", i);
    clgemm_activation activation = formula->activation;
    if (activation && is_complex(formula->type))
        return refuse("type", formula->type, "an activation");
    if (activation && is_integer(result_type(formula->out_type)) && activation != CLGEMM_RELU &&
        activation != CLGEMM_CLAMP)
        return refuse("out_type", formula->out_type, "an activation other than relu or clamp");
    return CLGEMM_SUCCESS;
}

clgemm_status clg_check_formula(struct formula *formula)
{
    CLG_TRY(clg_check_range("math", formula->math, CLGEMM_MATH_PLAIN, CLGEMM_MATH_INT8));
    CLG_TRY(clg_check_range("activation", formula->activation, CLGEMM_IDENTITY, CLGEMM_TANH));
    CLG_TRY(clg_check_range("unaligned", formula->unaligned, 0, 1));
    CLG_TRY(check_spreads(formula));
    CLG_TRY(resolve_types(formula));
    CLG_TRY(check_quantisation(formula));
    return check_fusion(formula);
}

void clg_drop_expressions(struct problem *problem)
{
    struct formula *formula = &problem->formula;
    for (int i = 0; i < EXPRESSIONS; i++)
        *formula->expressions[i] = '\0';
    memset(formula->extra, 0, sizeof formula->extra);
    resolve_types(formula);
}

void clg_drop_epilogue(struct problem *problem)
{
    struct formula *formula = &problem->formula;
    if (problem->operation == OPERATION_ATTENTION) /* whose bias is the mask */
        return;
    formula->activation = CLGEMM_IDENTITY;
    formula->bias = formula->scale_a = CLGEMM_NONE;
    if (formula->scale_b != CLGEMM_PER_BLOCK)
        formula->scale_b = CLGEMM_NONE;
    formula->c_type = CLGEMM_DEFAULT_TYPE;
    if (problem->operation == OPERATION_CONV) {
        problem->conv.c_pitch = CLGEMM_AS_OUTPUT;
    } else if (problem->operation == OPERATION_MATMUL) {
        problem->matmul.ldc_in = CLGEMM_AS_OUTPUT;
        memcpy(problem->matmul.stride_c_in, problem->matmul.stride_c,
               sizeof problem->matmul.stride_c);
    }
    clg_drop_expressions(problem);
}
