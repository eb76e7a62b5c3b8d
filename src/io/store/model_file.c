/* What a model file holds. docs/stored-files.md gives the layout. */
#include <stdckdint.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "io/schema/schema.h"
#include "io/store/container.h"
#include "io/store/replace.h"
#include "linear/model.h"

enum { SETTINGS, RECORD, WEIGHTS, SCHEMA, STATE, DENSE, SECTIONS };
static const char *const tags[SECTIONS + 1] = {"SETTINGS", "RECORD", "WEIGHTS", "SCHEMA", "fit", "DENSE"};
static const sto_file_format format = {"model", 2, tags};

static sto_status damaged(int section, sto_error *error) {
    return STO_FAIL(error, STO_ERROR_FILE, "the model is damaged: its section %s is missing or malformed",
                    tags[section]);
}

/* ---- Settings: those that were given, by name, so that the table may grow and change its order ---- */

enum { TEXT_VALUE = -1 }; /* in place of a count of numbers */

static void pack_setting(const sto_setting_info *info, const sto_setting_value *value, sto_packer *file) {
    sto_pack_text(file, info->name);
    if (value->text) {
        sto_pack_integer(file, TEXT_VALUE);
        sto_pack_text(file, value->text);
    } else if (info->kind == STO_SETTING_ARRAY) {
        sto_pack_integer(file, value->count);
        sto_pack(file, value->array, (size_t)value->count * sizeof(double));
    } else {
        sto_pack_integer(file, 1);
        sto_pack_real(file, value->number);
    }
}

static void pack_settings(const sto_model *model, sto_packer *file) {
    const sto_setting_info *info;
    for (int64_t i = 0; (info = sto_setting_at(i)); i++) {
        sto_setting_value value = {};
        sto_settings_get(model->settings, info->name, &value, nullptr);
        if (value.given) pack_setting(info, &value, file);
    }
}

static sto_status unpack_setting(sto_unpacker *section, sto_settings *settings, sto_error *error) {
    const char *name = sto_unpack_text(section);
    const int64_t count = sto_unpack_integer(section);
    const char *text = count == TEXT_VALUE ? sto_unpack_text(section) : nullptr;
    const double *numbers = text ? nullptr : sto_unpack(section, count, sizeof *numbers);
    if (section->failed) return damaged(SETTINGS, error);

    sto_setting_value known;
    if (sto_settings_get(nullptr, name, &known, nullptr) != STO_OK) return STO_OK; /* from a later release */
    sto_error cause;
    const sto_status status = text ? sto_settings_set(settings, name, text, &cause)
                                   : sto_settings_set_array(settings, name, numbers, count, &cause);
    if (status == STO_OK) return STO_OK;
    if (status == STO_ERROR_MEMORY) return STO_OUT_OF_MEMORY(error);
    return STO_FAIL(error, STO_ERROR_FILE, "the model needs a later stochopt: %s", cause.message);
}

static sto_status unpack_settings(sto_unpacker *section, sto_settings *settings, sto_error *error) {
    if (section->failed) return damaged(SETTINGS, error);
    while (section->left > 0) STO_TRY(unpack_setting(section, settings, error));
    return STO_OK;
}

/* ---- The record of the fit, but for its time, so that the same run gives the same file ---- */

static void pack_record(const sto_model *model, sto_packer *file) {
    const sto_model_info *info = &model->info;
    sto_pack_real(file, info->penalty.l2);
    sto_pack_real(file, info->penalty.l1);
    sto_pack_real(file, info->step);
    sto_pack_real(file, info->objective);
    sto_pack_real(file, info->gap);
    sto_pack_integer(file, info->stop);
    sto_pack_integer(file, info->epochs);
    sto_pack_integer(file, info->rows);
    sto_pack_text(file, info->engine);
}

