#include "base/arena.h"

#include <stdckdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

/* From LARGE up, the faults of small pages cost more than clearing a huge one. */
enum { CACHE_LINE = 64, LARGE = 384 << 10, HUGE_PAGE = 2 << 20 };

/* Lies in the cache line before its first array. */
typedef struct sto_arena_block {
    struct sto_arena_block *previous;
    void *mapping; /* null if the block came from malloc */
    size_t mapped_bytes;
    size_t used, room; /* of a mapping, in bytes from this header. Later large arrays may take the rest */
} block;

static block *map_block(size_t bytes) {
    const size_t mapped_bytes = (bytes / HUGE_PAGE + 2) * HUGE_PAGE;
    char *mapping = mmap(nullptr, mapped_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapping == MAP_FAILED) return nullptr;
#ifdef MADV_HUGEPAGE
    madvise(mapping, mapped_bytes, MADV_HUGEPAGE);
#endif
    block *aligned = (block *)(mapping + -(uintptr_t)mapping % HUGE_PAGE);
    *aligned =
        (block){.mapping = mapping, .mapped_bytes = mapped_bytes, .used = bytes, .room = mapped_bytes - HUGE_PAGE};
    return aligned;
}

static block *allocate_block(size_t bytes) {
    if (bytes >= LARGE) return map_block(bytes);
    void *memory = nullptr;
    return posix_memalign(&memory, CACHE_LINE, bytes) == 0 ? memset(memory, 0, bytes) : nullptr;
}

static void *take_rest(const sto_arena *arena, size_t bytes) {
    for (block *other = arena->last; bytes >= LARGE && other; other = other->previous) {
        const size_t start = (other->used / CACHE_LINE + 1) * CACHE_LINE;
        if (start + bytes > other->room) continue;
        other->used = start + bytes;
        return (char *)other + start;
    }
    return nullptr;
}

void *sto_arena_alloc(sto_arena *arena, int64_t count, size_t size) {
    size_t bytes = 0;
    const bool sane = count >= 0 && !ckd_mul(&bytes, (size_t)count, size) && bytes < SIZE_MAX / 2;
    void *rest = sane ? take_rest(arena, bytes) : nullptr;
    if (rest) return rest;
    block *fresh = sane ? allocate_block(bytes + CACHE_LINE) : nullptr;
    if (!fresh) {
        arena->failed = true;
        return nullptr;
    }
    fresh->previous = arena->last;
    arena->last = fresh;
    return (char *)fresh + CACHE_LINE;
}

void sto_arena_free(sto_arena *arena) {
    block *next = arena->last;
    *arena = (sto_arena){};
    while (next) {
        block *current = next;
        next = current->previous;
        if (current->mapping) {
            munmap(current->mapping, current->mapped_bytes);
        } else {
            free(current);
        }
    }
}
