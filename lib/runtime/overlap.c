/* An operand's bytes are its start plus a multiple of each of its strides. Count one operand up
 * from its first byte and the other down from its last, and they meet if multiples of all their
 * strides add up to the distance between those two: a bounded Diophantine equation. */
#include "runtime/overlap.h"

/* Bytes in an element, elements in a line, lines and the batch, for two operands. */
enum { MOST_TERMS = 2 * (3 + CLGEMM_MAX_BATCH_RANK) };

/* The equation is NP-hard in general. Views of one array take a few steps, or one for each line. */
enum { MOST_STEPS = 1 << 22 };

struct equation {
    int count;
    struct term {
        int64_t stride, most;      /* it adds the stride from 0 to `most` times */
    } terms[MOST_TERMS];           /* by rising stride */
    int64_t reach[MOST_TERMS + 1]; /* the largest sum of the terms before each */
    int steps_left;
};

static void add_axis(struct equation *equation, int64_t size, int64_t stride)
{
    if (size <= 1 || !stride)
        return;
    int place = equation->count++;
    for (; place && equation->terms[place - 1].stride > stride; place--)
        equation->terms[place] = equation->terms[place - 1];
    equation->terms[place] = (struct term){stride, size - 1};
}

static void add_operand(struct equation *equation, const struct problem *problem,
                        clgemm_buffer role, const struct location *location)
{
    bool like_c = clg_buffer_spread(&problem->formula, role) == CLGEMM_PER_ELEMENT;
    if (role > CLGEMM_BUFFER_C && role != CLGEMM_BUFFER_OUT && !like_c) {
        add_axis(equation, (int64_t)location->bytes, 1);
        return;
    }
    clgemm_type type = clg_buffer_type(&problem->formula, role);
    struct stored_matrix matrix = clg_stored_matrix(problem, like_c ? CLGEMM_BUFFER_C : role);
    if (is_packed(type)) { /* whose lines start at whole bytes, and have no gaps */
        add_axis(equation, bytes_of(type, matrix.length), 1);
    } else {
        add_axis(equation, type_bytes(type), 1);
        add_axis(equation, matrix.length, bytes_of(type, matrix.inc));
    }
    add_axis(equation, matrix.lines, bytes_of(type, matrix.ld));
    for (int axis = 0; axis < CLGEMM_MAX_BATCH_RANK; axis++)
        add_axis(equation, matrix.batch[axis], bytes_of(type, matrix.stride[axis]));
}

/* A term whose steps a smaller one can fill only lengthens that one. This leaves two terms for two
 * blocks of a matrix. */
static void merge_terms(struct equation *equation)
{
    int kept = 0;
    for (int i = 0; i < equation->count; i++) {
        struct term term = equation->terms[i], *into = equation->terms;
        while (into < equation->terms + kept &&
               (term.stride % into->stride || term.stride / into->stride > into->most + 1))
            into++;
        if (into < equation->terms + kept)
            into->most += term.most * (term.stride / into->stride);
        else
            equation->terms[kept++] = term;
    }
    equation->count = kept;
    for (int i = 0; i < kept; i++)
        equation->reach[i + 1] =
            equation->reach[i] + equation->terms[i].stride * equation->terms[i].most;
}

/* The larger terms add multiples of their common divisor, so the smaller must make up the rest. */
static bool remainders_fit(const struct equation *equation, int count, int64_t sum)
{
    int64_t divisor = 0;
    for (int i = count - 1; i >= 0; i--) {
        divisor = gcd(divisor, equation->terms[i].stride);
        if (divisor > 1 && sum % divisor > equation->reach[i])
            return false;
    }
    return true;
}

/* Whether the first `count` terms can add up to `sum`. True as well once the steps have run out. */
static bool has_solution(struct equation *equation, int count, int64_t sum)
{
    if (!count)
        return sum == 0;
    if (--equation->steps_left < 0)
        return true;
    if (!remainders_fit(equation, count, sum))
        return false;
    struct term term = equation->terms[count - 1];
    int64_t least = ceil_div(max64(sum - equation->reach[count - 1], 0), term.stride);
    for (int64_t times = min64(term.most, sum / term.stride); times >= least; times--)
        if (has_solution(equation, count - 1, sum - times * term.stride))
            return true;
    return false;
}

/* For two operands whose ranges overlap. */
static clgemm_status check_pair(const struct problem *problem, const struct location *locations,
                                clgemm_buffer written, clgemm_buffer other)
{
    const struct location *first = &locations[written], *second = &locations[other];
    const char *name = other == CLGEMM_BUFFER_OUT ? "out" : clg_buffer_name(problem, other);
    if (written == CLGEMM_BUFFER_OUT && other == clg_overwritten_input(problem) &&
        first->start == second->start) {
        if (clg_c_is_like_output(problem))
            return CLGEMM_SUCCESS;
        return clg_fail(CLGEMM_INVALID,
                        "the output overlaps c: C has a type or strides of its own, so the output "
                        "cannot serve as C; give it a buffer");
    }
    struct equation equation = {.steps_left = MOST_STEPS};
    add_operand(&equation, problem, written, first);
    add_operand(&equation, problem, other, second);
    merge_terms(&equation);
    int64_t distance = (int64_t)(second->start + second->bytes - 1 - first->start);
    if (!has_solution(&equation, equation.count, distance))
        return CLGEMM_SUCCESS;
    if (written == CLGEMM_BUFFER_WORKSPACE)
        return clg_fail(
            CLGEMM_INVALID,
            "the workspace is also %s, in whole or in part; give it a buffer of its own", name);
    if (equation.steps_left < 0)
        return clg_fail(CLGEMM_INVALID,
                        "the strides of the output and %s are too tangled to show that they share "
                        "no element; write it somewhere else",
                        name);
    return clg_fail(CLGEMM_INVALID, "the output overlaps %s; write it somewhere else", name);
}

clgemm_status clg_check_apart(const struct problem *problem,
                              const struct location locations[CLG_BUFFERS])
{
    for (clgemm_buffer written = CLGEMM_BUFFER_OUT; written <= CLGEMM_BUFFER_WORKSPACE; written++)
        for (clgemm_buffer other = 0;
             locations[written].bytes && other < (clgemm_buffer)CLG_BUFFERS; other++)
            if (other != written && other != CLGEMM_BUFFER_WORKSPACE &&
                ranges_overlap(&locations[written], &locations[other]))
                CLG_TRY(check_pair(problem, locations, written, other));
    return CLGEMM_SUCCESS;
}