static sto_status unpack_record(sto_unpacker *section, sto_model_info *info, sto_error *error) {
    info->penalty.l2 = sto_unpack_real(section);
    info->penalty.l1 = sto_unpack_real(section);
    info->step = sto_unpack_real(section);
    info->objective = sto_unpack_real(section);
    info->gap = sto_unpack_real(section);
    info->stop = (sto_stop)sto_unpack_integer(section);
    info->epochs = sto_unpack_integer(section);
    info->rows = sto_unpack_integer(section);
    info->engine = sto_unpack_text(section);
    return section->failed ? damaged(RECORD, error) : STO_OK;
}

/* ---- Weights: a bit for each, and the values of those that are not zero. Sparse and hashed models stay small,
 * and yet no file can ask for more than 64 times its own size in memory. Many weights with few zeros are instead
 * stored as they lie in memory, in a section of their own, so that neither a save nor a load need copy them. ---- */

enum { LEAST_DENSE = 1 << 14, SAMPLED = 1021 };

static bool is_dense(const sto_model_info *info) {
    const int64_t count = info->outputs * info->features;
    if (count < LEAST_DENSE) return false;
    int64_t zeros = 0;
    for (uint64_t i = 0; i < SAMPLED; i++) zeros += info->coef[i * 0x9E3779B97F4A7C15 % (uint64_t)count] == 0;
    return zeros < SAMPLED / 8;
}

typedef struct sparse_array {
    int64_t words;
    const uint64_t *present;
    const double *values;
} sparse_array;

static int64_t count_bits(const uint64_t *words, int64_t count) {
    int64_t bits = 0;
    for (int64_t i = 0; i < count; i++) bits += __builtin_popcountll(words[i]);
    return bits;
}

static uint64_t nonzero_bits(const double *values, int64_t count) {
    uint64_t bits = 0;
    for (int64_t i = 0; i < count && i < 64; i++) bits |= (uint64_t)(values[i] != 0) << i;
    return bits;
}

static void pack_sparse(const double *dense, int64_t count, sto_packer *file) {
    const int64_t words = (count + 63) / 64;
    const size_t start = file->size;
    for (int64_t i = 0; i < count; i += 64) sto_pack_integer(file, (int64_t)nonzero_bits(dense + i, count - i));
    if (file->failed) return;
    const int64_t nonzeros = count_bits((const uint64_t *)(file->bytes + start), words);
    double *values = sto_pack_room(file, (size_t)nonzeros * sizeof *values);
    const uint64_t *present = (const uint64_t *)(file->bytes + start);
    for (int64_t w = 0; values && w < words; w++) {
        for (uint64_t bits = present[w]; bits; bits &= bits - 1) *values++ = dense[64 * w + __builtin_ctzll(bits)];
    }
}

static sparse_array unpack_sparse(sto_unpacker *section, int64_t count) {
    sparse_array array = {.words = count / 64 + (count % 64 != 0)};
    array.present = sto_unpack(section, array.words, sizeof *array.present);
    if (!array.present) return array;
    section->failed |= count % 64 != 0 && array.present[array.words - 1] >> count % 64 != 0;
    array.values = sto_unpack(section, count_bits(array.present, array.words), sizeof *array.values);
    return array;
}

static void scatter(sparse_array array, double *dense) {
    for (int64_t w = 0; w < array.words; w++) {
        for (uint64_t bits = array.present[w]; bits; bits &= bits - 1) {
            dense[64 * w + __builtin_ctzll(bits)] = *array.values++;
        }
    }
}

static void pack_weights(const sto_model *model, sto_packer *file) {
    const sto_model_info *info = &model->info;
    sto_pack_integer(file, info->features);
    sto_pack_integer(file, info->outputs);
    sto_pack_integer(file, info->classes);
    sto_pack(file, info->class_values, (size_t)info->classes * sizeof(double));
    sto_pack(file, info->intercept, (size_t)info->outputs * sizeof(double));
    if (!is_dense(info)) pack_sparse(info->coef, info->outputs * info->features, file);
}

