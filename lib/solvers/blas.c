/* The routines of BLAS but trsm, as the steps around a child product:
 *
 *     [unfold A] [copy B] multiply [multiply the other way round]
 *
 * The child gets the routine's own choice, so every family with a main loop serves the routines,
 * and tuning a routine tunes its product. */
#include "problem/blas.h"
#include "solvers/product.h"
#include "unfold/arguments.h"

enum { LINE_BYTES = 128 };

/* An input of the product, as its descriptor has it. */
struct input {
    clgemm_transpose *trans;
    int64_t *ld;
    struct address *address;
    int64_t lines;
    bool is_b;
    bool goes_along_k; /* in a copy */
};

/* Lines start at cache lines, an odd number of them apart so that they fall into different sets. */
static int64_t dense_ld(int64_t length, clgemm_type type)
{
    return (ceil_div(bytes_of(type, length), LINE_BYTES) | 1) * LINE_BYTES / type_bytes(type);
}

static const char *add_unfolding(struct schedule *schedule, struct unfold_arguments *job,
                                 clgemm_type type, struct address from, struct address to)
{
    const struct device *device = schedule->device;
    /* A core moves whole cache lines. In a band of 8 rows, a warp moves whole sectors. */
    int64_t columns = (device->is_cpu ? 64 : 16) / type_bytes(type), rows = device->is_cpu ? 16 : 1;
    int64_t parts = is_complex(type) ? 2 : 1;
    const char *refusal = clg_tile(&job->tiling, &(struct contraction){.batch = 1, .slices = 1},
                                   ceil_div(job->rows, rows), ceil_div(job->columns, columns), 0,
                                   device->is_cpu ? 1 : 8);
    struct launch launch;
    clg_launch_init(&launch, schedule);
    clg_add_sources(&launch, "unfold/arguments.h", "unfold/unfold.cl");
    clg_define_word(&launch, "SCALAR_TYPE", clg_types[real_type(type)].arithmetic);
    clg_define(&launch, "PARTS", parts);
    clg_define(&launch, "ROWS", rows);
    clg_define(&launch, "WIDTH", columns * parts);
    clg_add_input(&launch, from, offsetof(struct unfold_arguments, from_offset));
    clg_add_output(&launch, to, offsetof(struct unfold_arguments, to_offset));
    clg_add_arguments(&launch, job, sizeof *job);
    clg_spread_items(&launch, device, job->tiling.tiles, device->is_cpu ? 64 : HELPER_GROUP);
    launch.microseconds =
        clg_memory_microseconds(device, 2.0 * job->rows * job->columns * type_bytes(type));
    return refusal ? refusal : clg_add_launch(schedule, &launch);
}

/* Replaces the input by a dense copy. The job's triangle is that of op(input). */
static const char *make_dense(struct schedule *schedule, const clgemm_matmul *matmul,
                              struct input input, struct unfold_arguments job)
{
    const bool row_major = matmul->layout == CLGEMM_ROW_MAJOR, lies_along_k = input.goes_along_k;
    bool by_rows = lies_along_k != input.is_b; /* of op(input) */
    job.rows = (cl_int)(lies_along_k ? input.lines : matmul->k);
    job.columns = (cl_int)(lies_along_k ? matmul->k : input.lines);
    job.from_ld = *input.ld;
    job.to_ld = dense_ld(job.columns, matmul->type);
    job.transposes = by_rows != (row_major == (*input.trans == CLGEMM_NO_TRANS));
    job.conjugates = *input.trans == CLGEMM_CONJ_TRANS;
    job.triangle = by_rows ? job.triangle : mirrored(job.triangle);
    const struct address from = *input.address;
    *input.address = clg_take_workspace(schedule, bytes_of(matmul->type, job.rows * job.to_ld));
    *input.ld = job.to_ld;
    *input.trans = by_rows == row_major ? CLGEMM_NO_TRANS : CLGEMM_TRANS;
    return add_unfolding(schedule, &job, matmul->type, from, *input.address);
}

