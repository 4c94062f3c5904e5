/* trsm by recursion: solve one part of the triangle, subtract its share from the other part's
 * right-hand sides with a child product, and solve that. Blocks on the diagonal are solved by
 * substitution and never inverted, so the backward error does not depend on their condition. */
#include "problem/blas.h"
#include "solvers/estimate.h"
#include "solvers/solver.h"
#include "substitution/arguments.h"

#include <math.h>

/* With `sides` above 1, a work-group shares so many right-hand sides. Else a work-item has
 * `vectors` vectors of them to itself. */
enum { BLOCK = FIRST_OWN_PARAMETER, ROWS, SIDES, VECTORS };

static const struct preset presets[] = {
    /* block, rows, sides, vectors */
    {{128, 8, 16, 1}, UNIVERSAL},  {{256, 8, 16, 1}, UNIVERSAL}, {{128, 8, 32, 1}, UNIVERSAL},
    {{128, 16, 32, 1}, UNIVERSAL}, {{256, 4, 1, 3}, UNIVERSAL},  {{256, 4, 1, 1}, UNIVERSAL},
    {{32, 4, 1, 1}, SPECIAL},
};

/* Rows of the triangle, and of X if it is on the left. */
struct stretch {
    int64_t first, count;
};

struct solving {
    struct schedule *schedule;
    const struct problem *problem;
    const int *values;
    bool is_forward; /* the first rows are solved first */
    /* In elements: along the unknowns of one right-hand side, from one to the next, and in A from
     * one equation or unknown to the next. */
    int64_t x_row_step, x_column_step, a_row_step, a_column_step;
    int64_t count; /* of right-hand sides */
};

static struct address address_in(const struct solving *solving, clgemm_buffer buffer, int64_t index)
{
    return (struct address){buffer, index * type_bytes(solving->problem->formula.type)};
}

static void set_alpha(void *arguments, const struct scalars *scalars, bool reads_inputs)
{
    struct substitution_arguments *own = arguments;
    own->alpha[0] = scalars->alpha[0];
    own->alpha[1] = scalars->alpha[1];
    own->reads_inputs = reads_inputs;
}

static int lanes_of(const struct device *device, clgemm_type type, const int *values)
{
    bool has_vectors = device->is_cpu && !device->is_llvmpipe && values[SIDES] == 1;
    return has_vectors ? (int)max64(device->vector_bytes, 16) / type_bytes(real_type(type)) : 1;
}

/* Fitted to an H100, where the rows' turns leave a compute unit waiting, so that work-groups which
 * fit beside each other cost little more than one. */
static double group_cycles(int64_t items, double groups, clgemm_type type, const int *values,
                           double order)
{
    double words = type_bytes(type) / 4.0;
    double registers = fmax(52 + words * values[ROWS], 8 * values[ROWS]);
    double resident = fmax(1, floor(65536 / (double)items / registers));
    double per_row = (120 + 110 * words) * (values[ROWS] == 8 && values[SIDES] >= 16 ? 1 : 1.25);
    return ceil(groups / resident) * (3000 + order * per_row) *
           (0.9 + 0.1 * fmin(groups, resident));
}

static double block_microseconds(const struct device *device, const struct launch *launch,
                                 clgemm_type type, const int *values, double order)
{
    double cost = is_complex(type) ? 4 : 1;
    double rounds = (double)ceil_div(launch->groups, device->compute_units);
    bool spills =
        (values[ROWS] + 1) * values[VECTORS] * (1 + is_complex(type)) >= vector_registers(device);
    double terms = order * (order + 16) / 2 * cost, cycles;
    if (values[SIDES] == 1 && device->is_cpu)
        cycles = rounds * terms * (0.5 * values[VECTORS] + 0.4) * (spills ? 2 : 1);
    else if (values[SIDES] == 1)
        cycles = terms * (40 + rounds);
    else if (device->is_cpu)
        cycles = rounds * terms * values[SIDES] * 4;
    else
        cycles = group_cycles(launch->group_size, rounds, type, values, order);
    return cycles / device->clock_mhz;
}

