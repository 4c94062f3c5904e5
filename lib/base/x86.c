#include "base/x86.h"

#ifdef __x86_64__
#include <cpuid.h>

/* Not every compiler's header names these. */
enum { VNNI = 1 << 11, AVX512_BF16 = 1 << 5, AMX = 1 << 22 | 1 << 24 | 1 << 25 };
enum { AVX512_STATE = 0xE6, TILE_STATE = 3 << 17 };

static unsigned saved_state(void)
{
    unsigned eax, ebx, ecx, edx;
    if (!__get_cpuid(1, &eax, &ebx, &ecx, &edx) || !(ecx & bit_OSXSAVE))
        return 0;
    __asm__("xgetbv" : "=a"(eax), "=d"(edx) : "c"(0));
    return eax;
}

struct x86_features clg_x86_features(void)
{
    struct x86_features features = {0};
    unsigned state = saved_state(), subleaves, eax, ebx, ecx, edx;
    if ((state & AVX512_STATE) != AVX512_STATE ||
        !__get_cpuid_count(7, 0, &subleaves, &ebx, &ecx, &edx))
        return features;
    features.vnni = ecx & VNNI;
    features.amx = features.vnni && (edx & AMX) == AMX && (state & TILE_STATE) == TILE_STATE;
    features.avx512_bf16 =
        subleaves >= 1 && __get_cpuid_count(7, 1, &eax, &ebx, &ecx, &edx) && eax & AVX512_BF16;
    return features;
}
#else
struct x86_features clg_x86_features(void)
{
    return (struct x86_features){0};
}
#endif
