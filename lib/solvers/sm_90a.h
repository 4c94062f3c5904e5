#ifndef CLG_SM_90A_H
#define CLG_SM_90A_H

#include "base/error.h"

/* Of cl/isa/tensor_map.cl, in the persistent buffer. */
enum { MAP_ENTRIES = 1024, MAP_CACHE_BYTES = 3 * MAP_ENTRIES * 256 };

/* Turns the PTX of a program that was built for sm_90 into PTX for sm_90a, with the instructions
 * that cl/isa/sm_90a.cl hid. The caller frees `*ptx`. */
clgemm_status clg_uncover_sm_90a(char **ptx, const char *built);

#endif