static sto_status unpack_shape(sto_unpacker *section, sto_model_info *info, sto_error *error) {
    info->features = sto_unpack_integer(section);
    info->outputs = sto_unpack_integer(section);
    info->classes = sto_unpack_integer(section);
    info->class_values = sto_unpack(section, info->classes, sizeof(double));
    info->intercept = sto_unpack(section, info->outputs, sizeof(double));
    int64_t count = 0;
    section->failed |= ckd_mul(&count, info->outputs, info->features) || info->features < 0;
    return section->failed ? damaged(WEIGHTS, error) : STO_OK;
}

static sto_status new_model(const sto_model_info *info, const sto_settings *settings, sto_model **model,
                            sto_error *error) {
    const sto_status status = sto_model_new(info, settings, model, error);
    return status == STO_ERROR_DATA ? damaged(WEIGHTS, error) : status;
}

static sto_status unpack_sparse_weights(sto_unpacker *section, const sto_model_info *info, const sto_settings *settings,
                                        sto_model **model, sto_error *error) {
    const sparse_array coef = unpack_sparse(section, info->outputs * info->features);
    if (!coef.values) return damaged(WEIGHTS, error);
    STO_TRY(new_model(info, settings, model, error));
    scatter(coef, (*model)->coef);
    return STO_OK;
}

/* The model takes over the bytes of `spare`, if there is one and they are mostly its weights. */
static sto_status unpack_dense_weights(sto_unpacker *section, sto_packer *spare, sto_model_info info,
                                       const sto_settings *settings, sto_model **model, sto_error *error) {
    const int64_t features = info.features, count = info.outputs * features;
    const double *coef = sto_unpack(section, count, sizeof *coef);
    if (!coef || section->left > 0) return damaged(DENSE, error);
    const bool in_place = spare && (size_t)count * sizeof *coef > spare->capacity / 4 * 3;
    info.features = in_place ? 0 : features;
    info.coef = coef;
    STO_TRY(new_model(&info, settings, model, error));
    if (!in_place) return STO_OK;
    (*model)->info.features = features;
    (*model)->info.coef = (*model)->coef = (double *)coef;
    (*model)->file = spare->bytes;
    spare->bytes = nullptr;
    return STO_OK;
}

/* ---- The preparation of raw data, which a model of a matrix lacks ---- */

static void pack_schema(const sto_model *model, sto_packer *file) { sto_schema_pack(model->schema, file); }

static sto_status unpack_schema(sto_unpacker *section, sto_model *model, sto_error *error) {
    return section->failed ? STO_OK : sto_schema_unpack(section, model, error);
}

/* ---- What an unfinished fit needs to go on. The solvers own its meaning, and check it when they resume. ---- */

static bool has_state(const sto_model *model) { return model->state.size > 0 && !model->state.failed; }

static void pack_state(const sto_model *model, sto_packer *file) {
    sto_pack_integer(file, (int64_t)model->state.size);
    sto_pack(file, model->state.bytes, model->state.size);
}

static sto_status unpack_state(sto_unpacker *section, sto_model *model, sto_error *error) {
    if (section->failed) return STO_OK;
    const int64_t size = sto_unpack_integer(section);
    const void *bytes = sto_unpack(section, size, 1);
    if (!bytes || size == 0) return damaged(STATE, error);
    char *copy = malloc((size_t)size);
    if (!copy) return STO_OUT_OF_MEMORY(error);
    model->state = (sto_keeper){.bytes = memcpy(copy, bytes, (size_t)size), .size = (size_t)size, .room = (size_t)size};
    return STO_OK;
}

/* ---- The whole file ---- */

