/* NVIDIA's OpenCL compiler targets sm_90, which lacks wgmma, and no option changes that. But its
 * binaries are PTX text, and it passes comments through. No document promises either, which is why
 * lib/runtime/trust.c tries the result before anything relies on it. */
#include "solvers/sm_90a.h"

#include <stdlib.h>
#include <string.h>

#define TARGET ".target sm_90"

static void blank_out(char *text, const char *marker)
{
    while ((text = strstr(text, marker)))
        memset(text, ' ', strlen(marker));
}

clgemm_status clg_uncover_sm_90a(char **ptx, const char *built)
{
    const char *target = strstr(built, TARGET);
    if (!target)
        return clg_fail(CLGEMM_BUILD_FAILED, "the driver's binary is not PTX for sm_90");
    const char *rest = target + strlen(TARGET);
    size_t head = (size_t)(rest - built);
    rest += *rest == 'a';
    *ptx = malloc(head + strlen(rest) + 2);
    if (!*ptx)
        return clg_out_of_memory();
    memcpy(*ptx, built, head);
    (*ptx)[head] = 'a';
    memcpy(*ptx + head + 1, rest, strlen(rest) + 1);
    blank_out(*ptx, "/*@");
    blank_out(*ptx, "@*/");
    return CLGEMM_SUCCESS;
}
