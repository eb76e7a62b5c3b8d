/* Choosing among kernels that were compiled once per instruction set. */
#ifndef STO_BASE_CPU_H
#define STO_BASE_CPU_H

#include "stochopt.h"

typedef enum sto_isa { STO_ISA_BASELINE, STO_ISA_AVX2, STO_ISA_AVX512 } sto_isa;

/* The best that the CPU has, or the one that STOCHOPT_ISA names if that is lower. */
sto_isa sto_cpu_isa();

/* The cores that this process may run on. */
int sto_cpu_count();

/* The machine's, in bytes. */
double sto_physical_memory();

/* A kernel source defines `const type STO_PER_ISA(name)`; its user declares the copies and picks one. */
#define STO_JOIN_(a, b) a##_##b
#define STO_JOIN(a, b) STO_JOIN_(a, b)
#define STO_PER_ISA(name) STO_JOIN(name, STO_ISA_NAME)
#if defined(__x86_64__)
#define STO_DECLARE_PER_ISA(type, name) extern const type name##_baseline, name##_avx2, name##_avx512
#define STO_PICK_ISA(name)                                                                                             \
    ((const typeof(name##_baseline) *[]){&name##_baseline, &name##_avx2, &name##_avx512}[sto_cpu_isa()])
#else
#define STO_DECLARE_PER_ISA(type, name) extern const type name##_baseline
#define STO_PICK_ISA(name) (&name##_baseline)
#endif

#endif
