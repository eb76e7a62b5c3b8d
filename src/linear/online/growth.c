/* Room for new features and new classes. */
#include <string.h>

#include "base/error.h"
#include "linear/online/learner.h"

bool sto_room_reserve(sto_room *room, int64_t count, int64_t kept, size_t size) {
    if (count <= room->capacity) return true;
    sto_room larger = {.capacity = sto_imax(count, 4 * room->capacity)};
    larger.items = sto_arena_alloc(&larger.arena, larger.capacity, size);
    if (!larger.items) return false;
    if (room->items) memcpy(larger.items, room->items, (size_t)kept * size);
    sto_arena_free(&room->arena);
    *room = larger;
    return true;
}

sto_status sto_online_widen(sto_online *online, int64_t columns, sto_error *error) {
    if (columns <= online->columns) return STO_OK;
    if (columns >= INT32_MAX) {
        return STO_FAIL(error, STO_ERROR_LIMIT, "there are %lld features, and the limit is %d", (long long)columns,
                        INT32_MAX - 1);
    }
    const sto_set set = sto_set_of(online->settings);
    STO_TRY(sto_set_check(&set, columns, error));
    STO_TRY(sto_check_count("penalty_factors", online->penalties.factors, columns, error));
    STO_TRY(sto_check_count("penalty_scales", online->penalties.scales, columns, error));
    if (columns > online->slot_of.capacity) {
        if (!sto_room_reserve(&online->slot_of, columns, 0, sizeof(int32_t))) return STO_OUT_OF_MEMORY(error);
        int32_t *slot_of = online->slot_of.items;
        for (int32_t slot = 1; slot < online->slots; slot++) slot_of[sto_slot_feature(online, slot)] = slot;
    }
    online->columns = columns;
    return STO_OK;
}

/* The planes grow first, so that the capacity of feature_of speaks for them all. */
sto_status sto_online_reserve_slots(sto_online *online, int64_t count, sto_error *error) {
    if (count <= online->feature_of.capacity) return STO_OK;
    count = sto_imax(count, 4 * online->feature_of.capacity);
    bool enough = true;
    for (int64_t k = 0; enough && k < online->outputs; k++) {
        enough = sto_room_reserve(&sto_plane_at(online, k)->cells, count, online->slots, online->cell_size);
    }
    enough = enough && sto_room_reserve(&online->feature_of, count, online->slots, sizeof(int32_t));
    return enough ? STO_OK : STO_OUT_OF_MEMORY(error);
}

static bool reserve_outputs(sto_online *online, int64_t outputs) {
    const int64_t width = (1 + STO_PACES) * outputs;
    if (!sto_room_reserve(&online->by_output, outputs + 2 * width, 0, sizeof(double))) return false;
    online->labels = online->by_output.items;
    online->scores = online->labels + outputs;
    online->slopes = online->scores + width;
    if (!sto_room_reserve(&online->planes, outputs, online->planes.capacity, sizeof(sto_plane))) return false;
    for (int64_t k = online->outputs; k < outputs; k++) {
        sto_plane *plane = sto_plane_at(online, k);
        if (!sto_room_reserve(&plane->cells, online->feature_of.capacity, 0, online->cell_size)) return false;
        if (!sto_room_reserve(&plane->origin, online->origins, 0, sizeof(double))) return false;
    }
    return true;
}

sto_status sto_online_add_outputs(sto_online *online, int64_t outputs, sto_error *error) {
    if (!reserve_outputs(online, outputs)) return STO_OUT_OF_MEMORY(error);
    online->outputs = outputs;
    online->loss = sto_loss_of(online->settings, outputs);
    return STO_OK;
}

/* The one score of two classes becomes a score for each, with the same odds between them. */
static void split_plane(sto_online *online) {
    sto_plane *first = sto_plane_at(online, 0), *second = sto_plane_at(online, 1);
    second->totals = first->totals;
    memcpy(second->cells.items, first->cells.items, (size_t)online->slots * online->cell_size);
    memcpy(second->origin.items, first->origin.items, (size_t)online->origins * sizeof(double));
    const double factor = online->totals.favours * (online->loss.family == STO_SOFTMAX ? 0.5 : 1);
    online->engine->scale(online, first, -factor);
    online->engine->scale(online, second, factor);
}

/* One score must favour the larger class, or bounds on the weights would have the wrong sign. Until the second class
 * comes, a positive label is taken for the larger. */
static void orient(sto_online *online, int64_t count, double value) {
    const double favours = (count == 1 ? value > 0 : sto_class_at(online, 0)->value > value) ? -1 : 1;
    if (count == 2 && favours != online->totals.favours) online->engine->scale(online, sto_plane_at(online, 0), -1);
    online->totals.favours = favours;
}

sto_status sto_online_add_class(sto_online *online, double value, sto_error *error) {
    const int64_t count = online->info.classes + 1;
    if (count > STO_MOST_CLASSES) {
        return STO_FAIL(error, STO_ERROR_LIMIT,
                        "the labels have more than %d classes; for amounts, choose a loss such as squared",
                        STO_MOST_CLASSES);
    }
    if (!sto_room_reserve(&online->classes, count, count - 1, sizeof(sto_seen_class))) return STO_OUT_OF_MEMORY(error);
    if (count >= 3) STO_TRY(sto_online_add_outputs(online, count, error));
    if (count == 3) split_plane(online);
    if (count < 3) orient(online, count, value);
    *sto_class_at(online, online->info.classes++) = (sto_seen_class){value + 0.0, 0};
    return STO_OK;
}
