#include "io/store/online_file.h"

#include <stdlib.h>

#include "base/error.h"
#include "linear/model.h"

enum { VERSION = 1 };

static const char *const tags[STO_CHECKPOINT_SECTIONS + 1] = {"SETTINGS", "RECORD",  "WEIGHTS", "SCHEMA",
                                                              "DENSE",    "learner", "stream"};
const sto_file_format sto_checkpoint_format = {"model", 2, tags};

static_assert(sizeof(sto_totals) == 184 && sizeof(sto_plane_totals) == 24 && sizeof(sto_seen_class) == 16,
              "checkpoints hold these as they are, so a change needs a new VERSION");

typedef struct shape {
    int64_t version, slots, origins, outputs, classes, cell_size;
} shape;

static void pack_learner(const sto_online *online, const sto_seen_class *classes, sto_packer *file) {
    const shape head = {VERSION,         online->slots,        online->origins,
                        online->outputs, online->info.classes, (int64_t)online->cell_size};
    sto_pack(file, &head, sizeof head);
    sto_pack(file, &online->totals, sizeof online->totals);
    sto_pack(file, classes, (size_t)head.classes * sizeof *classes);
    sto_pack(file, online->feature_of.items, (size_t)head.slots * sizeof(int32_t));
    for (int64_t k = 0; k < head.outputs; k++) {
        const sto_plane *plane = sto_plane_at(online, k);
        sto_pack(file, &plane->totals, sizeof plane->totals);
        sto_pack(file, plane->origin.items, (size_t)head.origins * sizeof(double));
        sto_pack(file, plane->cells.items, (size_t)head.slots * online->cell_size);
    }
}

sto_status sto_checkpoint_begin(const sto_online *online, const sto_model *model, const sto_seen_class *classes,
                                sto_packer *file, sto_error *error) {
    if (online->settings->own_schedule || online->settings->own_projection) {
        return STO_FAIL(error, STO_ERROR_SETTING, "a learner with a schedule or projection callback cannot be stored");
    }
    void *bytes;
    size_t size;
    STO_TRY(sto_model_to_bytes(model, &bytes, &size, error));
    *file = (sto_packer){.bytes = bytes, .size = size, .capacity = size};
    const size_t begun = sto_section_begin(file, tags[STO_LEARNER_SECTION]);
    pack_learner(online, classes, file);
    sto_section_end(file, begun);
    return STO_OK;
}

sto_status sto_online_to_bytes(const sto_online *online, void **bytes, size_t *size, sto_error *error) {
    sto_model *model;
    sto_packer file = {};
    sto_status status = sto_online_model(online, &model, error);
    if (status == STO_OK) status = sto_checkpoint_begin(online, model, online->classes.items, &file, error);
    sto_model_free(model);
    if (status == STO_OK) sto_container_end(&file);
    if (file.failed) {
        free(file.bytes);
        status = STO_OUT_OF_MEMORY(error);
    }
    *bytes = status == STO_OK ? file.bytes : nullptr;
    *size = status == STO_OK ? file.size : 0;
    return status;
}

/* ---- Reading ---- */

static sto_status damaged(sto_error *error) {
    return STO_FAIL(error, STO_ERROR_FILE, "the checkpoint is damaged: its learner does not agree with its model");
}

static bool agrees(const shape *head, const sto_online *online, const sto_model_info *model, size_t bytes_left) {
    const bool classes_agree = online->loss.classifies
                                   ? head->classes >= 0 && sto_imax(head->classes, 2) == model->classes
                                   : head->classes == 0;
    const bool outputs_agree = head->outputs == model->outputs || (head->outputs == 0 && !online->loss.classifies);
    return classes_agree && outputs_agree && head->cell_size == (int64_t)online->cell_size && head->origins >= 1 &&
           head->origins <= head->slots && head->slots <= model->features + 1 &&
           (double)head->slots * (double)head->outputs * (double)head->cell_size <= (double)bytes_left;
}

