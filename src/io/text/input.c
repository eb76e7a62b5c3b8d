#include "io/text/input.h"

#include <errno.h>
#include <stdio.h>

#include "base/error.h"
#include "base/numeric.h"
#include "io/text/records.h"

int64_t sto_read_stdio(void *user, void *buffer, int64_t size, sto_error *error) {
    const size_t count = fread(buffer, 1, (size_t)size, user);
    if (count > 0 || !ferror((FILE *)user)) return (int64_t)count;
    sto_error_set(error, STO_ERROR_FILE, "%s", strerror(errno));
    return -1;
}

void sto_input_open(sto_input *input, const sto_source *source, bool prompt) {
    *input = (sto_input){.source = source,
                         .prompt = prompt,
                         .unread = sto_text_of(""),
                         .stop = INT64_MAX,
                         .buffers = {input->buffers[0], input->buffers[1]},
                         .current = input->current};
}

void sto_input_moved_to(sto_input *input, int64_t offset) {
    input->unread.begin = input->unread.end;
    input->offset = offset;
    input->ended = false;
}

/* Leaves the unread text at the start of the current buffer, which then has room for `size` bytes. */
static bool make_room(sto_input *input, int64_t size, bool in_other_buffer) {
    const int64_t length = sto_length(input->unread);
    input->current ^= in_other_buffer;
    sto_buffer *buffer = &input->buffers[input->current];
    if (in_other_buffer && !sto_buffer_reserve(buffer, length)) return false;
    if (length > 0) memmove(buffer->data, input->unread.begin, (size_t)length);
    if (!sto_buffer_reserve(buffer, size)) return false;
    input->unread = (sto_text){buffer->data, (char *)buffer->data + length};
    return true;
}

/* The first line break decides whether lines end in a bare carriage return, as classic Mac OS wrote them. */
static char find_line_break(sto_text text, bool ended) {
    text.end = text.begin + sto_imin(sto_length(text), sto_find(text, '\n') - text.begin + 1);
    const char *p = sto_find(text, '\r');
    if (p == text.end) return sto_contains(text, '\n') ? '\n' : 0;
    while (p < text.end && *p == '\r') p++;
    if (p == text.end) return ended ? '\r' : 0;
    return *p == '\n' ? '\n' : '\r';
}

/* Drops a byte-order mark, and makes the line breaks from `fresh` onwards \n. */
static void normalise(sto_input *input, char *start, char *fresh) {
    if (!input->started && (sto_length(input->unread) >= 3 || sto_contains(input->unread, '\n'))) {
        input->started = true;
        sto_take_prefix(&input->unread, "\xef\xbb\xbf");
    }
    if (!input->line_break) {
        input->line_break = find_line_break(input->unread, input->ended);
        fresh = start;
    }
    if (input->line_break != '\r') return;
    for (char *p = fresh; p < input->unread.end; p++) *p = *p == '\r' ? '\n' : *p;
}

static sto_status read_once(sto_input *input, int64_t room, sto_error *error) {
    char *start = input->buffers[input->current].data, *free_space = start + sto_length(input->unread);
    sto_error cause = {.status = STO_ERROR_CALLBACK, .message = "it could not be read"};
    const int64_t count = input->source->read(input->source->user, free_space, room, &cause);
    if (count < 0 || count > room) {
        const sto_status status = cause.status == STO_OK ? STO_ERROR_CALLBACK : cause.status;
        return STO_FAIL(error, status, "%s: %s", input->source->name, cause.message);
    }
    input->unread.end += count;
    input->offset += count;
    input->ended = count == 0;
    return STO_OK;
}

sto_status sto_input_fill(sto_input *input, int64_t size, sto_error *error) {
    const int64_t before = sto_length(input->unread);
    if (input->ended || before >= size) return STO_OK;
    if (!make_room(input, size, false)) return STO_OUT_OF_MEMORY(error);
    /* Each return has the unread text scanned again, so a huge record is not taken a little at a time. */
    const bool once = input->prompt && before < STO_CHUNK_BYTES;
    do {
        STO_TRY(read_once(input, size - sto_length(input->unread), error));
    } while (!once && !input->ended && sto_length(input->unread) < size);
    char *start = input->buffers[input->current].data;
    normalise(input, start, start + before);
    return STO_OK;
}

static const char *after_last_line(sto_text text) {
    while (text.end > text.begin && text.end[-1] != '\n') text.end--;
    return text.end;
}

sto_text sto_input_lines(const sto_input *input) {
    return input->ended ? input->unread : (sto_text){input->unread.begin, after_last_line(input->unread)};
}

/* The end of the complete records that begin in the first `size` bytes of `text`. */
static const char *chunk_end(sto_text text, int64_t size, char separator, bool whole) {
    const sto_text head = {text.begin, text.begin + sto_imin(sto_length(text), size)};
    const char *unquoted_end = separator == STO_NO_SEPARATOR ? head.end : sto_find(head, '"');
    const char *p = after_last_line((sto_text){head.begin, unquoted_end});
    while (p < head.end) {
        const char *end = sto_record_end((sto_text){p, text.end}, separator, whole);
        if (end == text.end) break;
        p = end + 1;
    }
    return p;
}

static void cut_chunks(sto_input *input, char separator, sto_batch *batch) {
    while (batch->chunks < STO_MOST_CHUNKS && sto_input_position(input) < input->stop) {
        const int64_t size = sto_imin(STO_CHUNK_BYTES, input->stop - sto_input_position(input));
        const char *end = chunk_end(input->unread, size, separator, input->ended);
        if (end == input->unread.begin) break;
        batch->chunk[batch->chunks++] = (sto_text){input->unread.begin, end};
        input->unread.begin = end;
    }
    if (batch->chunks > 0 || !input->ended || sto_is_empty(input->unread)) return;
    batch->chunk[batch->chunks++] = input->unread;
    batch->unterminated = true;
    input->unread.begin = input->unread.end;
}

sto_status sto_input_take(sto_input *input, int64_t size, char separator, sto_batch *batch, sto_error *error) {
    batch->chunks = 0;
    batch->unterminated = false;
    if (sto_input_position(input) >= input->stop) return STO_OK;
    size = sto_imin(size, sto_imax(input->stop - sto_input_position(input), STO_CHUNK_BYTES));
    if (!make_room(input, 0, true)) return STO_OUT_OF_MEMORY(error);
    if (!input->prompt) STO_TRY(sto_input_fill(input, size, error));
    for (;;) {
        cut_chunks(input, separator, batch);
        const int64_t length = sto_length(input->unread);
        if (batch->chunks > 0 || input->ended) return STO_OK;
        if (length >= STO_LONGEST_RECORD) {
            const bool quoted = sto_contains(input->unread, '\n');
            return STO_FAIL(error, STO_ERROR_LIMIT, "%s the limit of %d MiB",
                            quoted ? "a quote is not closed within" : "the line is longer than",
                            STO_LONGEST_RECORD >> 20);
        }
        STO_TRY(sto_input_fill(input, sto_imin(sto_imax(size, 2 * length), STO_LONGEST_RECORD), error));
    }
}

void sto_input_free(sto_input *input) {
    sto_buffer_free(&input->buffers[0]);
    sto_buffer_free(&input->buffers[1]);
}
