/* One worker's part in reading a data set. Each reads its own stretch of the text at once, although where its first
 * record begins, and on which line, is certain only when the workers before it have finished. */
#include <math.h>
#include <stdlib.h>

#include "base/numeric.h"
#include "io/shard/agree.h"
#include "io/shard/cuts.h"

/* The longest that a worker reads on after another has met bad input. */
static constexpr double SECONDS_BETWEEN_MEETINGS = 0.25;

enum { UNKNOWN = -1, NOBODY = -1 };

/* What a worker found at the two ends of its stretch. */
typedef struct stretch {
    sto_cut from, to;
    int64_t start, end; /* the bytes at which its first record, and the next worker's, begin */
    int64_t end_line;   /* from 1 at `start`, unless it read that source from the beginning */
    int64_t failed;
} stretch;

typedef struct shard {
    const sto_shared_source *sources;
    sto_source *plain;
    int64_t count;
    sto_link *link;
    int64_t proven_start; /* from an earlier attempt, or UNKNOWN */

    /* One attempt's. */
    sto_dataset *dataset;
    sto_reader *reader;
    stretch own;
    int64_t entered, entry_position, entry_line; /* the last source that was begun, and where */
    int64_t first_failed;                        /* the first worker known to have */
    double last_meeting;
    sto_error failure;
    sto_buffer key_sources, open_ends;
    sto_arena arena;
} shard;

/* ---- Reading ---- */

/* Returns whether any worker is still busy. */
static bool meet(shard *self, bool busy) {
    double news[] = {busy, (double)self->own.failed};
    sto_link_sum(self->link, news, 2);
    if (news[1] > 0 && self->first_failed == NOBODY) {
        const double own = self->own.failed ? -(double)sto_link_rank(self->link) : -INFINITY;
        self->first_failed = (int64_t)-sto_link_most(self->link, own);
    }
    if (self->link->broken) self->first_failed = 0;
    self->last_meeting = sto_now();
    return news[0] > 0 && self->first_failed == NOBODY;
}

static sto_status open_source(shard *self, int64_t source) {
    self->reader->source = source;
    self->reader->source_open = self->reader->read_ahead = false;
    self->sources[source].seek(self->plain[source].user, 0);
    return sto_reader_start_source(self->reader, &self->failure);
}

static bool begins_midway(const shard *self, int64_t source) {
    return source == self->own.from.source && self->own.from.offset > 0;
}

static sto_status enter(shard *self, int64_t source) {
    sto_reader *reader = self->reader;
    STO_TRY(open_source(self, source));
    if (begins_midway(self, source)) {
        reader->counts = (sto_read_counts){}; /* the header is an earlier worker's */
        self->own.start = 0;                  /* a guess that fails counts as a wrong one */
        if (self->proven_start != UNKNOWN) {
            sto_go_to(reader, &self->sources[source], self->proven_start);
        } else if (reader->source_open) {
            STO_TRY(sto_guess_start(reader, &self->sources[source], self->own.from.offset, &self->failure));
        }
        self->own.start = sto_input_position(&reader->input);
        reader->line = 1; /* a message leaves out line 0 */
    }
    self->entered = source;
    self->entry_position = sto_input_position(&reader->input);
    self->entry_line = reader->line;
    reader->input.stop = source == self->own.to.source ? self->own.to.offset : INT64_MAX;
    return STO_OK;
}

static void note_end(shard *self) {
    self->own.end = sto_input_position(&self->reader->input);
    self->own.end_line = self->reader->line;
}

static bool note_key_sources(shard *self, int64_t source) {
    while (STO_COUNT(self->key_sources, int32_t) < self->reader->plan.schema->keys.count) {
        if (!STO_PUSH(&self->key_sources, int32_t, (int32_t)source)) return false;
    }
    return true;
}

