/* Random numbers keyed by seed, stream and position, so that any draw can be repeated without the ones before it. */
#ifndef STO_BASE_RANDOM_H
#define STO_BASE_RANDOM_H

#include <stdint.h>

/* Steele, Lea and Flood's SplitMix64, indexed instead of stepped. */
static inline uint64_t sto_random(uint64_t key, uint64_t position) {
    uint64_t z = key + (position + 1) * 0x9e3779b97f4a7c15U;
    z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9U;
    z = (z ^ (z >> 27)) * 0x94d049bb133111ebU;
    return z ^ (z >> 31);
}

/* The key of one stream, such as an epoch. */
static inline uint64_t sto_random_key(int64_t seed, int64_t stream) {
    return sto_random(sto_random((uint64_t)seed, 0), (uint64_t)stream);
}

/* Uniform on [0, 1). */
static inline double sto_random_unit(uint64_t key, int64_t position) {
    return (double)(int64_t)(sto_random(key, (uint64_t)position) >> 11) * 0x1p-53;
}

/* Uniform on 0 … bound - 1. */
static inline int64_t sto_random_below(uint64_t key, int64_t position, int64_t bound) {
    return (int64_t)(((__uint128_t)sto_random(key, (uint64_t)position) * (uint64_t)bound) >> 64);
}

static inline void sto_shuffle(uint64_t key, int64_t *items, int64_t count) {
    for (int64_t i = 1; i < count; i++) {
        const int64_t other = sto_random_below(key, i, i + 1), item = items[i];
        items[i] = items[other];
        items[other] = item;
    }
}

/* Fills `order` with a permutation of 0 … count - 1. */
static inline void sto_permutation(uint64_t key, int64_t *order, int64_t count) {
    for (int64_t i = 0; i < count; i++) order[i] = i;
    sto_shuffle(key, order, count);
}

#endif
