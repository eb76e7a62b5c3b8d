#include "io/read/reader.h"

#include <stdlib.h>

#include "base/numeric.h"
#include "linear/model.h"

/* A stream cannot be shifted when index 0 turns up, so it leaves room for that from the start. */
static void plan_indices(sto_reader *reader, const sto_model *model) {
    sto_plan *plan = &reader->plan;
    const bool given = reader->settings->given.first_index, stored = model && !plan->schema->first_index_assumed;
    plan->first_index = (int32_t)reader->settings->first_index;
    if (stored && (!given || reader->extends)) plan->first_index = plan->schema->first_index;
    if (!model && !given && plan->streaming) plan->first_index = 0;
    plan->refuses_index_0 = stored ? reader->extends : model || given;
    plan->doubts_huge_index = plan->streaming && !given && plan->schema->features <= STO_HUGE_INDEX + 1;
    if (reader->learned) reader->learned->first_index = plan->first_index;
}

static sto_status make_plan(sto_reader *reader, const sto_model *model, sto_purpose purpose, sto_error *error) {
    const bool streaming = purpose == STO_READ_STREAM;
    const sto_schema *schema = model ? sto_schema_of(model, &reader->spare) : nullptr;
    reader->extends = model && (streaming || (purpose == STO_READ_WHOLE && reader->settings->grow));
    if (reader->extends) STO_TRY(sto_schema_copy(schema, &reader->learned, error));
    if (!model) reader->learned = sto_schema_new();
    if (!model && !reader->learned) return STO_OUT_OF_MEMORY(error);
    reader->plan = (sto_plan){.schema = reader->learned ? reader->learned : schema,
                              .model = reader->learned ? nullptr : &model->info,
                              .labelled = purpose != STO_READ_UNLABELLED,
                              .streaming = streaming,
                              .means_known = model && !streaming,
                              .unsorted = streaming};
    plan_indices(reader, model);
    reader->format_known = model != nullptr;
    return STO_OK;
}

static sto_status set_up(sto_reader *reader, const sto_settings *settings, const sto_model *model, sto_purpose purpose,
                         sto_error *error) {
    if (reader->source_count < 1) return STO_FAIL(error, STO_ERROR_DATA, "there is no source to read");
    STO_TRY(sto_settings_copy(settings, &reader->settings, error));
    STO_TRY(sto_pool_new(reader->settings->threads, &reader->pool, error));
    reader->options.skip_bad_rows = reader->settings->skip_bad_rows;
    reader->parts = calloc(STO_MOST_CHUNKS, sizeof *reader->parts);
    return reader->parts ? make_plan(reader, model, purpose, error) : STO_OUT_OF_MEMORY(error);
}

sto_status sto_reader_new(const sto_source *sources, int64_t count, const sto_settings *settings,
                          const sto_model *model, sto_purpose purpose, sto_reader **reader, sto_error *error) {
    sto_reader *fresh = calloc(1, sizeof *fresh);
    *reader = nullptr;
    if (!fresh) return STO_OUT_OF_MEMORY(error);
    fresh->sources = sources;
    fresh->source_count = count;
    fresh->source = -1;
    fresh->prompt = purpose != STO_READ_WHOLE;
    const sto_status status = set_up(fresh, settings, model, purpose, error);
    if (status == STO_OK) {
        *reader = fresh;
    } else {
        sto_reader_free(fresh);
    }
    return status;
}

sto_status sto_reader_open(const sto_source *sources, int64_t count, const sto_settings *settings,
                           const sto_model *model, bool labelled, sto_reader **reader, sto_error *error) {
    *reader = nullptr;
    if (!model) return STO_FAIL(error, STO_ERROR_SETTING, "reading block by block needs a model");
    return sto_reader_new(sources, count, settings, model, labelled ? STO_READ_LABELLED : STO_READ_UNLABELLED, reader,
                          error);
}