/* For the routines with a side. trmm may overwrite its B, so that is copied too. */
static const char *add_copies(struct schedule *schedule, const clgemm_blas *blas,
                              const struct solver *solver, clgemm_matmul *matmul,
                              struct address addresses[CLG_BUFFERS])
{
    /* Only a main loop without repacking likes one of them to lie along the output's lines. */
    const bool both = solver->parameters[PACK_B].name || is_complex(matmul->type);
    const bool row_major = matmul->layout == CLGEMM_ROW_MAJOR;
    const struct input inputs[] = {{&matmul->trans_a, &matmul->lda, &addresses[CLGEMM_BUFFER_A],
                                    matmul->m, false, both || row_major},
                                   {&matmul->trans_b, &matmul->ldb, &addresses[CLGEMM_BUFFER_B],
                                    matmul->n, true, both || !row_major}};
    const struct input square = inputs[blas->side == CLGEMM_RIGHT];
    const struct input other = inputs[blas->side == CLGEMM_LEFT];
    square.address->buffer = CLGEMM_BUFFER_A;
    other.address->buffer = CLGEMM_BUFFER_B;
    const struct unfold_arguments triangle = {
        .triangle = is_lower(blas) ? LOWER : UPPER,
        .structure = blas->routine == CLGEMM_SYMM   ? SYMMETRIC_MATRIX
                     : blas->routine == CLGEMM_HEMM ? HERMITIAN_MATRIX
                     : blas->diag == CLGEMM_UNIT    ? UNIT_TRIANGULAR_MATRIX
                                                    : TRIANGULAR_MATRIX};
    const char *refusal = make_dense(schedule, matmul, square, triangle);
    if (!refusal && blas->routine == CLGEMM_TRMM)
        refusal = make_dense(schedule, matmul, other, (struct unfold_arguments){0});
    return refusal;
}

/* A CPU would transpose an A that lies across k again for each column of tiles. */
static const char *share_input(struct schedule *schedule, clgemm_matmul *matmul,
                               struct address addresses[CLG_BUFFERS])
{
    enum { LEAST_ORDER_TO_TRANSPOSE = 512 };
    const char *refusal = NULL;
    if (schedule->device->is_cpu && matmul->m >= LEAST_ORDER_TO_TRANSPOSE && matmul->k &&
        !is_complex(matmul->type) &&
        (matmul->layout == CLGEMM_ROW_MAJOR) != (matmul->trans_a == CLGEMM_NO_TRANS)) {
        const struct input a = {&matmul->trans_a, &matmul->lda, &addresses[CLGEMM_BUFFER_A],
                                matmul->m,        false,        true};
        matmul->trans_b = matmul->trans_a;
        refusal = make_dense(schedule, matmul, a, (struct unfold_arguments){0});
        matmul->ldb = matmul->lda;
    }
    addresses[CLGEMM_BUFFER_B] = addresses[CLGEMM_BUFFER_A];
    return refusal;
}

struct parent {
    const struct problem *problem;
    const struct choice *choice;
};

static const char *solve_with_triangles(struct schedule *schedule, const struct problem *problem,
                                        const void *context)
{
    const struct parent *parent = context;
    struct task task;
    clg_task_init(&task, schedule->device, problem);
    clg_set_triangles(&task.contraction, parent->problem);
    return clg_solve(schedule, &task, parent->choice);
}

static const char *add_product(struct schedule *schedule, struct child *child,
                               const clgemm_matmul *matmul)
{
    if (clg_problem_from_matmul(&child->problem, matmul))
        return "its product is too large";
    return clg_add_child(schedule, child);
}

const char *clg_solve_blas(struct schedule *schedule, const struct task *task,
                           const struct choice *choice)
{
    const clgemm_blas *blas = &task->problem->blas;
    const clgemm_type type = real_type(task->problem->formula.type);
    if (type == CLGEMM_F64 && !schedule->device->has_f64)
        return "the device has no f64";
    if (blas->routine == CLGEMM_TRSM)
        return "trsm is no product";
    clgemm_matmul matmul;
    clg_blas_product(&matmul, task->problem);
    struct scalar_rule rule = {0};
    struct child child = {.rule = &rule,
                          .solve = solve_with_triangles,
                          .context = &(struct parent){task->problem, choice}};
    struct address *addresses = child.addresses;
    for (int buffer = CLGEMM_BUFFER_A; buffer <= CLGEMM_BUFFER_OUT; buffer++)
        addresses[buffer].buffer = buffer;
    const char *refusal = NULL;
    if (has_side(blas))
        refusal = add_copies(schedule, blas, choice->solver, &matmul, addresses);
    else if (is_rank_update(blas) && !is_rank_2k_update(blas))
        refusal = share_input(schedule, &matmul, addresses);
    refusal = refusal ? refusal : add_product(schedule, &child, &matmul);
    if (refusal || !is_rank_2k_update(blas))
        return refusal;

    matmul.lda = blas->ldb;
    matmul.ldb = blas->lda;
    addresses[CLGEMM_BUFFER_A].buffer = CLGEMM_BUFFER_B;
    addresses[CLGEMM_BUFFER_B].buffer = CLGEMM_BUFFER_A;
    addresses[CLGEMM_BUFFER_C].buffer = CLGEMM_BUFFER_OUT;
    rule.fixed_beta = clg_scalar_bits(1, type);
    rule.imaginary_sign = is_hermitian(blas) ? clg_scalar_bits(-0.0, type) : 0;
    return add_product(schedule, &child, &matmul);
}
