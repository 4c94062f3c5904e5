/* The routines of BLAS but trsm, as the steps around a child product:
 *
 *     [copy B] multiply [multiply the other way round] [repair NaNs]
 *
 * The child gets the routine's own choice, so every family with a main loop serves the routines,
 * and tuning a routine tunes its product. */
#include "problem/blas.h"
#include "dense_copy/arguments.h"
#include "solvers/product.h"

enum { LINE_BYTES = 128 };

/* trmm may overwrite its B, so its product reads a copy. */
static const char *copy_b(struct schedule *schedule, const struct problem *problem, int64_t *ld,
                          struct address *address)
{
    const struct device *device = schedule->device;
    const clgemm_type type = problem->formula.type, real = real_type(type);
    const struct stored_matrix b = clg_blas_matrix(problem, CLGEMM_BUFFER_B);
    const int64_t parts = is_complex(type) ? 2 : 1;
    const int64_t width = (device->is_cpu ? 64 : 16) / type_bytes(real);
    const int64_t vectors = device->is_cpu && !device->is_llvmpipe ? 256 : 1;
    /* An odd number of cache lines apart, rows fall into different sets. */
    *ld = (ceil_div(bytes_of(type, b.length), LINE_BYTES) | 1) * LINE_BYTES / type_bytes(type);
    struct dense_copy_arguments job = {.from_ld = b.ld * parts,
                                       .to_ld = *ld * parts,
                                       .rows = (cl_int)b.lines,
                                       .columns = (cl_int)(b.length * parts)};
    const char *refusal = clg_tile(&job.tiling, &(struct contraction){.batch = 1, .slices = 1},
                                   job.rows, ceil_div(job.columns, vectors * width), 0, 1);
    struct launch launch;
    clg_launch_init(&launch, schedule);
    clg_add_sources(&launch, "dense_copy/arguments.h", "dense_copy/dense_copy.cl");
    clg_define_word(&launch, "SCALAR_TYPE", clg_types[real].arithmetic);
    clg_define(&launch, "VECTORS", vectors);
    clg_define(&launch, "WIDTH", width);
    clg_add_input(&launch, *address, offsetof(struct dense_copy_arguments, from_offset));
    *address = clg_take_workspace(schedule, bytes_of(type, b.lines * *ld));
    clg_add_output(&launch, *address, offsetof(struct dense_copy_arguments, to_offset));
    clg_add_arguments(&launch, &job, sizeof job);
    clg_spread_items(&launch, device, job.tiling.tiles, device->is_cpu ? 1 : HELPER_GROUP);
    launch.microseconds =
        clg_memory_microseconds(device, 2.0 * job.rows * job.columns * type_bytes(real));
    return refusal ? refusal : clg_add_launch(schedule, &launch);
}

/* On the right side, the product's A is the routine's B, and the other way round. */
static const char *place_inputs(struct schedule *schedule, const struct problem *problem,
                                clgemm_matmul *matmul, struct address addresses[CLG_BUFFERS])
{
    const bool is_left = problem->blas.side == CLGEMM_LEFT;
    struct address *b = &addresses[is_left ? CLGEMM_BUFFER_B : CLGEMM_BUFFER_A];
    addresses[is_left ? CLGEMM_BUFFER_A : CLGEMM_BUFFER_B].buffer = CLGEMM_BUFFER_A;
    b->buffer = CLGEMM_BUFFER_B;
    if (problem->blas.trans == CLGEMM_CONJ_TRANS) /* the loader conjugates, in the same program */
        *(is_left ? &matmul->trans_a : &matmul->trans_b) = CLGEMM_TRANS;
    return has_triangular_a(problem)
               ? copy_b(schedule, problem, is_left ? &matmul->ldb : &matmul->lda, b)
               : NULL;
}

/* See cl/repair/repair.cl. */
static const char *add_repair(struct schedule *schedule, const struct contraction *product)
{
    static const char *const sources[] = {COMMON_SOURCES, "repair/repair.cl", NULL};
    const int parts = 1 + product->triangles.pairs;
    const int64_t lines = product->a.structured ? product->n / parts : product->m;
    struct kernel kernel;
    clg_kernel_init(&kernel, schedule);
    kernel.sources = sources;
    const char *refusal = clg_tile(&kernel.tiling, product, lines, 1, 0, 1);
    clg_spread_items(&kernel.launch, schedule->device, lines, schedule->device->is_cpu ? 1 : 32);
    clg_define_vectors(&kernel, product, parts, false);
    return refusal ? refusal : clg_add_kernel(schedule, &kernel, product);
}

/* A GPU's main loop reads a triangle element by element, again for each tile of the other input's
 * lines. For many lines, decoding it once is quicker. A family that has repacking asks for that
 * itself, and a CPU's packing is its decoding. */
static bool gains_from_repacking(const struct device *device, const struct contraction *product,
                                 const struct solver *solver)
{
    enum { FEWEST_LINES = 512 };
    return !device->is_cpu && !solver->parameters[PACK_A].name &&
           (product->a.structured ? product->n : product->m) >= FEWEST_LINES;
}

struct parent {
    const struct problem *problem;
    const struct choice *choice;
};

static const char *solve_with_triangles(struct schedule *schedule, const struct problem *problem,
                                        const void *context)
{
    const struct parent *parent = context;
    const struct solver *solver = parent->choice->solver;
    struct task task;
    clg_task_init(&task, schedule->device, problem);
    clg_set_triangles(&task.contraction, parent->problem);
    if (!has_side(&parent->problem->blas))
        return clg_solve(schedule, &task, parent->choice);
    clg_set_structure(&task.contraction, &parent->problem->blas);
    const struct contraction product = task.contraction;
    const struct choice repacking = {
        solver, {[PACK_A] = product.a.structured, [PACK_B] = product.b.structured}};
    const char *refusal = gains_from_repacking(schedule->device, &product, solver)
                              ? clg_add_packing(schedule, &task.contraction, &repacking)
                              : NULL;
    refusal = refusal ? refusal : clg_solve(schedule, &task, parent->choice);
    return refusal || !has_triangles(&product) ? refusal : add_repair(schedule, &product);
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
    if (is_rank_update(blas) && !is_rank_2k_update(blas))
        addresses[CLGEMM_BUFFER_B] = addresses[CLGEMM_BUFFER_A];
    const char *refusal =
        has_side(blas) ? place_inputs(schedule, task->problem, &matmul, addresses) : NULL;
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
