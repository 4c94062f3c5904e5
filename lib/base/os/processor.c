#include "base/processor.h"

#if defined(__aarch64__) && defined(__linux__)
#include <sys/auxv.h>
#endif

#ifdef __x86_64__
#include <cpuid.h>

/* Not every compiler's header names these. */
enum { AVX_VNNI = 1 << 4, VNNI = 1 << 11, AVX512_BF16 = 1 << 5, AMX = 1 << 22 | 1 << 24 | 1 << 25 };
enum { AVX_STATE = 0x6, AVX512_STATE = 0xE6, TILE_STATE = 3 << 17 };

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
    if ((state & AVX_STATE) != AVX_STATE || !__get_cpuid_count(7, 0, &subleaves, &ebx, &ecx, &edx))
        return features;
    const bool has_avx512 = (state & AVX512_STATE) == AVX512_STATE;
    features.vnni = has_avx512 && ecx & VNNI;
    features.amx = features.vnni && (edx & AMX) == AMX && (state & TILE_STATE) == TILE_STATE;
    if (subleaves >= 1 && __get_cpuid_count(7, 1, &eax, &ebx, &ecx, &edx)) {
        features.avx_vnni = eax & AVX_VNNI;
        features.avx512_bf16 = has_avx512 && eax & AVX512_BF16;
    }
    return features;
}

bool clg_host_has_fma(bool otherwise)
{
    (void)otherwise;
    unsigned eax, ebx, ecx, edx;
    return (saved_state() & AVX_STATE) == AVX_STATE &&
           ((__get_cpuid(1, &eax, &ebx, &ecx, &edx) && ecx & bit_FMA) ||
            (__get_cpuid(0x80000001, &eax, &ebx, &ecx, &edx) && ecx & bit_FMA4));
}
#else
struct x86_features clg_x86_features(void)
{
    return (struct x86_features){0};
}

bool clg_host_has_fma(bool otherwise)
{
#ifdef __FP_FAST_FMA
    otherwise = true;
#endif
    return otherwise || clg_host_has_neon();
}
#endif

bool clg_host_has_neon(void)
{
#ifdef __aarch64__
    return true;
#else
    return false;
#endif
}

bool clg_host_has_neon_dots(void)
{
#if defined(__aarch64__) && defined(__linux__)
    enum { DOT_PRODUCTS = 1 << 20 }; /* which old headers do not name */
    return getauxval(AT_HWCAP) & DOT_PRODUCTS;
#elif defined(__ARM_FEATURE_DOTPROD)
    return true;
#else
    return false;
#endif
}
