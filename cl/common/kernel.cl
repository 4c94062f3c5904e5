/* The one signature of all kernels, and where their tensors lie. */

#if AUX_BUFFERS /* each buffer makes a launch slower on some drivers */
#define AUX_PARAMETERS                                                                             \
    , bytes a_scale, bytes b_scale, bytes a_zero, bytes b_zero, bytes counts, bytes t0, bytes t1,  \
        bytes t2
#define AUX_POINTERS a_scale, b_scale, a_zero, b_zero, counts, t0, t1, t2
#else
#define AUX_PARAMETERS
#define AUX_POINTERS
#endif

#ifdef HAS_COUNTERS /* see launch.counter_bytes */
#define COUNTERS_PARAMETER , __global int *counters
#else
#define COUNTERS_PARAMETER
#endif

/* INPUT is what pointers into A and B step by: their type, or u8 if their sizes differ. */
typedef STORAGE(INPUT) input;
typedef STORAGE(OUTPUT) output;
typedef ACCUMULATOR accumulator;
typedef RESULT result;
typedef STORAGE(C_TYPE) addend;
typedef __global const uchar *restrict bytes;

#define KERNEL                                                                                     \
    __kernel __attribute__((reqd_work_group_size(GROUP_SIZE, 1, 1))) void clgemm(                  \
        __global const input *restrict a_buffer, __global const input *restrict b_buffer,          \
        __global const addend *c_buffer, bytes bias, __global output *out_buffer,                  \
        __global uchar *scratch_buffer,                                                            \
        const struct arguments arguments AUX_PARAMETERS COUNTERS_PARAMETER)

/* A kernel's parameters with their offsets applied: `struct call call = THIS_CALL;`. */
struct call {
    __global const input *a, *b;
    __global const addend *c;
    __global output *out;
    __global uchar *scratch;
    const struct arguments *sizes;
    __global const uchar *aux[AUX_SLOTS];  /* these are without their offsets */
    int first_row, first_matrix, phase[3]; /* see enter_tile() */
};

#define SHIFTED(type, buffer, offset) ((__global type *)((__global uchar *)(buffer) + (offset)))
#define THIS_CALL                                                                                  \
    {                                                                                              \
        SHIFTED(const input, a_buffer, arguments.a.offset),                                        \
            SHIFTED(const input, b_buffer, arguments.b.offset),                                    \
            SHIFTED(const addend, c_buffer, arguments.c.offset),                                   \
            SHIFTED(output, out_buffer, arguments.out.offset),                                     \
            scratch_buffer + arguments.scratch_offset, &arguments,                                 \
        {                                                                                          \
            bias, AUX_POINTERS                                                                     \
        }                                                                                          \
    }

/* Leaves the quotient in `*number` and returns the remainder. */
INLINE int divide(int *number, const struct divisor *divisor)
{
    uint whole = *number;
    /* PoCL builds mul_hi() from four 16-bit products. */
    uint high = (ulong)whole * divisor->multiplier >> 32;
    *number = (high + whole) >> divisor->shift;
    return whole - *number * divisor->value;
}

INLINE int divide_whole(int number, const struct divisor *divisor)
{
    divide(&number, divisor);
    return number;
}

/* Takes the coordinate along `axis` off a batch's number. Call it for each axis in turn. */
INLINE int batch_coordinate(const struct call *call, int *batch, int axis)
{
    return axis == BATCH_RANK - 1 ? *batch : divide(batch, &call->sizes->batch_size[axis]);
}

INLINE long batch_offset(const struct call *call, const struct placement *placement, int batch)
{
    long offset = 0;
#pragma unroll
    for (int axis = 0; axis < BATCH_RANK; axis++)
        offset += batch_coordinate(call, &batch, axis) * placement->batch_stride[axis];
    return offset;
}

/* clgemm_spread, and one value for each of B's matrices. */
enum { NONE, PER_COLUMN, PER_ROW, PER_TENSOR, PER_ELEMENT, PER_BLOCK, PER_MATRIX };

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
    SCALAR((call)->sizes->scalars[0]), SCALAR((call)->sizes->scalars[1]),                          \
        SCALAR((call)->sizes->scalars[2]), SCALAR((call)->sizes->scalars[3])
#define EXPRESSION_OF_A INLINE real expression_of_a(real x, SCALAR_PARAMETERS)
#define EXPRESSION_OF_B INLINE real expression_of_b(real x, SCALAR_PARAMETERS)
#define EXPRESSION_OF_RESULT                                                                       \
    INLINE real expression_of_result(real x, int row, int column, int batch, real t0, real t1,     \
                                     real t2, SCALAR_PARAMETERS)
EXPRESSION_OF_A;
EXPRESSION_OF_B;
EXPRESSION_OF_RESULT;
