/* Numbers each distinct key from 0, in the order of arrival. */
#ifndef STO_IO_TEXT_DICTIONARY_H
#define STO_IO_TEXT_DICTIONARY_H

#include "io/text/buffer.h"
#include "io/text/text.h"

/* A name within a group, such as a value within a column. */
typedef struct sto_key {
    int32_t group;
    sto_text name;
} sto_key;

typedef struct sto_entry {
    int64_t start;
    int32_t length, group;
} sto_entry;

/* Holds all of a short key, so that finding one reads nothing else. */
typedef struct sto_slot {
    uint64_t word;  /* a name of up to 8 bytes, or the hash of a longer one */
    uint32_t shape; /* the group, which is below 2^24, and the length */
    int32_t id;     /* -1 if free */
} sto_slot;

/* Starts zeroed. Threads may look up at once. */
typedef struct sto_dictionary {
    int32_t count;
    uint32_t mask; /* slots - 1 */
    sto_buffer slots, entries, bytes;
} sto_dictionary;

/* Up to 8 bytes as one word. Texts of one length give the same word only if they are the same. */
static inline uint64_t sto_load_short(const char *p, int64_t length) {
    if (length >= 4) {
        uint32_t first, last;
        memcpy(&first, p, sizeof first);
        memcpy(&last, p + length - 4, sizeof last);
        return (uint64_t)last << 32 | first;
    }
    const unsigned char *bytes = (const unsigned char *)p;
    return length ? (uint64_t)bytes[0] << 16 | (uint64_t)bytes[length / 2] << 8 | bytes[length - 1] : 0;
}

static inline uint64_t sto_mix(uint64_t x) {
    const __uint128_t product = (__uint128_t)x * 0x9e3779b97f4a7c15U;
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

/* Stored models with hashed features depend on these bits, so they can never change. */
static inline uint32_t sto_hash(sto_key key) {
    uint64_t state = sto_mix((uint64_t)key.group << 32 | (uint64_t)sto_length(key.name));
    const char *p = key.name.begin;
    for (; key.name.end - p > 8; p += 8) state = sto_mix(state ^ sto_load_short(p, 8));
    return (uint32_t)sto_mix(sto_mix(state ^ sto_load_short(p, key.name.end - p)));
}

/* The name is followed by a NUL, and lasts until the next key is added. */
static inline sto_key sto_dictionary_key(const sto_dictionary *dictionary, int64_t id) {
    const sto_entry entry = STO_ITEMS(dictionary->entries, sto_entry)[id];
    const char *name = STO_ITEMS(dictionary->bytes, char) + entry.start;
    return (sto_key){entry.group, {name, name + entry.length}};
}

static inline sto_slot sto_slot_for(sto_key key, uint32_t hash, int32_t id) {
    const int64_t length = sto_length(key.name);
    const uint32_t shape = (uint32_t)key.group << 8 | (uint32_t)(length < 255 ? length : 255);
    return (sto_slot){length > 8 ? hash : sto_load_short(key.name.begin, length), shape, id};
}

/* The key's number, or -1. */
static inline int32_t sto_dictionary_find(const sto_dictionary *dictionary, sto_key key) {
    if (dictionary->count == 0) return -1;
    const uint32_t hash = sto_hash(key);
    const sto_slot wanted = sto_slot_for(key, hash, -1);
    for (uint32_t at = hash;; at++) {
        const sto_slot slot = STO_ITEMS(dictionary->slots, sto_slot)[at & dictionary->mask];
        if (slot.id < 0) return -1;
        if (slot.word != wanted.word || slot.shape != wanted.shape) continue;
        if (sto_length(key.name) <= 8 || sto_text_equal(key.name, sto_dictionary_key(dictionary, slot.id).name)) {
            return slot.id;
        }
    }
}

/* The key's number, which is a new one if need be; or -1 if memory is short. */
int32_t sto_dictionary_add(sto_dictionary *dictionary, sto_key key);

/* Forgets every key but the first `count`. */
void sto_dictionary_truncate(sto_dictionary *dictionary, int32_t count);

/* Renumbers the keys by group and then name, and writes each one's new number at its old one. */
bool sto_dictionary_sort(sto_dictionary *dictionary, int32_t *new_ids);
void sto_dictionary_free(sto_dictionary *dictionary);

#endif
