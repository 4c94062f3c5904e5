#include "least_squares.h"

#include <math.h>
#include <stdlib.h>

enum { ATTEMPTS = 8 };
#define DIFFERENCE 0.04 /* wide, since the functions have steps */

struct state {
    const struct least_squares *problem;
    double *residuals, *jacobian; /* a row of residuals for each unknown */
    double *normal, *gradient, *factor, *trial;
};

static double dot(const double *a, const double *b, size_t count)
{
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += a[i] * b[i];
    return sum;
}

static double loss_at(const struct state *state, const double *x)
{
    const struct least_squares *problem = state->problem;
    problem->find_residuals(state->residuals, x, -1, problem->context);
    return dot(state->residuals, state->residuals, problem->count) +
           problem->ridge * dot(x, x, (size_t)problem->unknowns);
}

/* After loss_at(x). */
static void linearise(const struct state *state, double *x, double difference)
{
    const struct least_squares *problem = state->problem;
    const size_t count = problem->count, n = (size_t)problem->unknowns;
    for (size_t i = 0; i < n; i++) {
        double *row = state->jacobian + i * count, own = x[i];
        x[i] += difference;
        problem->find_residuals(row, x, (int)i, problem->context);
        x[i] = own;
        for (size_t at = 0; at < count; at++)
            row[at] = (row[at] - state->residuals[at]) / difference;
        for (size_t j = 0; j <= i; j++)
            state->normal[i * n + j] = dot(row, state->jacobian + j * count, count);
        state->gradient[i] = dot(row, state->residuals, count) + problem->ridge * own;
    }
}

/* Sets the trial to where the damped normal equations lead, by Cholesky's method. */
static void propose(const struct state *state, const double *x, double damping)
{
    const size_t n = (size_t)state->problem->unknowns;
    double *lower = state->factor, *step = state->trial;
    for (size_t i = 0; i < n; i++) {
        for (size_t j = 0; j <= i; j++) {
            double rest = state->normal[i * n + j] - dot(lower + i * n, lower + j * n, j);
            lower[i * n + j] =
                i == j ? sqrt(rest + state->problem->ridge + damping) : rest / lower[j * n + j];
        }
        step[i] = (state->gradient[i] - dot(lower + i * n, step, i)) / lower[i * n + i];
    }
    for (size_t i = n; i-- > 0;) {
        for (size_t j = i + 1; j < n; j++)
            step[i] -= lower[j * n + i] * step[j];
        step[i] /= lower[i * n + i];
    }
    for (size_t i = 0; i < n; i++)
        state->trial[i] = x[i] - step[i];
}

static void descend(const struct state *state, double *x, int steps)
{
    double damping = 1;
    for (int step = 0; step < steps; step++) {
        const double loss = loss_at(state, x);
        linearise(state, x, step % 2 ? -DIFFERENCE : DIFFERENCE);
        for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
            propose(state, x, damping);
            if (loss_at(state, state->trial) < loss) {
                memcpy(x, state->trial, (size_t)state->problem->unknowns * sizeof *x);
                damping /= 4;
                break;
            }
            damping = attempt + 1 < ATTEMPTS ? damping * 4 : 1;
        }
    }
}

clgemm_status least_squares_solve(double *x, const struct least_squares *problem, int steps)
{
    const size_t count = problem->count, n = (size_t)problem->unknowns;
    double *memory = calloc((n + 1) * (count + 2 * n), sizeof *memory);
    if (!memory)
        return clg_out_of_memory();
    double *small = memory + (n + 1) * count;
    descend(&(struct state){problem, memory, memory + count, small, small + n * n,
                            small + n * (n + 1), small + n * (2 * n + 1)},
            x, steps);
    free(memory);
    return CLGEMM_SUCCESS;
}
