/* A sto_source whose text is in memory. */
#ifndef TESTS_SUPPORT_MEMORY_H
#define TESTS_SUPPORT_MEMORY_H

#include <string.h>

#include "stochopt.h"

typedef struct memory {
    const char *next, *end;
    int64_t step; /* the most that one read gives */
    int64_t reads;
} memory;

static inline int64_t read_memory(void *user, void *buffer, int64_t size, sto_error *) {
    memory *m = user;
    int64_t count = m->end - m->next;
    if (count > size) count = size;
    if (m->step && count > m->step) count = m->step;
    memcpy(buffer, m->next, (size_t)count);
    m->next += count;
    m->reads++;
    return count;
}

static inline memory memory_of(const char *text, int64_t step) { return (memory){text, text + strlen(text), step, 0}; }

#endif
