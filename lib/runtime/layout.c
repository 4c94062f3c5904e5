/* Conversions between channels-first and channels-last, which are batches of transposes. */
#include "runtime/recent.h"

#include <inttypes.h>

struct conversion {
    clgemm_type type;
    size_t count, rows, columns;
    cl_mem from, to;
    size_t from_offset, to_offset;
};

static clgemm_status convert(clgemm_context *context, cl_command_queue queue,
                             const struct conversion *job, cl_uint num_wait, const cl_event *wait,
                             cl_event *event)
{
    CLG_REQUIRE(context);
    CLG_TRY(clg_check_range("type", job->type, CLGEMM_F32, CLGEMM_C64));
    if (job->count > CLGEMM_MAX_EXTENT || job->rows > CLGEMM_MAX_EXTENT ||
        job->columns > CLGEMM_MAX_EXTENT)
        return clg_fail(CLGEMM_INVALID, "count, channels and pixels may each be at most %" PRId64,
                        CLGEMM_MAX_EXTENT);
    const struct problem problem = {
        OPERATION_TRANSPOSE,
        .transposition = {
            {.type = job->type, .b_type = job->type, .out_type = job->type, .c_type = job->type},
            (int64_t)job->count,
            (int64_t)job->rows,
            (int64_t)job->columns}};
    CLG_TRY(clg_check_bytes(&problem));
    clgemm_operands operands;
    clgemm_operands_init(&operands, sizeof operands);
    operands.a = job->from;
    operands.a_offset = job->from_offset;
    operands.out = job->to;
    operands.out_offset = job->to_offset;
    return clg_enqueue_problem(context, queue, &problem, &operands, num_wait, wait, event);
}

clgemm_status clgemm_to_channels_last(clgemm_context *context, cl_command_queue queue,
                                      clgemm_type type, size_t count, size_t channels,
                                      size_t pixels, cl_mem from, size_t from_offset, cl_mem to,
                                      size_t to_offset, cl_uint num_wait, const cl_event *wait,
                                      cl_event *event)
{
    const struct conversion job = {type, count, channels, pixels, from, to, from_offset, to_offset};
    return convert(context, queue, &job, num_wait, wait, event);
}

clgemm_status clgemm_to_channels_first(clgemm_context *context, cl_command_queue queue,
                                       clgemm_type type, size_t count, size_t channels,
                                       size_t pixels, cl_mem from, size_t from_offset, cl_mem to,
                                       size_t to_offset, cl_uint num_wait, const cl_event *wait,
                                       cl_event *event)
{
    const struct conversion job = {type, count, pixels, channels, from, to, from_offset, to_offset};
    return convert(context, queue, &job, num_wait, wait, event);
}
