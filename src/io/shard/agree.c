#include "io/shard/agree.h"

#include "base/numeric.h"

/* ---- Counts ---- */

typedef struct account {
    sto_read_counts counts;
    sto_error first_skipped;
} account;

static void add_account(sto_reader *reader, const account *more) {
    sto_read_counts *counts = &reader->counts;
    if (counts->skipped == 0) reader->first_skipped = more->first_skipped;
    if (counts->extra_columns == 0) memcpy(counts->first_extra, more->counts.first_extra, sizeof counts->first_extra);
    counts->rows += more->counts.rows;
    counts->skipped += more->counts.skipped;
    counts->unlabelled += more->counts.unlabelled;
    counts->unseen += more->counts.unseen;
    counts->extra_columns += more->counts.extra_columns;
    counts->first_skipped = counts->skipped > 0 ? reader->first_skipped.message : nullptr;
}

sto_status sto_agree_on_counts(sto_reader *reader, sto_error *error) {
    const account own = {reader->counts, reader->first_skipped};
    sto_bytes all = {&own, sizeof own};
    sto_arena arena = {};
    const sto_status status = sto_link_gather(reader->link, &all, &arena, error);
    reader->counts = (sto_read_counts){};
    for (int64_t rank = 0; status == STO_OK && rank < sto_link_size(reader->link); rank++)
        add_account(reader, (const account *)all.data + rank);
    sto_arena_free(&arena);
    reader->source = reader->source_count - 1;
    return status == STO_OK ? sto_reader_check_not_empty(reader, error) : status;
}

/* ---- Dictionaries ---- */

/* The workers take turns to announce the keys that none has yet, so the keys arrive in the order of the text, and each
 * is sent once. */
typedef struct merger {
    sto_link *link;
    sto_dictionary own, *all;
    int32_t *ids; /* in `all`, of each key of `own`; -1 until it is announced */
    const int32_t *sources;
    sto_plan *plan; /* for features, which may have several spellings */
    int32_t source; /* of the last key heard */
} merger;

typedef struct key_head {
    int32_t source, group, length;
} key_head;

static bool announce(const merger *self, sto_buffer *message) {
    for (int32_t id = 0; id < self->own.count; id++) {
        if (self->ids[id] >= 0) continue;
        const sto_key key = sto_dictionary_key(&self->own, id);
        const key_head head = {self->sources ? self->sources[id] : 0, key.group, (int32_t)sto_length(key.name)};
        if (!sto_buffer_append(message, &head, sizeof head) || !sto_buffer_append(message, key.name.begin, head.length))
            return false;
    }
    return true;
}

static bool hear(merger *self, sto_bytes message, bool first) {
    for (const char *next = message.data, *end = next + message.size; next < end;) {
        key_head head;
        memcpy(&head, next, sizeof head);
        const sto_key key = {head.group, {next + sizeof head, next + sizeof head + head.length}};
        next = key.name.end;
        if (self->plan && head.source != self->source) self->plan->earlier_keys = self->all->count;
        self->source = head.source;
        const int32_t id = sto_merge_key(self->all, key, first ? nullptr : self->plan);
        const int32_t own_id = sto_dictionary_find(&self->own, key);
        if (id < 0) return false;
        if (own_id >= 0) self->ids[own_id] = id;
    }
    return true;
}

static sto_status take_turn(merger *self, int64_t rank, sto_error *error) {
    sto_buffer own = {};
    sto_arena arena = {};
    sto_status status = rank != sto_link_rank(self->link) || announce(self, &own) ? STO_OK : STO_OUT_OF_MEMORY(error);
    sto_bytes message = {own.data, own.size};
    if (status == STO_OK) status = sto_link_gather(self->link, &message, &arena, error);
    if (status == STO_OK && !hear(self, message, rank == 0)) status = STO_OUT_OF_MEMORY(error);
    sto_arena_free(&arena);
    sto_buffer_free(&own);
    return status;
}

/* Leaves `ids` in the arena, or null if no key's number has changed. */
static sto_status merge(merger *self, sto_arena *arena, sto_error *error) {
    if (!sto_link_any(self->link, self->all->count > 0)) return sto_link_status(self->link, error);
    self->ids = STO_NEW(arena, int32_t, self->all->count);
    if (!self->ids) return STO_OUT_OF_MEMORY(error);
    self->own = *self->all;
    *self->all = (sto_dictionary){};
    memset(self->ids, -1, (size_t)self->own.count * sizeof *self->ids);
    sto_status status = STO_OK;
    for (int64_t rank = 0; rank < sto_link_size(self->link) && status == STO_OK; rank++)
        status = take_turn(self, rank, error);
    bool changed = false;
    for (int32_t id = 0; id < self->own.count; id++) changed |= self->ids[id] != id;
    if (!changed || status != STO_OK) self->ids = nullptr;
    sto_dictionary_free(&self->own);
    return status;
}

