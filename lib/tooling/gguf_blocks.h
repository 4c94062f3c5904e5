/* GGUF's blocks on the host. */
#ifndef CLG_GGUF_BLOCKS_H
#define CLG_GGUF_BLOCKS_H

#include "problem/problem.h"

double gguf_block_get(const uint8_t *block, clgemm_type type, int place);

/* See elements_draw(). */
void gguf_block_draw(uint8_t *block, clgemm_type type, bool small, uint64_t *random);

#endif