/* Packs all but the dense weights, which come last and are returned. Without them, release 0.1 can read the file. */
static sto_piece pack_model(const sto_model *model, sto_packer *file) {
    static void (*const pack[DENSE])(const sto_model *, sto_packer *) = {pack_settings, pack_record, pack_weights,
                                                                         pack_schema, pack_state};
    const sto_model_info *info = &model->info;
    const sto_piece dense = {info->coef,
                             is_dense(info) ? (size_t)(info->outputs * info->features) * sizeof(double) : 0};
    sto_file_format written = format;
    written.version = dense.size > 0 ? 2 : 1;
    sto_container_begin(file, &written);
    for (int section = 0; section < DENSE; section++) {
        if ((section == SCHEMA && !model->schema) || (section == STATE && !has_state(model))) continue;
        const size_t begun = sto_section_begin(file, tags[section]);
        pack[section](model, file);
        sto_section_end(file, begun);
    }
    if (dense.size > 0) sto_section_announce(file, tags[DENSE], dense.bytes, dense.size);
    sto_container_end_at(file, file->size + dense.size);
    return dense;
}

sto_status sto_model_to_bytes(const sto_model *model, void **bytes, size_t *size, sto_error *error) {
    sto_packer file = {};
    const sto_piece dense = pack_model(model, &file);
    sto_pack(&file, dense.bytes, dense.size);
    *bytes = file.failed ? nullptr : file.bytes;
    *size = file.failed ? 0 : file.size;
    if (!file.failed) return STO_OK;
    free(file.bytes);
    return STO_OUT_OF_MEMORY(error);
}

sto_status sto_model_save(const sto_model *model, const char *path, sto_error *error) {
    sto_packer file = {};
    const sto_piece dense = pack_model(model, &file), pieces[] = {{file.bytes, file.size}, dense};
    const sto_status status = file.failed ? STO_OUT_OF_MEMORY(error) : sto_replace_file(path, pieces, 2, error);
    free(file.bytes);
    return status;
}

static sto_status unpack_sections(sto_unpacker *sections, sto_packer *spare, sto_settings *settings, sto_model **model,
                                  sto_error *error) {
    sto_model_info info = {};
    STO_TRY(unpack_settings(&sections[SETTINGS], settings, error));
    STO_TRY(unpack_record(&sections[RECORD], &info, error));
    STO_TRY(unpack_shape(&sections[WEIGHTS], &info, error));
    STO_TRY(sections[DENSE].failed ? unpack_sparse_weights(&sections[WEIGHTS], &info, settings, model, error)
                                   : unpack_dense_weights(&sections[DENSE], spare, info, settings, model, error));
    STO_TRY(unpack_schema(&sections[SCHEMA], *model, error));
    return unpack_state(&sections[STATE], *model, error);
}

/* `spare` is null, or owns the bytes and may be left without them. */
static sto_status unpack_model(const void *aligned, size_t size, sto_packer *spare, sto_model **model,
                               sto_error *error) {
    sto_unpacker sections[SECTIONS];
    sto_settings *settings;
    STO_TRY(sto_container_open(aligned, size, &format, sections, error));
    STO_TRY(sto_settings_new(&settings, error));
    const sto_status status = unpack_sections(sections, spare, settings, model, error);
    sto_settings_free(settings);
    if (status == STO_OK) return STO_OK;
    sto_model_free(*model);
    *model = nullptr;
    return status;
}

sto_status sto_model_from_bytes(const void *bytes, size_t size, sto_model **model, sto_error *error) {
    *model = nullptr;
    if ((uintptr_t)bytes % 8 == 0) return unpack_model(bytes, size, nullptr, model, error);
    sto_packer copy = {};
    sto_pack(&copy, bytes, size);
    const sto_status status =
        copy.failed ? STO_OUT_OF_MEMORY(error) : unpack_model(copy.bytes, size, &copy, model, error);
    free(copy.bytes);
    return status;
}

sto_status sto_model_load(const char *path, sto_model **model, sto_error *error) {
    *model = nullptr;
    sto_packer file = {};
    sto_error cause;
    sto_status status = sto_container_read(path, &format, &file, &cause);
    if (status == STO_OK) status = unpack_model(file.bytes, file.size, &file, model, &cause);
    free(file.bytes);
    return status == STO_OK ? STO_OK : STO_FAIL(error, status, "%s: %s", path, cause.message);
}
