/* The one-line form of a problem. One table of keys drives both reading and writing. */
#include "problem/problem.h"
#include "support/numbers.h"
#include "support/text.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

/* The first word for a value is the one printed. */
struct word {
    const char *text;
    int value;
};

static const struct word flags[] = {{"0", 0}, {"1", 1}, {"false", 0}, {"true", 1}, {0}};
static const struct word transposes[] = {{"0", CLGEMM_NO_TRANS},
                                         {"1", CLGEMM_TRANS},
                                         {"false", CLGEMM_NO_TRANS},
                                         {"true", CLGEMM_TRANS},
                                         {0}};
static const struct word layouts[] = {
    {"row", CLGEMM_ROW_MAJOR}, {"col", CLGEMM_COL_MAJOR}, {"column", CLGEMM_COL_MAJOR}, {0}};
static const struct word types[] = {
    {"f32", CLGEMM_F32}, {"f64", CLGEMM_F64}, {"f16", CLGEMM_F16}, {"bf16", CLGEMM_BF16}, {0}};
static const struct word maths[] = {
    {"plain", CLGEMM_MATH_PLAIN}, {"tf32", CLGEMM_MATH_TF32}, {"split", CLGEMM_MATH_SPLIT}, {0}};
static const struct word biases[] = {{"0", CLGEMM_NO_BIAS},
                                     {"1", CLGEMM_BIAS_PER_COLUMN},
                                     {"column", CLGEMM_BIAS_PER_COLUMN},
                                     {"row", CLGEMM_BIAS_PER_ROW},
                                     {0}};

enum key_traits { OPTIONAL = 0, REQUIRED = 1, ALWAYS_PRINTED = 2, PER_AXIS = 4 };

struct key {
    const char *name;
    size_t offset;
    unsigned traits;
    const struct word *words; /* for an enum; NULL for int64_t */
};

#define MATMUL(field) #field, offsetof(struct problem, matmul.field)
#define CONV(field) #field, offsetof(struct problem, conv.field)

static const struct key matmul_keys[] = {
    {MATMUL(m), REQUIRED, NULL},
    {MATMUL(n), REQUIRED, NULL},
    {MATMUL(k), REQUIRED, NULL},
    {MATMUL(batch), OPTIONAL, NULL},
    {MATMUL(layout), OPTIONAL, layouts},
    {MATMUL(trans_a), OPTIONAL, transposes},
    {MATMUL(trans_b), OPTIONAL, transposes},
    {MATMUL(lda), OPTIONAL, NULL},
    {MATMUL(ldb), OPTIONAL, NULL},
    {MATMUL(ldc), OPTIONAL, NULL},
    {MATMUL(stride_a), OPTIONAL, NULL},
    {MATMUL(stride_b), OPTIONAL, NULL},
    {MATMUL(stride_c), OPTIONAL, NULL},
    {MATMUL(type), OPTIONAL, types},
    {MATMUL(out_type), OPTIONAL, types},
    {MATMUL(math), OPTIONAL, maths},
    {MATMUL(bias), OPTIONAL, biases},
    {MATMUL(unaligned), OPTIONAL, flags},
    {0},
};

static const struct key conv_keys[] = {
    {CONV(batch), ALWAYS_PRINTED, NULL},
    {CONV(input), REQUIRED | PER_AXIS, NULL},
    {CONV(in_channels), REQUIRED, NULL},
    {CONV(out_channels), REQUIRED, NULL},
    {CONV(filter), REQUIRED | PER_AXIS, NULL},
    {CONV(stride), PER_AXIS, NULL},
    {CONV(padding), PER_AXIS, NULL},
    {CONV(padding_after), PER_AXIS, NULL},
    {CONV(dilation), PER_AXIS, NULL},
    {CONV(groups), OPTIONAL, NULL},
    {CONV(type), OPTIONAL, types},
    {CONV(out_type), OPTIONAL, types},
    {CONV(math), OPTIONAL, maths},
    {CONV(bias), OPTIONAL, flags},
    {CONV(unaligned), OPTIONAL, flags},
    {0},
};

static const struct {
    const char *name, *descriptor;
    const struct key *keys;
} operations[] = {
    [OPERATION_MATMUL] = {"matmul", "clgemm_matmul", matmul_keys},
    [OPERATION_CONV] = {"conv", "clgemm_conv", conv_keys},
};

static const char *word_for(const struct word *words, int value)
{
    while (words->text && words->value != value)
        words++;
    return words->text ? words->text : "?";
}

static clgemm_status read_word(int *value, const char *key, const struct word *words,
                               const char *text)
{
    char known[128] = "";
    for (const struct word *word = words; word->text; word++)
        if (strcmp(word->text, text) == 0) {
            *value = word->value;
            return CLGEMM_SUCCESS;
        }
    for (const struct word *word = words; word->text; word++)
        clg_append(known, sizeof known, " %s", word->text);
    return clg_fail(CLGEMM_INVALID, "%s=%s: use one of%s", key, text, known);
}

