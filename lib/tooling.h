/* All that the tuner, the tools and the tests see of the library beyond clgemm.h. It is not
 * installed, and changes freely. */
#ifndef CLG_TOOLING_H
#define CLG_TOOLING_H

/* Checking and timing plans, workload files, and the shared command line. */
#include "tooling/command.h"
#include "tooling/element.h"
#include "tooling/reference.h"
#include "tooling/slots.h"
#include "tooling/targets.h"
#include "tooling/timing.h"
#include "tooling/trial.h"
#include "tooling/workload.h"

/* Plans with a given choice, and their programs. */
#include "common/arguments.h"
#include "problem/attention.h"
#include "problem/blas.h"
#include "problem/kinds.h"
#include "runtime/context.h"
#include "runtime/overlap.h"
#include "runtime/plan.h"
#include "runtime/program.h"
#include "runtime/trust.h"
#include "solvers/gpu_core.h"
#include "solvers/matrix_unit.h"
#include "solvers/product.h"
#include "solvers/sm_90a.h"
#include "solvers/weights.h"

/* The operating system. */
#include "base/child.h"
#include "base/console.h"
#include "base/signals.h"
#include "base/system.h"

/* The files that the library keeps. */
#include "base/binary_cache.h"
#include "base/text.h"
#include "tuning/digest.h"
#include "tuning/record.h"
#include "tuning/store.h"
#include "tuning/stored_costs.h"

#endif