static sto_status read_source(shard *self, int64_t source) {
    sto_reader *reader = self->reader;
    if (!note_key_sources(self, -1)) return STO_OUT_OF_MEMORY(&self->failure);
    STO_TRY(enter(self, source));
    do {
        if (sto_now() - self->last_meeting >= SECONDS_BETWEEN_MEETINGS && !meet(self, true)) return STO_OK;
        const int64_t rows = self->dataset->all.rows;
        STO_TRY(sto_dataset_advance(self->dataset, reader, &self->failure));
        const bool open_end =
            self->dataset->all.rows > rows && sto_may_be_cut(reader, &reader->batches[!reader->batch]);
        if (open_end && !STO_PUSH(&self->open_ends, int64_t, rows)) return STO_OUT_OF_MEMORY(&self->failure);
    } while (reader->ready > 0);
    if (source == self->own.to.source) note_end(self);
    return note_key_sources(self, source) ? STO_OK : STO_OUT_OF_MEMORY(&self->failure);
}

/* Every worker learns the format and the columns from the first source that is not blank, as one alone would. */
static sto_status learn_among(shard *self, int64_t begin, int64_t end) {
    for (int64_t source = begin; source < end && !self->reader->format_known; source++)
        STO_TRY(open_source(self, source));
    return STO_OK;
}

static sto_status read_stretch(shard *self) {
    const stretch *own = &self->own;
    STO_TRY(learn_among(self, 0, own->from.source));
    const int64_t end = own->to.source + (own->to.offset > 0);
    for (int64_t source = own->from.source; source < end && self->first_failed == NOBODY; source++)
        STO_TRY(read_source(self, source));
    return learn_among(self, end, self->count);
}

/* A later worker has failed in the source that this one ends in, and needs its lines counted. */
static sto_status count_lines(shard *self) {
    const sto_cut to = self->own.to;
    if (self->entered != to.source) STO_TRY(enter(self, to.source));
    sto_go_to(self->reader, &self->sources[to.source], self->entry_position);
    self->reader->line = self->entry_line;
    STO_TRY(sto_skim(self->reader, to.offset, &self->failure));
    note_end(self);
    return STO_OK;
}

static void read_together(shard *self) {
    stretch *own = &self->own;
    self->last_meeting = sto_now();
    own->failed = read_stretch(self) != STO_OK;
    while (self->first_failed == NOBODY && meet(self, false)) continue;
    if (self->first_failed <= sto_link_rank(self->link) || own->to.offset == 0 || own->end != UNKNOWN) return;
    const sto_cut theirs = sto_cut_at(self->sources, self->count, self->first_failed, sto_link_size(self->link));
    if (theirs.source == own->to.source) own->failed = count_lines(self) != STO_OK;
}

/* ---- Joining the stretches ---- */

/* Corrects a message that begins "NAME, line N: ". */
static void shift_message(sto_error *error, const char *name, int64_t lines) {
    sto_text rest = sto_text_of(error->message);
    if (!sto_take_prefix(&rest, name) || !sto_take_prefix(&rest, ", line ")) return;
    char *after;
    const int64_t line = strtoll(rest.begin, &after, 10);
    sto_error cause;
    sto_error_set(&cause, error->status, "%s", after + strspn(after, ": "));
    sto_fail_in(name, line + lines, &cause, error);
}

static void shift_lines(shard *self, int64_t lines) {
    const int64_t source = self->own.from.source;
    const char *name = self->plain[source].name;
    if (self->own.failed && self->reader->source == source) shift_message(&self->failure, name, lines);
    if (self->reader->counts.skipped > 0) shift_message(&self->reader->first_skipped, name, lines);
    sto_place *places = self->dataset->places.data;
    for (int64_t i = 0; i < STO_COUNT(self->dataset->places, sto_place) && places[i].source == source; i++)
        places[i].line += lines;
}

/* Goes through the workers in order, as far as the first that failed or began in the wrong place. */
static sto_status join(shard *self, bool *again, sto_error *error) {
    sto_bytes gathered = {&self->own, sizeof self->own};
    STO_TRY(sto_link_gather(self->link, &gathered, &self->arena, error));
    const stretch *all = gathered.data;
    for (int64_t rank = 0, lines = 0; rank < sto_link_size(self->link); rank++) {
        const bool own = rank == sto_link_rank(self->link), follows = all[rank].start != UNKNOWN;
        *again = follows && all[rank - 1].end != UNKNOWN && all[rank - 1].end != all[rank].start;
        if (*again && own) self->proven_start = all[rank - 1].end;
        if (*again) return STO_OK;
        if (follows && own) shift_lines(self, lines);
        if (all[rank].failed && own && error) *error = self->failure;
        if (all[rank].failed) return own ? self->failure.status : sto_link_check(self->link, error);
        lines = all[rank].end_line - 1 + (follows && all[rank].from.source == all[rank].to.source ? lines : 0);
    }
    return STO_OK;
}