const char *clg_type_name(clgemm_type type)
{
    return word_for(types, (int)type);
}

clgemm_status clg_type_parse(clgemm_type *type, const char *name)
{
    struct line line;
    CLG_TRY(clg_line_split(&line, name));
    return read_word((int *)type, "type", types, line.count ? name : line.word);
}

static clgemm_status read_number(int64_t *number, const char *key, const char *text)
{
    const char *end = text;
    if (clg_read_number(&end, number) && !*end)
        return CLGEMM_SUCCESS;
    return clg_fail(CLGEMM_INVALID, "%s=%s: expected one whole number from 0 to 2^63 - 1", key,
                    text);
}

/* Reads "3x5". */
static clgemm_status read_axes(int64_t *numbers, int64_t *count, const char *key, const char *text)
{
    const char *next = text;
    for (*count = 1; clg_read_number(&next, numbers++); ++*count) {
        if (!*next)
            return CLGEMM_SUCCESS;
        if (*next++ != 'x')
            break;
        if (*count == CLGEMM_MAX_RANK)
            return clg_fail(CLGEMM_INVALID, "%s=%s: at most %d axes", key, text, CLGEMM_MAX_RANK);
    }
    return clg_fail(CLGEMM_INVALID, "%s=%s: expected whole numbers joined by x, such as 3x3", key,
                    text);
}

/* One number stands for every axis. */
static clgemm_status read_per_axis(int64_t *numbers, int64_t rank, const char *key,
                                   const char *text)
{
    int64_t count;
    CLG_TRY(read_axes(numbers, &count, key, text));
    if (count > 1 && count != rank)
        return clg_fail(CLGEMM_INVALID, "%s=%s has %" PRId64 " axes, and the input has %" PRId64,
                        key, text, count, rank);
    while (count < rank)
        numbers[count++] = numbers[0];
    return CLGEMM_SUCCESS;
}

static const char *value_in(const struct line *line, const char *key)
{
    for (int i = 0; i < line->count; i++)
        if (strcmp(line->pairs[i].key, key) == 0)
            return line->pairs[i].value;
    return NULL;
}

static clgemm_status read_pair(struct problem *problem, const char *name, const char *value)
{
    const struct key *keys = operations[problem->operation].keys;
    for (const struct key *key = keys; key->name; key++) {
        void *field = (char *)problem + key->offset;
        if (strcmp(key->name, name) != 0)
            continue;
        if (key->traits & PER_AXIS)
            return read_per_axis(field, problem->conv.rank, name, value);
        return key->words ? read_word(field, name, key->words, value)
                          : read_number(field, name, value);
    }
    char known[256] = "";
    for (const struct key *key = keys; key->name; key++)
        clg_append(known, sizeof known, " %s", key->name);
    return clg_fail(CLGEMM_INVALID, "unknown key \"%s\"; %s takes%s", name,
                    operations[problem->operation].name, known);
}

static void set_defaults(struct problem *problem, enum operation operation, clgemm_type type)
{
    *problem = (struct problem){.operation = operation};
    if (operation == OPERATION_MATMUL) {
        clgemm_matmul_init(&problem->matmul, sizeof problem->matmul);
        problem->matmul.type = type;
    } else {
        clgemm_conv_init(&problem->conv, sizeof problem->conv);
        problem->conv.type = type;
    }
}

static clgemm_status read_rank(clgemm_conv *conv, const char *input)
{
    if (!input)
        return clg_fail(CLGEMM_INVALID, "input is missing; add input=HEIGHTxWIDTH");
    return read_axes(conv->input, &conv->rank, "input", input);
}

clgemm_status clg_problem_parse(struct problem *problem, const char *text, clgemm_type type)
{
    struct line line;
    struct problem given;
    CLG_TRY(clg_line_split(&line, text));
    bool matmul = strcmp(line.word, operations[OPERATION_MATMUL].name) == 0;
    if (!matmul && strcmp(line.word, operations[OPERATION_CONV].name) != 0)
        return clg_fail(CLGEMM_INVALID,
                        "a problem starts with matmul or conv, not \"%s\"; for example, "
                        "matmul m=64 n=64 k=64",
                        line.word);
    set_defaults(&given, matmul ? OPERATION_MATMUL : OPERATION_CONV, type);
    if (!matmul)
        CLG_TRY(read_rank(&given.conv, value_in(&line, "input")));
    for (int i = 0; i < line.count; i++)
        CLG_TRY(read_pair(&given, line.pairs[i].key, line.pairs[i].value));
    for (const struct key *key = operations[given.operation].keys; key->name; key++)
        if (key->traits & REQUIRED && !value_in(&line, key->name))
            return clg_fail(CLGEMM_INVALID, "%s is missing; add %s=SIZE", key->name, key->name);
    return matmul ? clg_problem_from_matmul(problem, &given.matmul)
                  : clg_problem_from_conv(problem, &given.conv);
}