void sto_reader_free(sto_reader *reader) {
    if (!reader) return;
    for (int i = 0; reader->parts && i < STO_MOST_CHUNKS && reader->parts[i].encoder.plan; i++) {
        sto_part_free(&reader->parts[i]);
    }
    free(reader->parts);
    sto_tally_free(&reader->tally);
    sto_layout_free(&reader->layout);
    sto_schema_release(reader->learned);
    sto_input_free(&reader->input);
    sto_pool_free(reader->pool);
    sto_settings_free(reader->settings);
    free(reader);
}

/* ---- Batches ---- */

static void take_batch(sto_reader *reader, sto_batch *batch) {
    const int64_t chunks = sto_imin(16 * sto_imax(sto_pool_size(reader->pool), 2), STO_MOST_CHUNKS);
    reader->ahead_status =
        sto_input_take(&reader->input, chunks * STO_CHUNK_BYTES, reader->layout.separator, batch, &reader->ahead_error);
    reader->read_ahead = true;
}

static void parse_chunks(void *context, int part, int) {
    sto_reader *reader = context;
    const sto_batch *batch = &reader->batches[reader->batch];
    if (part == 0 && !reader->prompt) take_batch(reader, &reader->batches[!reader->batch]);
    for (int i; (i = atomic_fetch_add(&reader->next_chunk, 1)) < batch->chunks;) {
        sto_part_parse(&reader->parts[i], &reader->plan, &reader->options, batch->chunk[i]);
    }
}

static const char *source_name(const sto_reader *reader) { return reader->sources[reader->source].name; }

static void count_part(sto_reader *reader, sto_part *part) {
    part->first_line = reader->line;
    if (part->counts.skipped > 0 && reader->counts.skipped == 0) {
        sto_fail_in(source_name(reader), reader->line + part->first_skipped_line, &part->first_skipped,
                    &reader->first_skipped);
        reader->counts.first_skipped = reader->first_skipped.message;
    }
    reader->counts.rows += part->counts.rows;
    reader->counts.skipped += part->counts.skipped;
    reader->counts.unlabelled += part->counts.unlabelled;
    reader->counts.unseen += part->counts.unseen;
    reader->line += part->line_count;
}

static bool learn_from(sto_reader *reader, sto_part *part, int32_t keys, int32_t labels) {
    sto_schema *schema = reader->learned;
    if (!sto_part_merge(part, schema, keys, labels)) return false;
    const int64_t keyed = (int64_t)schema->hashed_slots + schema->keys.count;
    schema->features = sto_imax(schema->features, sto_imax(keyed, (int64_t)part->encoder.highest + 1));
    return true;
}

/* Goes through the parts in the order of the text, so that the result does not depend on the threads. */
static sto_status settle_parts(sto_reader *reader, int count, sto_error *error) {
    const int32_t keys = reader->plan.schema->keys.count, labels = reader->plan.schema->labels.count;
    while (reader->ready < count) {
        sto_part *part = &reader->parts[reader->ready];
        if (part->status == STO_ERROR_MEMORY || (reader->learned && !learn_from(reader, part, keys, labels)) ||
            ((reader->learned || !reader->prompt) && !sto_tally_add(&reader->tally, part->y.data, part->rows))) {
            return STO_OUT_OF_MEMORY(error);
        }
        reader->ready++;
        count_part(reader, part);
        if (part->status != STO_OK) return sto_fail_in(source_name(reader), reader->line, &part->error, error);
    }
    return STO_OK;
}

bool sto_may_be_cut(const sto_reader *reader, const sto_batch *batch) {
    return batch->unterminated && reader->learned && !sto_asks_for_regression(reader->settings);
}

static sto_status parse_batch(sto_reader *reader, sto_error *error) {
    const sto_batch *batch = &reader->batches[reader->batch];
    reader->options.earlier_labels = sto_may_be_cut(reader, batch) && !reader->link ? &reader->tally : nullptr;
    atomic_store(&reader->next_chunk, 0);
    sto_pool_run(reader->pool, sto_pool_parts(reader->pool, batch->chunks, 1), parse_chunks, reader);
    reader->batch ^= 1;
    return settle_parts(reader, batch->chunks, error);
}