static sto_status agree(shard *self, sto_error *error) {
    sto_reader *reader = self->reader;
    STO_TRY(sto_agree_on_counts(reader, error));
    if (!note_key_sources(self, -1) || !sto_gather(&self->dataset->all, nullptr, 0, nullptr))
        return STO_OUT_OF_MEMORY(error);
    if (reader->learned) STO_TRY(sto_agree_on_keys(self->dataset, reader, self->key_sources.data, error));
    STO_TRY(sto_agree_on_labels(self->dataset, reader, &self->open_ends, error));
    return sto_dataset_finish(self->dataset, reader, error);
}

static sto_status attempt(shard *self, const sto_settings *settings, const sto_model *model, bool *again,
                          sto_error *error) {
    const int64_t rank = sto_link_rank(self->link), size = sto_link_size(self->link);
    self->own = (stretch){.from = sto_cut_at(self->sources, self->count, rank, size),
                          .to = sto_cut_at(self->sources, self->count, rank + 1, size),
                          .start = UNKNOWN,
                          .end = UNKNOWN};
    self->entered = UNKNOWN;
    self->first_failed = NOBODY;
    self->key_sources.size = self->open_ends.size = 0;
    self->dataset = calloc(1, sizeof *self->dataset);
    if (!self->dataset) return STO_OUT_OF_MEMORY(error);
    STO_TRY(sto_reader_new(self->plain, self->count, settings, model, STO_READ_WHOLE, &self->reader, error));
    self->reader->link = self->link;
    STO_TRY(sto_dataset_begin(self->dataset, self->reader, model, error));
    read_together(self);
    STO_TRY(join(self, again, error));
    return *again ? STO_OK : agree(self, error);
}

static sto_status read_shard(shard *self, const sto_settings *settings, const sto_model *model, sto_error *error) {
    self->plain = STO_NEW(&self->arena, sto_source, self->count);
    if (!self->plain) return STO_OUT_OF_MEMORY(error);
    uint64_t sizes = 0;
    for (int64_t s = 0; s < self->count; s++) {
        self->plain[s] = self->sources[s].source;
        sizes = sto_mix(sizes + 2 * (uint64_t)self->sources[s].size + self->sources[s].divisible + 1);
    }
    STO_TRY(sto_link_check_same(self->link, "the sizes of their files; all must see the same ones",
                                (double)(sizes >> 11), error));
    sto_status status = STO_OK;
    for (bool again = true; again && status == STO_OK;) {
        sto_dataset_free(self->dataset);
        self->reader = nullptr;
        status = attempt(self, settings, model, &again, error);
        sto_reader_free(self->reader);
    }
    return status;
}

sto_status sto_dataset_read_shard(const sto_shared_source *sources, int64_t count, const sto_settings *settings,
                                  const sto_model *model, sto_dataset **dataset, sto_error *error) {
    *dataset = nullptr;
    if (!settings || !settings->team) return STO_FAIL(error, STO_ERROR_SETTING, "reading a shard needs a team");
    shard self = {.sources = sources, .count = count, .proven_start = UNKNOWN};
    sto_link storage;
    sto_status status = sto_link_open(settings->team, &storage, &self.link, error);
    if (status == STO_OK) status = read_shard(&self, settings, model, error);
    status = sto_link_close(self.link, status, error);
    sto_buffer_free(&self.key_sources);
    sto_buffer_free(&self.open_ends);
    sto_arena_free(&self.arena);
    if (status == STO_OK) {
        *dataset = self.dataset;
    } else {
        sto_dataset_free(self.dataset);
    }
    return status;
}