/* What each key would be if it were left out of this problem's text. */
static struct problem implied_values(const struct problem *problem)
{
    struct problem implied;
    set_defaults(&implied, problem->operation, CLGEMM_F32);
    if (problem->operation == OPERATION_CONV) {
        implied.conv.out_type = problem->conv.type;
        memcpy(implied.conv.padding_after, problem->conv.padding, sizeof implied.conv.padding);
        return implied;
    }
    clgemm_matmul *matmul = &implied.matmul;
    int64_t *lds[] = {&matmul->lda, &matmul->ldb, &matmul->ldc};
    int64_t *strides[] = {&matmul->stride_a, &matmul->stride_b, &matmul->stride_c};
    for (clgemm_buffer buffer = CLGEMM_BUFFER_A; buffer <= CLGEMM_BUFFER_C; buffer++) {
        struct stored_matrix matrix = clg_matmul_matrix(&problem->matmul, buffer);
        *lds[buffer] = matrix.length;
        *strides[buffer] = saturating_mul(matrix.lines, matrix.ld);
    }
    matmul->out_type = problem->matmul.type;
    return implied;
}

void clg_problem_print(const struct problem *problem, char text[CLGEMM_MAX_TEXT])
{
    struct problem implied = implied_values(problem);
    snprintf(text, CLGEMM_MAX_TEXT, "%s", operations[problem->operation].name);
    for (const struct key *key = operations[problem->operation].keys; key->name; key++) {
        const void *field = (const char *)problem + key->offset;
        int count = key->traits & PER_AXIS ? (int)problem->conv.rank : 1;
        size_t bytes = key->words ? sizeof(int) : (size_t)count * sizeof(int64_t);
        if (!(key->traits & (REQUIRED | ALWAYS_PRINTED)) &&
            memcmp(field, (const char *)&implied + key->offset, bytes) == 0)
            continue;
        clg_append(text, CLGEMM_MAX_TEXT, " %s=", key->name);
        if (key->words)
            clg_append(text, CLGEMM_MAX_TEXT, "%s", word_for(key->words, *(const int *)field));
        for (int i = 0; !key->words && i < count; i++)
            clg_append(text, CLGEMM_MAX_TEXT, "%s%" PRId64, i ? "x" : "",
                       ((const int64_t *)field)[i]);
    }
}

static clgemm_status parse_descriptor(void *descriptor, size_t size, enum operation operation,
                                      const char *text)
{
    const char *name = operations[operation].name;
    CLG_TRY(clg_check_sized(descriptor, size, operations[operation].descriptor));
    if (!text)
        return clg_fail(CLGEMM_INVALID, "clgemm_%s_parse: text is NULL", name);
    struct problem problem;
    CLG_TRY(clg_problem_parse(&problem, text, CLGEMM_F32));
    if (problem.operation != operation)
        return clg_fail(CLGEMM_INVALID, "the text is a %s, not a %s",
                        operations[problem.operation].name, name);
    clg_init_sized(descriptor, *(const size_t *)descriptor, &problem.matmul, size);
    return CLGEMM_SUCCESS;
}

clgemm_status clgemm_matmul_parse(clgemm_matmul *matmul, const char *text)
{
    return parse_descriptor(matmul, sizeof *matmul, OPERATION_MATMUL, text);
}

clgemm_status clgemm_conv_parse(clgemm_conv *conv, const char *text)
{
    return parse_descriptor(conv, sizeof *conv, OPERATION_CONV, text);
}

static clgemm_status print_within(const struct problem *problem, char *text, size_t capacity)
{
    CLG_REQUIRE(text);
    char whole[CLGEMM_MAX_TEXT];
    clg_problem_print(problem, whole);
    size_t needed = strlen(whole) + 1;
    if (capacity < needed)
        return clg_fail(CLGEMM_INVALID, "capacity is %zu; the text needs %zu bytes", capacity,
                        needed);
    memcpy(text, whole, needed);
    return CLGEMM_SUCCESS;
}

clgemm_status clgemm_matmul_print(const clgemm_matmul *matmul, char *text, size_t capacity)
{
    struct problem problem;
    CLG_TRY(clg_problem_from_matmul(&problem, matmul));
    return print_within(&problem, text, capacity);
}

clgemm_status clgemm_conv_print(const clgemm_conv *conv, char *text, size_t capacity)
{
    struct problem problem;
    CLG_TRY(clg_problem_from_conv(&problem, conv));
    return print_within(&problem, text, capacity);
}
