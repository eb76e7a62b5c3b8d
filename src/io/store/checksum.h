/* Yann Collet's xxHash, which needs no special instruction. */
#ifndef STO_IO_STORE_CHECKSUM_H
#define STO_IO_STORE_CHECKSUM_H

#include "base/cpu.h"
#include "base/link.h"

/* XXH64. */
uint64_t sto_checksum(const void *bytes, size_t size, uint64_t seed);

/* The same, from workers that all have the bytes mapped. Each reads only its share, and hands on what it has found. */
uint64_t sto_checksum_together(sto_link *link, const void *bytes, size_t size, uint64_t seed);

enum { STO_LEAST_LONG_INPUT = 241 };

typedef struct sto_checksum_kernels {
    /* XXH3's 64 bits, for STO_LEAST_LONG_INPUT bytes or more. It vectorises, and XXH64 cannot. */
    uint64_t (*hash_long)(const void *bytes, size_t size);
} sto_checksum_kernels;

STO_DECLARE_PER_ISA(sto_checksum_kernels, sto_checksum_kernels);

#endif
