#include "io/shard/cuts.h"

#include "base/numeric.h"

/* A reading that begins inside a quoted cell nearly always falls into step at the end of that record. */
enum { RUN_UP = 1 << 18 };

sto_cut sto_cut_at(const sto_shared_source *sources, int64_t count, int64_t rank, int64_t size) {
    if (rank == 0 || rank == size) return (sto_cut){rank ? count : 0, 0};
    int64_t total = 0;
    for (int64_t s = 0; s < count; s++) total += sources[s].size;
    sto_cut cut = {0, total / size * rank + total % size * rank / size};
    while (cut.source < count && cut.offset >= sources[cut.source].size) cut.offset -= sources[cut.source++].size;
    if (cut.source == count || sources[cut.source].divisible) return cut;
    return (sto_cut){cut.source + (2 * cut.offset >= sources[cut.source].size), 0};
}

void sto_go_to(sto_reader *reader, const sto_shared_source *source, int64_t offset) {
    source->seek(source->source.user, offset);
    sto_input_moved_to(&reader->input, offset);
    reader->read_ahead = false;
}

static sto_status skim_with(sto_reader *reader, char separator, int64_t stop, sto_error *error) {
    sto_batch *batch = reader->batches;
    reader->input.stop = stop;
    do {
        reader->ahead_status = sto_input_take(&reader->input, RUN_UP, separator, batch, &reader->ahead_error);
        if (reader->ahead_status != STO_OK) return sto_reader_input_failure(reader, error);
        for (int i = 0; i < batch->chunks; i++) reader->line += sto_count_byte(batch->chunk[i], '\n');
    } while (batch->chunks > 0);
    return STO_OK;
}

sto_status sto_skim(sto_reader *reader, int64_t stop, sto_error *error) {
    return skim_with(reader, reader->layout.separator, stop, error);
}

sto_status sto_guess_start(sto_reader *reader, const sto_shared_source *source, int64_t offset, sto_error *error) {
    if (offset - RUN_UP > sto_input_position(&reader->input)) {
        sto_go_to(reader, source, offset - RUN_UP);
        STO_TRY(skim_with(reader, STO_NO_SEPARATOR, offset - RUN_UP + 1, error));
    }
    return sto_skim(reader, offset, error);
}
