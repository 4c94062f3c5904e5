#ifndef TESTS_ATTENTION_H
#define TESTS_ATTENTION_H

#include "support/exercise.h"

void add_api_tests(TCase *tests);

#endif
