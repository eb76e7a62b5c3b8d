#include "io/store/bytes.h"

#include <stdlib.h>
#include <string.h>

static void reserve(sto_packer *packer, size_t needed) {
    if (packer->bytes && needed <= packer->capacity) return;
    const size_t capacity = needed + packer->capacity + 256;
    unsigned char *bytes = realloc(packer->bytes, capacity);
    packer->failed = !bytes;
    if (!bytes) return;
    packer->bytes = bytes;
    packer->capacity = capacity;
}

void *sto_pack_room(sto_packer *packer, size_t size) {
    const size_t padded = sto_padded(size);
    if (!packer->failed) reserve(packer, packer->size + padded);
    if (packer->failed) return nullptr;
    unsigned char *room = packer->bytes + packer->size;
    memset(room + size, 0, padded - size);
    packer->size += padded;
    return room;
}

void sto_pack(sto_packer *packer, const void *bytes, size_t size) {
    void *room = sto_pack_room(packer, size);
    if (room && size > 0) memcpy(room, bytes, size);
}

void sto_pack_integer(sto_packer *packer, int64_t value) { sto_pack(packer, &value, sizeof value); }

void sto_pack_real(sto_packer *packer, double value) { sto_pack(packer, &value, sizeof value); }

void sto_pack_text(sto_packer *packer, const char *text) {
    const size_t size = strlen(text) + 1;
    sto_pack_integer(packer, (int64_t)size);
    sto_pack(packer, text, size);
}

const void *sto_unpack(sto_unpacker *unpacker, int64_t count, size_t size) {
    unpacker->failed |= (uint64_t)count > unpacker->left / 8 * 8 / size;
    if (unpacker->failed) return nullptr;
    const void *items = unpacker->next;
    const size_t padded = sto_padded((size_t)count * size);
    unpacker->next += padded;
    unpacker->left -= padded;
    return items;
}

int64_t sto_unpack_integer(sto_unpacker *unpacker) {
    const int64_t *value = sto_unpack(unpacker, 1, sizeof *value);
    return value ? *value : 0;
}

double sto_unpack_real(sto_unpacker *unpacker) {
    const double *value = sto_unpack(unpacker, 1, sizeof *value);
    return value ? *value : 0;
}

const char *sto_unpack_text(sto_unpacker *unpacker) {
    const int64_t size = sto_unpack_integer(unpacker);
    const char *text = sto_unpack(unpacker, size, 1);
    if (text && size > 0 && text[size - 1] == '\0') return text;
    unpacker->failed = true;
    return "";
}
