/* Arrays that are freed together. Allocate them all, then test `failed` once. */
#ifndef STO_BASE_ARENA_H
#define STO_BASE_ARENA_H

#include "stochopt.h"

typedef struct sto_arena {
    struct sto_arena_block *last;
    bool failed;
} sto_arena;

/* Returns zeroed memory aligned to a cache line, or null. A large array gets huge pages, and no cost until touched. */
void *sto_arena_alloc(sto_arena *arena, int64_t count, size_t size);
#define STO_NEW(arena, type, count) ((type *)sto_arena_alloc((arena), (count), sizeof(type)))

/* Frees every array and leaves the arena ready for more. The arena may itself lie in one of its arrays. */
void sto_arena_free(sto_arena *arena);

#endif
