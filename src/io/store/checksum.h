/* XXH64 (Yann Collet's specification), which runs at the speed of memory with no table and no special instruction. */
#ifndef STO_IO_STORE_CHECKSUM_H
#define STO_IO_STORE_CHECKSUM_H

#include <stddef.h>
#include <stdint.h>

uint64_t sto_checksum(const void *bytes, size_t size, uint64_t seed);

#endif