sto_status sto_reader_input_failure(const sto_reader *reader, sto_error *error) {
    if (reader->ahead_status == STO_ERROR_LIMIT && sto_length(reader->input.unread) >= STO_LONGEST_RECORD) {
        return sto_fail_in(source_name(reader), reader->line, &reader->ahead_error, error);
    }
    *error = reader->ahead_error;
    return reader->ahead_status;
}

sto_status sto_reader_check_not_empty(const sto_reader *reader, sto_error *error) {
    const sto_read_counts counts = reader->counts;
    const char *name = source_name(reader);
    if (counts.rows > 0 || (counts.skipped > 0 && !reader->plan.labelled)) return STO_OK;
    if (counts.skipped > 0) return STO_FAIL(error, STO_ERROR_DATA, "no row is usable; %s", counts.first_skipped);
    if (counts.unlabelled > 0) return STO_FAIL(error, STO_ERROR_DATA, "%s: no row has a label", name);
    return STO_FAIL(error, STO_ERROR_DATA, "%s: the file is empty, or has no rows", name);
}

static sto_status advance(sto_reader *reader, sto_error *error) {
    for (;;) {
        while (!reader->source_open) {
            if (reader->link) return STO_OK;
            if (reader->source + 1 == reader->source_count) return sto_reader_check_not_empty(reader, error);
            reader->source++;
            STO_TRY(sto_reader_start_source(reader, error));
        }
        if (!reader->read_ahead) take_batch(reader, &reader->batches[reader->batch]);
        reader->read_ahead = false;
        if (reader->ahead_status != STO_OK) return sto_reader_input_failure(reader, error);
        if (reader->batches[reader->batch].chunks > 0) return parse_batch(reader, error);
        reader->source_open = false;
    }
}

sto_status sto_reader_advance(sto_reader *reader, sto_error *error) {
    reader->ready = reader->delivered = 0;
    if (reader->status == STO_OK) reader->status = advance(reader, &reader->failure);
    if (reader->ready > 0 || reader->status == STO_OK) return STO_OK;
    if (error) *error = reader->failure;
    return reader->status;
}

/* ---- Blocks ---- */

static sto_data data_of(const sto_reader *reader, const sto_part *part) {
    const sto_plan *plan = &reader->plan;
    return (sto_data){.x = {.rows = part->rows,
                            .columns = plan->schema->features,
                            .type = STO_FLOAT64,
                            .values = part->encoder.values,
                            .row_starts = part->starts.data,
                            .indices = part->encoder.indices,
                            .entries = part->encoder.entries,
                            .start_type = STO_INT64,
                            .index_type = STO_INT32},
                      .y = plan->labelled ? part->y.data : nullptr,
                      .targets = plan->schema->targets,
                      .weights = part->weighted && plan->labelled ? part->weights.data : nullptr,
                      .offsets = part->offset ? part->offsets.data : nullptr};
}

sto_status sto_reader_next(sto_reader *reader, sto_block *block, sto_error *error) {
    static const char *const tag[] = {"tag"};
    *block = (sto_block){};
    while (block->data.x.rows == 0) {
        if (reader->delivered == reader->ready) STO_TRY(sto_reader_advance(reader, error));
        if (reader->ready == 0) break;
        const sto_part *part = &reader->parts[reader->delivered++];
        *block = (sto_block){.data = data_of(reader, part),
                             .skipped = part->skipped.data,
                             .kept_columns = reader->options.kept,
                             .kept_names = reader->plan.layout ? reader->layout.kept_names : tag,
                             .kept = part->kept.data};
    }
    return STO_OK;
}

const sto_read_counts *sto_reader_counts(const sto_reader *reader) { return &reader->counts; }
