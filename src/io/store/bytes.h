/* Values to and from the bytes of a stored file. Every item takes a multiple of 8 bytes, so arrays stay aligned. */
#ifndef STO_IO_STORE_BYTES_H
#define STO_IO_STORE_BYTES_H

#include "stochopt.h"

#if __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "Stored files are little-endian, and are read in place"
#endif

static inline size_t sto_padded(size_t size) { return (size + 7) / 8 * 8; }

/* Starts zeroed. Pack everything, then test `failed` once; the owner frees `bytes`. */
typedef struct sto_packer {
    unsigned char *bytes;
    size_t size, capacity;
    bool failed;
} sto_packer;

/* Appends `size` bytes for the caller to fill, and their padding. Returns null if memory is short. */
void *sto_pack_room(sto_packer *packer, size_t size);
void sto_pack(sto_packer *packer, const void *bytes, size_t size);
void sto_pack_integer(sto_packer *packer, int64_t value);
void sto_pack_real(sto_packer *packer, double value);
void sto_pack_text(sto_packer *packer, const char *text);

/* Reading past the end sets `failed` and gives zero, null or "", so it too is enough to test once. */
typedef struct sto_unpacker {
    const unsigned char *next;
    size_t left;
    bool failed;
} sto_unpacker;

/* Returns `count` items of `size` bytes, in place. */
const void *sto_unpack(sto_unpacker *unpacker, int64_t count, size_t size);
int64_t sto_unpack_integer(sto_unpacker *unpacker);
double sto_unpack_real(sto_unpacker *unpacker);
const char *sto_unpack_text(sto_unpacker *unpacker);

/* Whether a stored number is safe to add to and count on from. */
static inline bool sto_is_count(int64_t number) { return number >= 0 && number < INT64_MAX / 4; }

#endif