/* The first block that is solved takes its right-hand sides from B, and applies alpha. */
static const char *add_block(const struct solving *solving, struct stretch block, bool is_first)
{
    const struct device *device = solving->schedule->device;
    const clgemm_blas *blas = &solving->problem->blas;
    const clgemm_type type = solving->problem->formula.type, real = real_type(type);
    const int *values = solving->values, parts = is_complex(type) ? 2 : 1;
    const int64_t sign = solving->is_forward ? 1 : -1, lanes = lanes_of(device, type, values);
    const int64_t start = block.first + (solving->is_forward ? 0 : block.count - 1);
    const struct substitution_arguments arguments = {
        .a_row_step = sign * solving->a_row_step,
        .a_column_step = sign * solving->a_column_step,
        .x_row_step = sign * solving->x_row_step,
        .x_column_step = solving->x_column_step,
        .order = (cl_int)block.count,
        .count = (cl_int)solving->count,
        .is_unit = blas->diag == CLGEMM_UNIT,
        .conjugates = blas->trans == CLGEMM_CONJ_TRANS,
    };
    struct launch launch;
    clg_launch_init(&launch, solving->schedule);
    if (values[SIDES] > 1) {
        launch.group_size = (int64_t)values[SIDES] * values[BLOCK] / values[ROWS];
        launch.groups = ceil_div(solving->count, values[SIDES]);
        launch.local_bytes =
            bytes_of(type, INT64_C(2) * values[ROWS] * (values[BLOCK] + 4 + values[SIDES]));
    } else {
        clg_spread_items(&launch, device, ceil_div(solving->count, lanes * values[VECTORS]),
                         device->is_cpu ? 1 : 32);
    }
    if (launch.local_bytes > device->local_bytes)
        return "the device has too little local memory";
    clg_add_sources(&launch, "substitution/arguments.h", "substitution/numbers.cl",
                    "cpu/transpose.cl",
                    values[SIDES] > 1 ? "substitution/group.cl" : "substitution/item.cl");
    clg_define_word(&launch, "RESULT", clg_types[real].arithmetic);
    clg_define(&launch, "COMPLEX", parts - 1);
    clg_define(&launch, "VECTOR_LANES", lanes);
    clg_define(&launch, "BLOCK", values[BLOCK]);
    clg_define(&launch, "ROWS", values[ROWS]);
    clg_define(&launch, values[SIDES] > 1 ? "SIDES" : "VECTORS",
               max64(values[SIDES], values[VECTORS]));
    clg_define(&launch, "HAS_FMA", device->has_fma);
    clg_define(&launch, "HAS_F64_FMA", device->has_f64_fma);
    const int64_t x_index = start * solving->x_row_step;
    clg_add_input(&launch, address_in(solving, CLGEMM_BUFFER_A, start * (blas->lda + 1)),
                  offsetof(struct substitution_arguments, a_offset));
    clg_add_input(&launch,
                  address_in(solving, is_first ? CLGEMM_BUFFER_B : CLGEMM_BUFFER_OUT, x_index),
                  offsetof(struct substitution_arguments, b_offset));
    clg_add_output(&launch, address_in(solving, CLGEMM_BUFFER_OUT, x_index),
                   offsetof(struct substitution_arguments, out_offset));
    clg_add_arguments(&launch, &arguments, sizeof arguments);
    launch.set_scalars = set_alpha;
    launch.rule.fixed_alpha = is_first ? 0 : clg_scalar_bits(1, real);
    launch.microseconds = block_microseconds(device, &launch, type, values, (double)block.count);
    return clg_add_launch(solving->schedule, &launch);
}

/* The first product that reaches `rest` takes its right-hand sides from B, and applies alpha. */
static const char *add_update(const struct solving *solving, struct stretch solved,
                              struct stretch rest, bool is_first)
{
    const clgemm_type real = real_type(solving->problem->formula.type);
    const bool is_left = solving->problem->blas.side == CLGEMM_LEFT;
    const struct scalar_rule rule = {.fixed_alpha = clg_scalar_bits(-1, real),
                                     .fixed_beta = is_first ? 0 : clg_scalar_bits(1, real),
                                     .beta_is_alpha = is_first};
    clgemm_matmul matmul;
    clg_blas_product(&matmul, solving->problem);
    *(is_left ? &matmul.m : &matmul.n) = rest.count;
    matmul.k = solved.count;
    struct child child = {.rule = &rule};
    child.addresses[is_left ? CLGEMM_BUFFER_A : CLGEMM_BUFFER_B] =
        address_in(solving, CLGEMM_BUFFER_A,
                   rest.first * solving->a_row_step + solved.first * solving->a_column_step);
    child.addresses[is_left ? CLGEMM_BUFFER_B : CLGEMM_BUFFER_A] =
        address_in(solving, CLGEMM_BUFFER_OUT, solved.first * solving->x_row_step);
    child.addresses[CLGEMM_BUFFER_C] = child.addresses[CLGEMM_BUFFER_OUT] =
        address_in(solving, CLGEMM_BUFFER_OUT, rest.first * solving->x_row_step);
    child.addresses[CLGEMM_BUFFER_C].buffer = is_first ? CLGEMM_BUFFER_B : CLGEMM_BUFFER_OUT;
    if (clg_problem_from_matmul(&child.problem, &matmul))
        return "its products are too large";
    return clg_add_child(solving->schedule, &child);
}

