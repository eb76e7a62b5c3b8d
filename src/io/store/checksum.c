#include "io/store/checksum.h"

#include <string.h>

static const uint64_t P1 = 0x9E3779B185EBCA87, P2 = 0xC2B2AE3D27D4EB4F, P3 = 0x165667B19E3779F9,
                      P4 = 0x85EBCA77C2B2AE63, P5 = 0x27D4EB2F165667C5;

enum { LANES = 4, STRIPE = 8 * LANES };

static uint64_t rotate(uint64_t x, int bits) { return x << bits | x >> (64 - bits); }

static uint64_t load(const unsigned char *bytes, size_t size) {
    uint64_t word = 0;
    memcpy(&word, bytes, size);
    return word;
}

static uint64_t absorb(uint64_t lane, uint64_t word) { return rotate(lane + word * P2, 31) * P1; }

static uint64_t hash_stripes(const unsigned char *bytes, size_t stripes, uint64_t seed) {
    uint64_t lanes[LANES] = {seed + P1 + P2, seed + P2, seed, seed - P1};
    for (size_t s = 0; s < stripes; s++) {
        for (size_t i = 0; i < LANES; i++) lanes[i] = absorb(lanes[i], load(bytes + s * STRIPE + 8 * i, 8));
    }
    uint64_t hash = rotate(lanes[0], 1) + rotate(lanes[1], 7) + rotate(lanes[2], 12) + rotate(lanes[3], 18);
    for (size_t i = 0; i < LANES; i++) hash = (hash ^ absorb(0, lanes[i])) * P1 + P4;
    return hash;
}

uint64_t sto_checksum(const void *bytes, size_t size, uint64_t seed) {
    const unsigned char *in = bytes;
    uint64_t hash = (size >= STRIPE ? hash_stripes(in, size / STRIPE, seed) : seed + P5) + size;
    size_t at = size / STRIPE * STRIPE;
    for (; at + 8 <= size; at += 8) hash = rotate(hash ^ absorb(0, load(in + at, 8)), 27) * P1 + P4;
    for (; at + 4 <= size; at += 4) hash = rotate(hash ^ load(in + at, 4) * P1, 23) * P2 + P3;
    for (; at < size; at++) hash = rotate(hash ^ in[at] * P5, 11) * P1;
    hash = (hash ^ hash >> 33) * P2;
    hash = (hash ^ hash >> 29) * P3;
    return hash ^ hash >> 32;
}
