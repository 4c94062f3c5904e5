/* CLGEMM_RECORD: a workload file of the problems that programs make plans for. */
#ifndef CLG_RECORD_H
#define CLG_RECORD_H

#include "base/files.h"

enum { CLG_MAX_WORKLOAD_BYTES = 16 << 20 };

/* Makes the file if need be, and gives its absolute path; or the empty string if none is named. */
clgemm_status clg_record_open(char path[CLG_MAX_PATH]);

/* Appends the problem unless the file has it, whichever thread or process wrote it. */
clgemm_status clg_record(const char *path, const char *problem);

#endif
