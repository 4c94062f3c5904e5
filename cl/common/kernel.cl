/* The signature of the kernels that are built on operand.cl or epilogue.cl, and where their tensors
 * lie. */

/* INPUT is what pointers into A and B step by: their type, or u8 if their sizes differ. */
typedef STORAGE(INPUT) input;
typedef STORAGE(OUTPUT) output;
typedef ACCUMULATOR accumulator;
typedef RESULT result;
typedef STORAGE(C_TYPE) addend;
typedef __global const uchar *restrict bytes;

/* Each buffer makes a launch slower on some drivers, so a kernel takes only those that it uses. */
#define EITHER(flag, yes, no) JOIN(EITHER_, flag)(yes, no)
#define EITHER_0(yes, no) no
#define EITHER_1(yes, no) yes
#define PARAMETER_IF(flag, declaration) JOIN(PARAMETER_IF_, flag)(declaration)
#define PARAMETER_IF_0(declaration)
#define PARAMETER_IF_1(declaration) declaration,
#define AUX_PARAMETER(name) PARAMETER_IF(HAS_##name, bytes buffer_of_##name)
#define AUX_POINTER(name) EITHER(HAS_##name, buffer_of_##name, 0),

/* clang-format off */
#define KERNEL                                                                                     \
    ENTRY_POINT(__global const input *restrict a_buffer, __global const input *restrict b_buffer,  \
                __global const addend *c_buffer, __global output *out_buffer,                      \
                EACH_AUX_SLOT(AUX_PARAMETER)                                                       \
                PARAMETER_IF(HAS_SCRATCH, __global uchar *scratch_buffer)                          \
                PARAMETER_IF(HAS_PERSISTENT, __global uchar *persistent_buffer)                    \
                const struct arguments arguments)
/* clang-format on */

/* A kernel's parameters with their offsets applied: `struct call call = THIS_CALL;`. */
struct call {
    __global const input *a, *b;
    __global const addend *c;
    __global output *out;
    __global uchar *scratch, *persistent;
    const struct arguments *sizes;
    __global const uchar *aux[AUX_SLOTS];            /* these are without their offsets */
    int first_row, first_matrix, phase[3], last_tap; /* see enter_tile() */
};

#define THIS_CALL                                                                                  \
    {                                                                                              \
        SHIFTED(const input, a_buffer, arguments.a.offset),                                        \
            SHIFTED(const input, b_buffer, arguments.b.offset),                                    \
            SHIFTED(const addend, c_buffer, arguments.c.offset),                                   \
            SHIFTED(output, out_buffer, arguments.out.offset),                                     \
            EITHER(HAS_SCRATCH, scratch_buffer + arguments.scratch_offset, 0),                     \
            EITHER(HAS_PERSISTENT, persistent_buffer, 0), &arguments,                              \
        {                                                                                          \
            EACH_AUX_SLOT(AUX_POINTER)                                                             \
        }                                                                                          \
    }

/* Without a window, code that a constant rules out may still name it, but must not read it. */
INLINE const struct window_arguments *window_of(const struct arguments *sizes)
{
#if RANK
    return &sizes->window;
#else
    return 0;
#endif
}

/* Takes the coordinate along `axis` off a batch's number. Call it for each axis in turn. */
INLINE int batch_coordinate(const struct call *call, int *batch, int axis)
{
    return axis == BATCH_RANK - 1 ? *batch : divide(batch, &call->sizes->batch_size[axis]);
}

INLINE long batch_offset(const struct call *call, const struct placement *placement, int batch)
{
    return matrix_offset(placement, call->sizes->batch_size, BATCH_RANK, batch);
}

#define AUX(call, slot, type)                                                                      \
    SHIFTED(const STORAGE(type), (call)->aux[slot], (call)->sizes->aux_offset[slot])

/* Which of a tensor's sets of values serves this product, if it has one for each place on `axes`.
 */
INLINE long set_index(const struct call *call, int axes, int batch)
{
    int index = 0, sets = 1;
    batch += GROUPED ? call->first_matrix : 0;
#pragma unroll
    for (int axis = 0; axis < BATCH_RANK; axis++) {
        int coordinate = batch_coordinate(call, &batch, axis);
        index += axes >> axis & 1 ? coordinate * sets : 0;
        sets *= axis < BATCH_RANK - 1 && axes >> axis & 1 ? call->sizes->batch_size[axis].value : 1;
    }
    return index;
}

/* The user's expressions end the program, so that their text can disturb nothing. */
typedef SIGNED(RESULT) real;
#define SCALAR_PARAMETERS real s0, real s1, real s2, real s3
#define SCALAR_ARGUMENTS(call)                                                                     \
    SCALAR((call)->sizes->scalars.given[0]), SCALAR((call)->sizes->scalars.given[1]),              \
        SCALAR((call)->sizes->scalars.given[2]), SCALAR((call)->sizes->scalars.given[3])
#define EXPRESSION_OF_A INLINE real expression_of_a(real x, SCALAR_PARAMETERS)
#define EXPRESSION_OF_B INLINE real expression_of_b(real x, SCALAR_PARAMETERS)
#define EXPRESSION_OF_RESULT                                                                       \
    INLINE real expression_of_result(real x, int row, int column, int batch, real t0, real t1,     \
                                     real t2, SCALAR_PARAMETERS)
EXPRESSION_OF_A;
EXPRESSION_OF_B;
EXPRESSION_OF_RESULT;
