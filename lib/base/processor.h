/* The instructions of the host's own CPU that no driver's name for it tells of. */
#ifndef CLG_PROCESSOR_H
#define CLG_PROCESSOR_H

#include <stdbool.h>

struct x86_features {
    bool avx_vnni, vnni, avx512_bf16, amx;
};

/* Those that the CPU has and whose registers the operating system saves. None on other CPUs. */
struct x86_features clg_x86_features(void);

/* Whether fma() is one instruction; on CPUs that are not known here, `otherwise`. */
bool clg_host_has_fma(bool otherwise);

/* Every 64-bit Arm has NEON, with 32 registers of 16 bytes. */
bool clg_host_has_neon(void);

/* Whether that has dot products of bytes. */
bool clg_host_has_neon_dots(void);

/* Lets every thread of the process use AMX, or returns why it cannot. From then on the system
 * refuses signal stacks that are too small for its registers, so ask only for a kernel that has it.
 */
const char *clg_request_tile_state(void);

#endif
