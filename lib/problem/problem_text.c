/* Reads and writes the one-line form of a problem. */
#include "base/text.h"
#include "problem/attention.h"
#include "problem/kinds.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static const char *word_for(const struct word *words, int value)
{
    while (words->text && words->value != value)
        words++;
    return words->text ? words->text : "?";
}

static clgemm_status read_word(int *value, const char *key, const struct word *words,
                               const char *text)
{
    char known[256] = "";
    for (const struct word *word = words; word->text; word++)
        if (strcmp(word->text, text) == 0) {
            *value = word->value;
            return CLGEMM_SUCCESS;
        }
    for (const struct word *word = words; word->text; word++)
        clg_append(known, sizeof known, " %s", word->text);
    return clg_fail(CLGEMM_INVALID, "%s=%s: use one of%s", key, text, known);
}

static clgemm_status read_type(clgemm_type *type, const char *key, const char *text)
{
    struct word words[CLG_LAST_TYPE + 1] = {{0}};
    for (int i = 1; i <= CLG_LAST_TYPE; i++)
        words[i - 1] = (struct word){clg_types[i].name, i};
    return read_word((int *)type, key, words, text);
}

clgemm_status clg_type_parse(clgemm_type *type, const char *name)
{
    struct line line;
    CLG_TRY(clg_line_split(&line, name));
    return read_type(type, "type", line.count ? name : line.word);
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
static clgemm_status read_axes(int64_t *numbers, int64_t *count, int most, const char *key,
                               const char *text)
{
    const char *next = text;
    for (*count = 1; clg_read_number(&next, numbers++); ++*count) {
        if (!*next)
            return CLGEMM_SUCCESS;
        if (*next++ != 'x')
            break;
        if (*count == most)
            return clg_fail(CLGEMM_INVALID, "%s=%s: at most %d axes", key, text, most);
    }
    return clg_fail(CLGEMM_INVALID, "%s=%s: expected whole numbers joined by x, such as 3x3", key,
                    text);
}

/* One number stands for every axis. `leader` is the key that gave the rank. */
static clgemm_status read_per_axis(int64_t *field, int64_t rank, const char *leader,
                                   const char *key, const char *text)
{
    int64_t numbers[CLGEMM_MAX_BATCH_RANK], count;
    CLG_TRY(read_axes(numbers, &count, CLGEMM_MAX_BATCH_RANK, key, text));
    if (count > 1 && count != rank)
        return clg_fail(CLGEMM_INVALID, "%s=%s has %" PRId64 " axes, and the %s has %" PRId64, key,
                        text, count, leader, rank);
    for (int axis = 0; axis < rank; axis++)
        field[axis] = numbers[count > 1 ? axis : 0];
    return CLGEMM_SUCCESS;
}

static const char *value_in(const struct line *line, const char *key)
{
    for (int i = 0; i < line->count; i++)
        if (strcmp(line->pairs[i].key, key) == 0)
            return line->pairs[i].value;
    return NULL;
}

static clgemm_status read_pair(struct problem *problem, int64_t rank, const char *name,
                               const char *value)
{
    const struct key *keys = clg_kind_of(problem)->keys;
    for (const struct key *key = keys; key->name; key++) {
        void *field = (char *)problem + key->offset;
        if (strcmp(key->name, name) != 0)
            continue;
        if (key->traits & PER_AXIS)
            return read_per_axis(field, rank, clg_kind_of(problem)->leader, name, value);
        if (key->traits & TYPE)
            return read_type(field, name, value);
        if (key->traits & QUOTED) {
            strncpy(field, value, CLGEMM_MAX_EXPRESSION); /* what is too long is refused later */
            return CLGEMM_SUCCESS;
        }
        return key->words ? read_word(field, name, key->words, value)
                          : read_number(field, name, value);
    }
    char known[512] = "";
    for (const struct key *key = keys; key->name; key++)
        clg_append(known, sizeof known, " %s", key->name);
    return clg_fail(CLGEMM_INVALID, "unknown key \"%s\"; %s takes%s", name,
                    clg_kind_of(problem)->name, known);
}

static clgemm_status find_kind(const struct problem_kind **out, const char *word)
{
    char known[128] = "";
    for (*out = clg_kinds; (*out)->name; ++*out)
        if ((*out)->check && strcmp((*out)->name, word) == 0)
            return CLGEMM_SUCCESS;
    for (const struct problem_kind *kind = clg_kinds + OPERATION_ATTENTION; kind->name; kind++)
        if (kind->check)
            clg_append(known, sizeof known, " %s", kind->name);
    return clg_fail(CLGEMM_INVALID,
                    "a problem starts with matmul or conv, not \"%s\", or with one of%s; for "
                    "example, matmul m=64 n=64 k=64",
                    word, known);
}

static clgemm_status read_rank(int64_t *rank, struct problem *problem, const struct line *line)
{
    const char *leader = clg_kind_of(problem)->leader;
    *rank = leader ? ATTENTION_AXES : 0;
    if (!leader || problem->operation == OPERATION_ATTENTION)
        return CLGEMM_SUCCESS;
    const char *text = value_in(line, leader);
    if (problem->operation == OPERATION_MATMUL)
        return read_axes(problem->matmul.batch, rank, CLGEMM_MAX_BATCH_RANK, leader,
                         text ? text : "1");
    if (!text)
        return clg_fail(CLGEMM_INVALID, "input is missing; add input=HEIGHTxWIDTH");
    CLG_TRY(read_axes(problem->conv.input, rank, CLGEMM_MAX_RANK, leader, text));
    problem->conv.rank = *rank;
    return CLGEMM_SUCCESS;
}

clgemm_status clg_problem_parse(struct problem *problem, const char *text, clgemm_type type)
{
    struct line line;
    struct problem given;
    CLG_TRY(clg_line_split(&line, text));
    const struct problem_kind *kind;
    CLG_TRY(find_kind(&kind, line.word));
    clg_problem_init(&given, kind, type);
    int64_t rank = 0;
    CLG_TRY(read_rank(&rank, &given, &line));
    for (int i = 0; i < line.count; i++)
        CLG_TRY(read_pair(&given, rank, line.pairs[i].key, line.pairs[i].value));
    for (const struct key *key = kind->keys; key->name; key++)
        if (key->traits & REQUIRED && !value_in(&line, key->name))
            return clg_fail(CLGEMM_INVALID, "%s is missing; add %s=SIZE", key->name, key->name);
    return kind->check(problem, &given);
}

/* What each key would be if it were left out of this problem's text. */
static void imply_values(struct problem *implied, const struct problem *problem)
{
    const struct formula *formula = &problem->formula;
    const struct problem_kind *kind = clg_kind_of(problem);
    clg_problem_init(implied, kind, CLGEMM_F32);
    implied->formula.b_type = clg_default_type(formula, CLGEMM_BUFFER_B);
    implied->formula.out_type = clg_default_type(formula, CLGEMM_BUFFER_OUT);
    implied->formula.c_type = clg_default_type(formula, CLGEMM_BUFFER_C);
    implied->formula.bias_type = clg_default_type(formula, CLGEMM_BUFFER_BIAS);
    implied->formula.scale_type = clg_default_type(formula, CLGEMM_BUFFER_SCALE_A);
    for (int i = 0; i < CLGEMM_MAX_EXTRAS; i++)
        implied->formula.extra_type[i] = clg_default_type(formula, CLGEMM_BUFFER_EXTRA_0);
    if (kind->imply)
        kind->imply(implied, problem);
}

static int rank_of(const struct problem *problem)
{
    if (problem->operation == OPERATION_CONV)
        return (int)problem->conv.rank;
    if (problem->operation == OPERATION_ATTENTION)
        return ATTENTION_AXES;
    int rank = CLGEMM_MAX_BATCH_RANK;
    while (rank > 1 && problem->matmul.batch[rank - 1] == 1)
        rank--;
    return rank;
}

static void print_value(char *text, const struct key *key, const void *field, int count)
{
    if (key->traits & QUOTED)
        clg_append(text, CLGEMM_MAX_TEXT, "\"%s\"", (const char *)field);
    else if (key->traits & TYPE)
        clg_append(text, CLGEMM_MAX_TEXT, "%s", clg_type_name(*(const clgemm_type *)field));
    else if (key->words)
        clg_append(text, CLGEMM_MAX_TEXT, "%s", word_for(key->words, *(const int *)field));
    else
        for (int i = 0; i < count; i++)
            clg_append(text, CLGEMM_MAX_TEXT, "%s%" PRId64, i ? "x" : "",
                       ((const int64_t *)field)[i]);
}

static int values_of(const struct key *key, const struct problem *problem)
{
    return key->traits & PER_AXIS ? rank_of(problem) : 1;
}

static bool is_printed(const struct key *key, const struct problem *problem,
                       const struct problem *implied)
{
    size_t bytes = key->traits & QUOTED ? 1
                   : key->words || key->traits & TYPE
                       ? sizeof(int)
                       : (size_t)values_of(key, problem) * sizeof(int64_t);
    return key->traits & (REQUIRED | ALWAYS_PRINTED) ||
           memcmp((const char *)problem + key->offset, (const char *)implied + key->offset,
                  bytes) != 0;
}

void clg_problem_print(const struct problem *problem, char text[CLGEMM_MAX_TEXT])
{
    struct problem implied;
    imply_values(&implied, problem);
    snprintf(text, CLGEMM_MAX_TEXT, "%s", clg_kind_of(problem)->name);
    for (const struct key *key = clg_kind_of(problem)->keys; key->name; key++) {
        if (!is_printed(key, problem, &implied))
            continue;
        clg_append(text, CLGEMM_MAX_TEXT, " %s=", key->name);
        print_value(text, key, (const char *)problem + key->offset, values_of(key, problem));
    }
}

/* The descriptor of an earlier release would silently hold another problem. */
static clgemm_status check_fields_fit(const struct problem *problem, size_t struct_size)
{
    const struct problem_kind *kind = clg_kind_of(problem);
    struct problem implied;
    imply_values(&implied, problem);
    for (const struct key *key = kind->keys; key->name; key++)
        if (key->offset >= kind->descriptor_at + struct_size && is_printed(key, problem, &implied))
            return clg_fail(CLGEMM_UNSUPPORTED,
                            "the text sets %s, which this program's %s lacks; compile it with a "
                            "newer clgemm.h, or use clgemm_plan_text",
                            key->name, kind->descriptor->name);
    return CLGEMM_SUCCESS;
}

/* Whether the key bears on what prepared weights hold, or how they lie. */
static bool describes_weights(const struct key *key, const struct problem *problem)
{
    bool is_backward = problem->operation == OPERATION_CONV && problem->conv.pass;
    if (key->offset == offsetof(struct problem, formula.scale_type))
        return problem->formula.scale_b;
    if (key->offset == offsetof(struct problem, formula.math))
        return clg_suits_winograd(problem);
    return key->traits & OF_WEIGHTS || (is_backward && key->traits & OF_FLIPPED_WEIGHTS);
}

void clg_weights_print(const struct problem *problem, char text[CLG_MAX_WEIGHTS_TEXT])
{
    char whole[CLGEMM_MAX_TEXT];
    struct problem implied;
    imply_values(&implied, problem);
    implied.formula.b_type = implied.formula.scale_type = CLGEMM_DEFAULT_TYPE; /* they follow A's */
    snprintf(whole, sizeof whole, "%s", clg_kind_of(problem)->name);
    for (const struct key *key = clg_kind_of(problem)->keys; key->name; key++)
        if (describes_weights(key, problem) && is_printed(key, problem, &implied)) {
            clg_append(whole, sizeof whole, " %s=", key->name);
            print_value(whole, key, (const char *)problem + key->offset, values_of(key, problem));
        }
    int64_t matrices = 1;
    for (int axis = 0; problem->operation == OPERATION_MATMUL && axis < CLGEMM_MAX_BATCH_RANK;
         axis++)
        matrices *= problem->matmul.stride_b[axis] ? problem->matmul.batch[axis] : 1;
    *text = '\0';
    clg_append(text, CLG_MAX_WEIGHTS_TEXT, "%s", whole);
    if (matrices != 1)
        clg_append(text, CLG_MAX_WEIGHTS_TEXT, " batch=%" PRId64, matrices);
}

static clgemm_status parse_descriptor(void *descriptor, enum operation operation, const char *text)
{
    const char *name = clg_kinds[operation].name;
    const struct sized_struct *kind = clg_kinds[operation].descriptor;
    CLG_TRY(clg_check_sized(descriptor, kind));
    if (!text)
        return clg_fail(CLGEMM_INVALID, "clgemm_%s_parse: text is NULL", name);
    struct problem problem;
    CLG_TRY(clg_problem_parse(&problem, text, CLGEMM_F32));
    if (problem.operation != operation)
        return clg_fail(CLGEMM_INVALID, "the text is a %s, not a %s", clg_kind_of(&problem)->name,
                        name);
    size_t struct_size = *(const size_t *)descriptor;
    CLG_TRY(check_fields_fit(&problem, struct_size));
    clg_write_sized(descriptor, struct_size, (char *)&problem + clg_kinds[operation].descriptor_at,
                    kind->size);
    return CLGEMM_SUCCESS;
}

clgemm_status clgemm_matmul_parse(clgemm_matmul *matmul, const char *text)
{
    return parse_descriptor(matmul, OPERATION_MATMUL, text);
}

clgemm_status clgemm_conv_parse(clgemm_conv *conv, const char *text)
{
    return parse_descriptor(conv, OPERATION_CONV, text);
}

clgemm_status clgemm_attention_parse(clgemm_attention *attention, const char *text)
{
    return parse_descriptor(attention, OPERATION_ATTENTION, text);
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

clgemm_status clgemm_attention_print(const clgemm_attention *attention, char *text, size_t capacity)
{
    struct problem problem;
    CLG_TRY(clg_problem_from_attention(&problem, attention));
    return print_within(&problem, text, capacity);
}
