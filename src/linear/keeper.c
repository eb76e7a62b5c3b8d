#include "linear/keeper.h"

#include <stdlib.h>
#include <string.h>

static bool make_room(sto_keeper *keeper, size_t size) {
    if (size <= keeper->room - keeper->size) return true;
    const size_t room = keeper->size + size + keeper->size / 2;
    char *bytes = keeper->loading ? nullptr : realloc(keeper->bytes, room);
    if (!bytes) return false;
    keeper->bytes = bytes;
    keeper->room = room;
    return true;
}

void sto_keep_bytes(sto_keeper *keeper, void *state, size_t size) {
    keeper->failed = keeper->failed || !make_room(keeper, size);
    if (keeper->failed || size == 0) return;
    char *place = keeper->bytes + keeper->size;
    memcpy(keeper->loading ? state : place, keeper->loading ? place : state, size);
    keeper->size += size;
}

int64_t sto_keep_count(sto_keeper *keeper, int64_t value, int64_t most) {
    STO_KEEP(keeper, value);
    keeper->failed |= value < 0 || value > most;
    return keeper->failed && keeper->loading ? 0 : value;
}

void sto_keep_rising(sto_keeper *keeper, int64_t *indices, int64_t count, int64_t most) {
    for (int64_t i = 0; i < count && !keeper->failed; i++) {
        indices[i] = sto_keep_count(keeper, indices[i], most);
        keeper->failed |= i > 0 && indices[i] <= indices[i - 1];
    }
}
