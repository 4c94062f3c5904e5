/* What the files of the drop-in BLAS's suite share. */
#ifndef TESTS_BLAS_H
#define TESTS_BLAS_H

#include "support/suite.h"

typedef void gemm(const char *trans_a, const char *trans_b, const void *m, const void *n,
                  const void *k, const void *alpha, const void *a, const void *lda, const void *b,
                  const void *ldb, const void *beta, void *c, const void *ldc);

/* Loads libclgemm_blas in front of whatever follows, with its log in the file "log". */
void *load_drop_in(void);

/* Loads "blas_32" or "blas_64", which are blas_reference.c, as a plug-in would. */
void *load_host(const char *name);

const char *layer_path(void); /* those two lie beside it */

int count_in_log(const char *text);

void add_host_tests(TCase *tests);
void add_routine_tests(TCase *tests);
void add_worker_tests(TCase *tests);

#endif
