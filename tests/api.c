/* The public API, on the device that CLGEMM_DEVICE names. The tests share few kernels between them,
 * since tests/kernels.c is what varies those. */
#include "api.h"

void add_tests(TCase *tests)
{
    run_in_one_process();
    add_descriptor_tests(tests);
    add_one_call_tests(tests);
    add_plan_tests(tests);
    add_refusal_tests(tests);
    add_queue_tests(tests);
}