sto_status sto_agree_on_keys(sto_dataset *dataset, sto_reader *reader, const int32_t *key_sources, sto_error *error) {
    sto_schema *schema = reader->learned;
    merger keys = {
        .link = reader->link, .all = &schema->keys, .sources = key_sources, .plan = &reader->plan, .source = -2};
    sto_arena arena = {};
    const sto_status status = merge(&keys, &arena, error);
    if (keys.ids) sto_gathered_renumber(&dataset->all, schema->hashed_slots, keys.ids, reader->pool);
    sto_arena_free(&arena);
    const int64_t features = sto_imax(schema->features, (int64_t)schema->hashed_slots + schema->keys.count);
    schema->features = (int64_t)sto_link_most(reader->link, (double)features);
    dataset->lowest = -(int32_t)sto_link_most(reader->link, -dataset->lowest);
    return status == STO_OK ? sto_link_status(reader->link, error) : status;
}

/* ---- Labels ---- */

/* Adds every worker's `own` tally to the reader's, and empties it. */
static sto_status pool_tallies(sto_reader *reader, sto_tally *own, sto_arena *arena, sto_error *error) {
    sto_bytes all = {own->classes.data, own->classes.size};
    STO_TRY(sto_link_gather(reader->link, &all, arena, error));
    sto_tally_free(own);
    *own = (sto_tally){.unlimited = own->unlimited};
    const int64_t count = all.size / (int64_t)sizeof(sto_class_info);
    return sto_tally_merge(&reader->tally, all.data, count) ? STO_OK : STO_OUT_OF_MEMORY(error);
}

/* Whether a last line has a new label depends on all the other rows, so those are counted first. */
static sto_status tally_labels(const sto_dataset *dataset, sto_reader *reader, const sto_buffer *open_ends,
                               sto_tally *own, sto_arena *arena, sto_error *error) {
    const double *y = dataset->all.y.data;
    const int64_t *ends = open_ends->data, count = STO_COUNT(*open_ends, int64_t);
    for (int64_t i = 0; i <= count && y; i++) {
        const int64_t begin = i ? ends[i - 1] + 1 : 0, end = i < count ? ends[i] : dataset->all.rows;
        if (!sto_tally_add(own, y + begin, end - begin)) return STO_OUT_OF_MEMORY(error);
    }
    STO_TRY(pool_tallies(reader, own, arena, error));
    for (int64_t i = 0; i < count && y; i++) {
        if (!sto_tally_add(own, y + ends[i], 1)) return STO_OUT_OF_MEMORY(error);
        if (!sto_tally_is_surprised(&reader->tally, y[ends[i]])) continue;
        const char *name;
        int64_t line;
        sto_error cause;
        sto_dataset_locate(dataset, ends[i], &name, &line);
        sto_refuse_open_end(&cause);
        return sto_fail_in(name, line, &cause, error);
    }
    return pool_tallies(reader, own, arena, error);
}

sto_status sto_agree_on_labels(sto_dataset *dataset, sto_reader *reader, const sto_buffer *open_ends,
                               sto_error *error) {
    const sto_schema *schema = reader->plan.schema;
    sto_arena arena = {};
    merger labels = {.link = reader->link, .all = reader->learned ? &reader->learned->labels : nullptr};
    sto_status status = labels.all ? merge(&labels, &arena, error) : STO_OK;
    double *y = dataset->all.y.data;
    for (int64_t row = 0; labels.ids && row < dataset->all.rows; row++) y[row] = labels.ids[(int32_t)y[row]];

    sto_tally own = {.unlimited = schema->text_labels};
    sto_tally_free(&reader->tally);
    reader->tally = (sto_tally){.unlimited = schema->text_labels, .overflowed = schema->targets > 1};
    if (status == STO_OK && schema->targets == 1)
        status = tally_labels(dataset, reader, open_ends, &own, &arena, error);
    sto_tally_free(&own);
    sto_arena_free(&arena);
    return status;
}

sto_status sto_agree_on_bits(sto_link *link, uint64_t *words, int64_t count, sto_error *error) {
    for (int64_t rank = 0; link && rank < sto_link_size(link); rank++) {
        sto_arena arena = {};
        sto_bytes theirs = {words, rank == sto_link_rank(link) ? count * (int64_t)sizeof *words : 0};
        const sto_status status = sto_link_gather(link, &theirs, &arena, error);
        for (int64_t i = 0; status == STO_OK && i < count; i++) words[i] |= ((const uint64_t *)theirs.data)[i];
        sto_arena_free(&arena);
        STO_TRY(status);
    }
    return STO_OK;
}