/* Parts start at multiples of the block, so they are as aligned as the whole. */
static const char *add_part(const struct solving *solving, struct stretch part, bool is_first)
{
    const int64_t block = solving->values[BLOCK];
    if (part.count <= block)
        return add_block(solving, part, is_first);
    const int64_t half = ceil_div(ceil_div(part.count, block), 2) * block;
    const struct stretch halves[] = {{part.first, half}, {part.first + half, part.count - half}};
    const struct stretch early = halves[!solving->is_forward], late = halves[solving->is_forward];
    struct schedule *schedule = solving->schedule;
    const struct schedule before = *schedule;
    const char *refusal = add_part(solving, early, is_first);
    /* A count and an estimate need not look the same products up again. */
    const bool repeats = !schedule->launches && early.count == late.count;
    if (repeats) {
        schedule->count += schedule->count - before.count;
        schedule->microseconds += schedule->microseconds - before.microseconds;
    }
    refusal = refusal ? refusal : add_update(solving, early, late, is_first);
    return refusal || repeats ? refusal : add_part(solving, late, false);
}

static const char *solve(struct schedule *schedule, const struct task *task,
                         const struct choice *choice)
{
    enum { MOST_BLOCKS = 4096, LLVMPIPE_BLOCK = 32 };
    const struct device *device = schedule->device;
    const clgemm_blas *blas = &task->problem->blas;
    const int *values = choice->values;
    if (!task->contraction.is_solve)
        return "it has only trsm";
    if (task->contraction.a.type == CLGEMM_F64 && !device->has_f64)
        return "the device has no f64";
    if (values[SIDES] > 1 ? values[VECTORS] > 1 : values[ROWS] * values[VECTORS] > 16)
        return "the work-items cannot hold the rows";
    if (device->is_llvmpipe && (values[BLOCK] > LLVMPIPE_BLOCK || values[SIDES] > 1))
        return "this driver silently cuts long loops short";
    if (order_of(blas) > (int64_t)MOST_BLOCKS * values[BLOCK])
        return "the triangle has more than 4096 blocks";
    /* On the right side, the system is the transposed one. */
    const bool is_left = blas->side == CLGEMM_LEFT, row_major = blas->layout == CLGEMM_ROW_MAJOR;
    const bool x_by_rows = is_left == row_major;
    const bool a_by_rows = x_by_rows == (blas->trans == CLGEMM_NO_TRANS);
    const struct solving solving = {
        .schedule = schedule,
        .problem = task->problem,
        .values = values,
        .is_forward = is_lower(blas) == is_left,
        .x_row_step = x_by_rows ? blas->ldb : 1,
        .x_column_step = x_by_rows ? 1 : blas->ldb,
        .a_row_step = a_by_rows ? blas->lda : 1,
        .a_column_step = a_by_rows ? 1 : blas->lda,
        .count = is_left ? blas->n : blas->m,
    };
    return add_part(&solving, (struct stretch){0, order_of(blas)}, true);
}

const struct solver clg_substitution_solver = {
    .name = "substitution",
    .revision = 1,
    .parameters =
        {
            [BLOCK] = {"block", COMPILED, VALUES(32, 64, 128, 256)},
            [ROWS] = {"rows", COMPILED, VALUES(4, 8, 16)},
            [SIDES] = {"sides", COMPILED, VALUES(1, 8, 16, 32)},
            [VECTORS] = {"vectors", COMPILED, VALUES(1, 2, 3)},
        },
    .presets = presets,
    .preset_count = COUNT_OF(presets),
    .solve = solve,
};
