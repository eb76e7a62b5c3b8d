/* A stream and its learner, to a checkpoint and back. */
#include <stdlib.h>

#include "io/store/online_file.h"
#include "io/store/replace.h"
#include "io/stream/stream.h"
#include "linear/model.h"

/* The preparation as of the last row, and the learner's classes in its terms. */
typedef struct snapshot {
    sto_schema *schema;
    sto_seen_class *classes;
    sto_model *model;
    sto_arena arena;
} snapshot;

static void write_means(const sto_stream *stream, sto_schema *schema) {
    for (int32_t c = 0; stream->sums.size > 0 && c < schema->columns; c++) {
        sto_table_column *column = &schema->column[c];
        if (column->role == STO_ROLE_NUMBER)
            column->mean = sto_running_mean(stream, column->slot - schema->hashed_slots);
    }
}

/* Labels are numbered as they arrive, but a model has them in sorted order. */
static sto_status sort_labels(const sto_stream *stream, int64_t classes, snapshot *now, sto_error *error) {
    const int32_t labels = now->schema->labels.count;
    int32_t *new_ids = STO_NEW(&now->arena, int32_t, labels);
    if (!new_ids || !sto_dictionary_sort(&now->schema->labels, new_ids)) return STO_OUT_OF_MEMORY(error);
    for (sto_seen_class *each = now->classes; each < now->classes + classes; each++) {
        if (!sto_stream_label(stream, each->value)) {
            return STO_FAIL(error, STO_ERROR_DATA, "the learner's class %g is not one of the stream's labels",
                            each->value);
        }
        each->value = new_ids[(int32_t)fabs(each->value)];
    }
    return STO_OK;
}

static sto_status take_snapshot(const sto_stream *stream, sto_online *online, snapshot *now, sto_error *error) {
    const int64_t classes = online->info.classes;
    now->classes = STO_NEW(&now->arena, sto_seen_class, classes);
    if (!now->classes) return STO_OUT_OF_MEMORY(error);
    for (int64_t i = 0; i < classes; i++) now->classes[i] = *sto_class_at(online, i);
    if (stream->reader) {
        STO_TRY(sto_schema_copy(stream->schema, &now->schema, error));
        write_means(stream, now->schema);
        if (now->schema->text_labels) STO_TRY(sort_labels(stream, classes, now, error));
    } else {
        now->schema = sto_schema_retain(stream->schema);
    }
    if (now->schema) STO_TRY(sto_online_widen(online, now->schema->features, error));
    STO_TRY(sto_online_export(online, now->classes, &now->model, error));
    if (now->schema) sto_schema_attach(now->schema, now->model);
    return STO_OK;
}

sto_status sto_stream_model(const sto_stream *stream, sto_online *online, sto_model **model, sto_error *error) {
    snapshot now = {};
    const sto_status status = take_snapshot(stream, online, &now, error);
    *model = now.model;
    sto_schema_release(now.schema);
    sto_arena_free(&now.arena);
    return status;
}

static sto_status finish_file(const sto_stream *stream, sto_packer *file, const char *path, sto_error *error) {
    const size_t begun = sto_section_begin(file, sto_checkpoint_format.tags[STO_STREAM_SECTION]);
    sto_pack(file, &stream->bookmark, sizeof stream->bookmark);
    sto_pack_real(file, stream->total_weight);
    sto_pack_integer(file, STO_COUNT(stream->sums, sto_running_sum));
    sto_pack(file, stream->sums.data, (size_t)stream->sums.size);
    sto_section_end(file, begun);
    sto_container_end(file);
    return file->failed ? STO_OUT_OF_MEMORY(error)
                        : sto_replace_file(path, &(sto_piece){file->bytes, file->size}, 1, error);
}

sto_status sto_stream_save(const sto_stream *stream, sto_online *online, const char *path, sto_error *error) {
    snapshot now = {};
    sto_packer file = {};
    sto_status status = take_snapshot(stream, online, &now, error);
    if (status == STO_OK) status = sto_checkpoint_begin(online, now.model, now.classes, &file, error);
    if (status == STO_OK) status = finish_file(stream, &file, path, error);
    free(file.bytes);
    sto_model_free(now.model);
    sto_schema_release(now.schema);
    sto_arena_free(&now.arena);
    return status;
}

/* ---- Restoring ---- */

static bool covers_numbers(const sto_schema *schema, int64_t keys) {
    bool covers = true;
    for (int32_t c = 0; c < schema->columns; c++) {
        covers &= schema->column[c].role != STO_ROLE_NUMBER || schema->column[c].slot - schema->hashed_slots < keys;
    }
    return covers;
}

static sto_status unpack_stream(sto_unpacker *section, sto_stream *stream, sto_bookmark *mark, sto_error *error) {
    const sto_bookmark *stored = sto_unpack(section, 1, sizeof *stored);
    const double total_weight = sto_unpack_real(section);
    const int64_t keys = sto_unpack_integer(section);
    const sto_running_sum *sums = sto_unpack(section, keys, sizeof *sums);
    if (section->failed || !sto_is_count(stored->position))
        return STO_FAIL(error, STO_ERROR_FILE, "the checkpoint is damaged: its section stream is malformed");
    *mark = *stored;
    if (!stream->reader || keys == 0 || !covers_numbers(stream->schema, keys)) return STO_OK;
    stream->total_weight = total_weight;
    return sto_buffer_append(&stream->sums, sums, keys * (int64_t)sizeof *sums) ? STO_OK : STO_OUT_OF_MEMORY(error);
}

static sto_status unpack_file(const sto_packer *file, sto_stream *stream, sto_bookmark *mark, sto_online **online,
                              sto_error *error) {
    sto_unpacker sections[STO_CHECKPOINT_SECTIONS];
    STO_TRY(sto_container_open(file->bytes, file->size, &sto_checkpoint_format, sections, error));
    if (!sections[STO_STREAM_SECTION].failed)
        STO_TRY(unpack_stream(&sections[STO_STREAM_SECTION], stream, mark, error));
    return sections[STO_LEARNER_SECTION].failed ? STO_OK
                                                : sto_online_from_bytes(file->bytes, file->size, online, error);
}

sto_status sto_stream_restore(sto_stream *stream, const char *path, bool resume, sto_online **online,
                              sto_error *error) {
    *online = nullptr;
    sto_packer file = {};
    sto_bookmark mark = {};
    sto_error cause;
    sto_status status = sto_container_read(path, &sto_checkpoint_format, &file, &cause);
    if (status == STO_OK) status = unpack_file(&file, stream, &mark, online, &cause);
    free(file.bytes);
    if (status != STO_OK) return sto_fail_in(path, 0, &cause, error);
    if (resume) status = sto_stream_seek(stream, mark, error);
    if (status == STO_OK) return STO_OK;
    sto_online_free(*online);
    *online = nullptr;
    return status;
}
