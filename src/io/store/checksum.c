#include "io/store/checksum.h"

#include <string.h>

static constexpr uint64_t P1 = 0x9E3779B185EBCA87;
static constexpr uint64_t P2 = 0xC2B2AE3D27D4EB4F;
static constexpr uint64_t P3 = 0x165667B19E3779F9;
static constexpr uint64_t P4 = 0x85EBCA77C2B2AE63;
static constexpr uint64_t P5 = 0x27D4EB2F165667C5;

enum { LANES = 4, STRIPE = 8 * LANES, PAGE = 4096 };

static uint64_t rotate(uint64_t x, int bits) { return x << bits | x >> (64 - bits); }

static uint64_t load(const unsigned char *bytes, size_t size) {
    uint64_t word = 0;
    memcpy(&word, bytes, size);
    return word;
}

static uint64_t absorb(uint64_t lane, uint64_t word) { return rotate(lane + word * P2, 31) * P1; }

/* In halves, which a double holds exactly. */
static void hand_on(sto_link *link, int64_t from, uint64_t lanes[LANES]) {
    double halves[2 * LANES] = {};
    for (size_t i = 0; i < LANES && from == sto_link_rank(link); i++) {
        halves[2 * i] = (uint32_t)lanes[i];
        halves[2 * i + 1] = (uint32_t)(lanes[i] >> 32);
    }
    sto_link_sum(link, halves, 2 * LANES);
    for (size_t i = 0; i < LANES; i++) lanes[i] = (uint64_t)halves[2 * i] | (uint64_t)halves[2 * i + 1] << 32;
}

static uint64_t hash_stripes(sto_link *link, const unsigned char *bytes, size_t stripes, uint64_t seed) {
    uint64_t lanes[LANES] = {seed + P1 + P2, seed + P2, seed, seed - P1};
    const size_t own = (size_t)sto_link_rank(link), workers = (size_t)sto_link_size(link);
    const size_t begin = stripes * own / workers, end = stripes * (own + 1) / workers;
    /* The workers fetch their pages from the disk all at once, before they take turns. */
    for (size_t at = begin * STRIPE; link && at < end * STRIPE; at += PAGE)
        (void)*(const volatile unsigned char *)(bytes + at);
    for (size_t rank = 0; rank < workers; rank++) {
        for (size_t s = begin; rank == own && s < end; s++) {
            for (size_t i = 0; i < LANES; i++) lanes[i] = absorb(lanes[i], load(bytes + s * STRIPE + 8 * i, 8));
        }
        if (link) hand_on(link, (int64_t)rank, lanes);
    }
    uint64_t hash = rotate(lanes[0], 1) + rotate(lanes[1], 7) + rotate(lanes[2], 12) + rotate(lanes[3], 18);
    for (size_t i = 0; i < LANES; i++) hash = (hash ^ absorb(0, lanes[i])) * P1 + P4;
    return hash;
}

uint64_t sto_checksum_together(sto_link *link, const void *bytes, size_t size, uint64_t seed) {
    const unsigned char *in = bytes;
    uint64_t hash = (size >= STRIPE ? hash_stripes(link, in, size / STRIPE, seed) : seed + P5) + size;
    size_t at = size / STRIPE * STRIPE;
    for (; at + 8 <= size; at += 8) hash = rotate(hash ^ absorb(0, load(in + at, 8)), 27) * P1 + P4;
    for (; at + 4 <= size; at += 4) hash = rotate(hash ^ load(in + at, 4) * P1, 23) * P2 + P3;
    for (; at < size; at++) hash = rotate(hash ^ in[at] * P5, 11) * P1;
    hash = (hash ^ hash >> 33) * P2;
    hash = (hash ^ hash >> 29) * P3;
    return hash ^ hash >> 32;
}

uint64_t sto_checksum(const void *bytes, size_t size, uint64_t seed) {
    return sto_checksum_together(nullptr, bytes, size, seed);
}
