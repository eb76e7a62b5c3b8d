/* XXH3's 64-bit hash of a long input, by Yann Collet's specification. */
#include <string.h>

#include "io/store/checksum.h"

enum { LANES = 8, STRIPE = 8 * LANES, STRIPES = 16, BLOCK = STRIPES * STRIPE };

static const uint64_t SECRET[] = {0xBE4BA423396CFEB8, 0x1CAD21F72C81017C, 0xDB979083E96DD4DE, 0x1F67B3B7A4A44072,
                                  0x78E5C0CC4EE679CB, 0x2172FFCC7DD05A82, 0x8E2443F7744608B8, 0x4C263A81E69035E0,
                                  0xCB00C391BB52283C, 0xA32E531B8B65D088, 0x4EF90DA297486471, 0xD8ACDEA946EF1938,
                                  0x3F349CE33F76FAA8, 0x1D4F0BC7C7BBDCF9, 0x3159B4CD4BE0518A, 0x647378D9C97E9FC8,
                                  0xC3EBD33483ACC5EA, 0xEB6313FAFFA081C5, 0x49DAF0B751DD0D17, 0x9E68D429265516D3,
                                  0xFCA1477D58BE162B, 0xCE31D07AD1B8F88F, 0x280416958F3ACB45, 0x7E404BBBCAFBD7AF};
static const uint64_t START[LANES] = {0xC2B2AE3D,         0x9E3779B185EBCA87, 0xC2B2AE3D27D4EB4F, 0x165667B19E3779F9,
                                      0x85EBCA77C2B2AE63, 0x85EBCA77,         0x27D4EB2F165667C5, 0x9E3779B1};

static inline uint64_t word_at(const void *bytes, size_t offset) {
    uint64_t word;
    memcpy(&word, (const char *)bytes + offset, sizeof word);
    return word;
}

/* Each lane gains the product of its keyed word's halves, and its neighbour's word as it is. */
static inline void absorb(uint64_t *restrict lanes, const char *in, size_t stripes, size_t secret_offset) {
    uint64_t products[LANES] = {}, words[LANES] = {};
    for (size_t s = 0; s < stripes; s++) {
#pragma omp simd
        for (size_t i = 0; i < LANES; i++) {
            const uint64_t word = word_at(in, s * STRIPE + 8 * i);
            const uint64_t keyed = word ^ word_at(SECRET, secret_offset + 8 * (s + i));
            products[i] += (keyed & UINT32_MAX) * (keyed >> 32);
            words[i] += word;
        }
    }
    for (size_t i = 0; i < LANES; i++) lanes[i] += products[i] + words[i ^ 1];
}

static uint64_t merge(const uint64_t *lanes, uint64_t hash) {
    for (size_t i = 0; i < LANES; i += 2) {
        const __uint128_t product =
            (__uint128_t)(lanes[i] ^ word_at(SECRET, 11 + 8 * i)) * (lanes[i + 1] ^ word_at(SECRET, 19 + 8 * i));
        hash += (uint64_t)product ^ (uint64_t)(product >> 64);
    }
    hash = (hash ^ hash >> 37) * 0x165667919E3779F9;
    return hash ^ hash >> 32;
}

static uint64_t hash_long(const void *bytes, size_t size) {
    uint64_t lanes[LANES];
    memcpy(lanes, START, sizeof lanes);
    const char *in = bytes, *end = in + size;
    for (; end - in > BLOCK; in += BLOCK) {
        absorb(lanes, in, STRIPES, 0);
        for (size_t i = 0; i < LANES; i++) lanes[i] = (lanes[i] ^ lanes[i] >> 47 ^ SECRET[STRIPES + i]) * 0x9E3779B1;
    }
    absorb(lanes, in, (size_t)(end - in - 1) / STRIPE, 0);
    absorb(lanes, end - STRIPE, 1, sizeof SECRET - STRIPE - 7);
    return merge(lanes, size * 0x9E3779B185EBCA87);
}

const sto_checksum_kernels STO_PER_ISA(sto_checksum_kernels) = {hash_long};
