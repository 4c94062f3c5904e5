#include "base/processor.h"

#if defined(__linux__) && defined(__x86_64__)
#include <errno.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { REQUEST_STATE_PERMISSION = 0x1023, TILE_DATA = 18 }; /* of Linux 5.16 and later */

const char *clg_request_tile_state(void)
{
    return syscall(SYS_arch_prctl, REQUEST_STATE_PERMISSION, TILE_DATA) ? strerror(errno) : NULL;
}
#else
const char *clg_request_tile_state(void)
{
    return "libclgemm asks only Linux for it";
}
#endif
