#include "io/text/dictionary.h"

#include <stdlib.h>

enum { MOST_KEYS = 1 << 29 };

static sto_slot *probe(const sto_dictionary *dictionary, uint32_t hash, int32_t wanted_id) {
    sto_slot *slots = dictionary->slots.data;
    while (slots[hash & dictionary->mask].id != wanted_id) hash++;
    return &slots[hash & dictionary->mask];
}

static void place(sto_dictionary *dictionary, int32_t id) {
    const sto_key key = sto_dictionary_key(dictionary, id);
    const uint32_t hash = sto_hash(key);
    *probe(dictionary, hash, -1) = sto_slot_for(key, hash, id);
}

static bool rebuild(sto_dictionary *dictionary, int64_t slots) {
    if (!sto_buffer_resize(&dictionary->slots, slots * (int64_t)sizeof(sto_slot))) return false;
    memset(dictionary->slots.data, -1, (size_t)dictionary->slots.size);
    dictionary->mask = (uint32_t)(slots - 1);
    for (int32_t id = 0; id < dictionary->count; id++) place(dictionary, id);
    return true;
}

/* Small tables are kept sparse, since a second probe is a mispredicted branch. */
static bool make_room(sto_dictionary *dictionary, int64_t length) {
    const int64_t slots = STO_COUNT(dictionary->slots, sto_slot);
    const bool crowded = (int64_t)dictionary->count * (slots < 1 << 14 ? 8 : 2) >= slots;
    return dictionary->count < MOST_KEYS && (!crowded || rebuild(dictionary, slots ? 2 * slots : 64)) &&
           sto_buffer_reserve(&dictionary->entries, dictionary->entries.size + (int64_t)sizeof(sto_entry)) &&
           sto_buffer_reserve(&dictionary->bytes, dictionary->bytes.size + length + 1);
}

int32_t sto_dictionary_add(sto_dictionary *dictionary, sto_key key) {
    const int32_t known = sto_dictionary_find(dictionary, key);
    if (known >= 0 || !make_room(dictionary, sto_length(key.name))) return known;
    const sto_entry entry = {dictionary->bytes.size, (int32_t)sto_length(key.name), key.group};
    sto_buffer_append(&dictionary->entries, &entry, sizeof entry);
    sto_buffer_append(&dictionary->bytes, key.name.begin, entry.length);
    sto_buffer_append(&dictionary->bytes, "", 1);
    place(dictionary, dictionary->count);
    return dictionary->count++;
}

/* Keys leave in the reverse of the order in which they were placed, so no probe is cut short. */
void sto_dictionary_truncate(sto_dictionary *dictionary, int32_t count) {
    while (dictionary->count > count) {
        const int32_t id = --dictionary->count;
        probe(dictionary, sto_hash(sto_dictionary_key(dictionary, id)), id)->id = -1;
        dictionary->bytes.size = STO_ITEMS(dictionary->entries, sto_entry)[id].start;
        dictionary->entries.size -= (int64_t)sizeof(sto_entry);
    }
}

typedef struct numbered_key {
    sto_key key;
    int32_t id;
} numbered_key;

static int compare_keys(const void *left, const void *right) {
    const sto_key a = ((const numbered_key *)left)->key, b = ((const numbered_key *)right)->key;
    return a.group != b.group ? (a.group > b.group) - (a.group < b.group) : sto_text_compare(a.name, b.name);
}

bool sto_dictionary_sort(sto_dictionary *dictionary, int32_t *new_ids) {
    const int32_t count = dictionary->count;
    numbered_key *keys = malloc(((size_t)count + 1) * sizeof *keys);
    if (!keys) return false;
    for (int32_t id = 0; id < count; id++) keys[id] = (numbered_key){sto_dictionary_key(dictionary, id), id};
    qsort(keys, (size_t)count, sizeof *keys, compare_keys);
    sto_dictionary sorted = {};
    for (int32_t id = 0; id < count && sorted.count == id; id++) {
        new_ids[keys[id].id] = sto_dictionary_add(&sorted, keys[id].key);
    }
    free(keys);
    const bool whole = sorted.count == count;
    sto_dictionary_free(whole ? dictionary : &sorted);
    if (whole) *dictionary = sorted;
    return whole;
}

void sto_dictionary_free(sto_dictionary *dictionary) {
    sto_buffer_free(&dictionary->slots);
    sto_buffer_free(&dictionary->entries);
    sto_buffer_free(&dictionary->bytes);
    *dictionary = (sto_dictionary){};
}