static sto_status unpack_slots(sto_unpacker *section, const shape *head, sto_online *online, sto_error *error) {
    const int32_t *features = sto_unpack(section, head->slots, sizeof *features);
    if (!features) return damaged(error);
    STO_TRY(sto_online_reserve_slots(online, head->slots, error));
    const int32_t *slot_of = online->slot_of.items;
    for (int64_t slot = 1; slot < head->slots; slot++) {
        if (features[slot] < 0 || features[slot] >= online->columns || slot_of[features[slot]]) return damaged(error);
        sto_online_admit(online, features[slot]);
    }
    return STO_OK;
}

static void unpack_into(sto_unpacker *section, void *items, int64_t count, size_t size) {
    const void *stored = sto_unpack(section, count, size);
    if (stored && count > 0) memcpy(items, stored, (size_t)count * size);
}

static bool has_sound_totals(const sto_online *online) {
    const sto_totals *totals = &online->totals;
    bool sound = sto_is_count(totals->rows) && sto_is_count(totals->rises) && sto_is_count(totals->falls);
    for (int64_t k = 0; k < online->info.classes; k++)
        sound &= sto_is_count(sto_class_at(online, k)->rows) && !isnan(sto_class_at(online, k)->value);
    return sound;
}

static sto_status unpack_learner(sto_unpacker *section, const sto_model *model, sto_online *online, sto_error *error) {
    const shape *head = sto_unpack(section, 1, sizeof *head);
    if (head && head->version > VERSION)
        return STO_FAIL(error, STO_ERROR_FILE, "the checkpoint needs a later stochopt");
    if (!head || !agrees(head, online, &model->info, section->left)) return damaged(error);
    if (!sto_room_reserve(&online->classes, head->classes, 0, sizeof(sto_seen_class))) return STO_OUT_OF_MEMORY(error);
    unpack_into(section, &online->totals, 1, sizeof online->totals);
    unpack_into(section, online->classes.items, head->classes, sizeof(sto_seen_class));
    online->info.classes = head->classes;
    online->origins = head->origins;
    if (!has_sound_totals(online)) return damaged(error);
    STO_TRY(sto_online_widen(online, model->info.features, error));
    STO_TRY(unpack_slots(section, head, online, error));
    if (head->outputs > 0) STO_TRY(sto_online_add_outputs(online, head->outputs, error));
    for (int64_t k = 0; k < head->outputs; k++) {
        sto_plane *plane = sto_plane_at(online, k);
        unpack_into(section, &plane->totals, 1, sizeof plane->totals);
        unpack_into(section, plane->origin.items, head->origins, sizeof(double));
        unpack_into(section, plane->cells.items, head->slots, online->cell_size);
    }
    sto_online_summarise(online);
    return section->failed ? damaged(error) : STO_OK;
}

static sto_status unpack_checkpoint(const void *aligned, size_t size, sto_online **online, sto_error *error) {
    sto_unpacker sections[STO_CHECKPOINT_SECTIONS];
    sto_model *model;
    STO_TRY(sto_container_open(aligned, size, &sto_checkpoint_format, sections, error));
    if (sections[STO_LEARNER_SECTION].failed)
        return STO_FAIL(error, STO_ERROR_FILE, "the model holds no online learner");
    STO_TRY(sto_model_from_bytes(aligned, size, &model, error));
    sto_status status = sto_online_blank(model->settings, online, error);
    if (status == STO_OK) status = unpack_learner(&sections[STO_LEARNER_SECTION], model, *online, error);
    sto_model_free(model);
    if (status == STO_OK) return STO_OK;
    sto_online_free(*online);
    *online = nullptr;
    return status;
}

sto_status sto_online_from_bytes(const void *bytes, size_t size, sto_online **online, sto_error *error) {
    *online = nullptr;
    if ((uintptr_t)bytes % 8 == 0) return unpack_checkpoint(bytes, size, online, error);
    sto_packer copy = {};
    sto_pack(&copy, bytes, size);
    const sto_status status =
        copy.failed ? STO_OUT_OF_MEMORY(error) : unpack_checkpoint(copy.bytes, size, online, error);
    free(copy.bytes);
    return status;
}
