/* What the programs in this folder share. */
#ifndef BENCH_PROGRAM_H
#define BENCH_PROGRAM_H

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "stochopt.h"

static inline double now() {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static inline void check(sto_status status, const sto_error *error) {
    if (status == STO_OK) return;
    fprintf(stderr, "%s\n", error->message);
    exit(1);
}

#endif
