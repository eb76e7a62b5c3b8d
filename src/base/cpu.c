#include "base/cpu.h"

#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char *const isa_names[] = {"baseline", "avx2", "avx512"};

static sto_isa best_isa() {
#if defined(__x86_64__)
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma") || !__builtin_cpu_supports("bmi2")) {
        return STO_ISA_BASELINE;
    }
    const bool avx512 =
        __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512bw");
    return avx512 ? STO_ISA_AVX512 : STO_ISA_AVX2;
#else
    return STO_ISA_BASELINE;
#endif
}

sto_isa sto_cpu_isa() {
    const sto_isa best = best_isa();
    const char *forced = getenv("STOCHOPT_ISA");
    for (sto_isa isa = STO_ISA_BASELINE; forced && isa < best; isa++) {
        if (strcmp(forced, isa_names[isa]) == 0) return isa;
    }
    return best;
}

const char *sto_instruction_set() { return isa_names[sto_cpu_isa()]; }

int sto_cpu_count() {
#ifdef CPU_COUNT
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) return CPU_COUNT(&allowed);
#endif
    const long online = sysconf(_SC_NPROCESSORS_ONLN);
    return online > 0 ? (int)online : 1;
}

double sto_physical_memory() { return (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE); }
