#include "io/store/container.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "base/error.h"
#include "io/store/checksum.h"

enum { TAG = 8, READ_BLOCK = 1 << 20 };

typedef struct file_head {
    char magic[TAG], kind[TAG];
    int64_t version;
    uint64_t size; /* of the whole file */
} file_head;

typedef struct section_head {
    char tag[TAG];
    int64_t size;
    uint64_t checksum;
} section_head;

static const char MAGIC[TAG] = {'S', 'T', 'O', 'C', 'H', 'O', 'P', 'T'};

/* The tag seeds the checksum, so that damage to it is seen too. */
static uint64_t checksum_of(const section_head *head, const void *contents) {
    return sto_checksum(contents, (size_t)head->size, sto_checksum(head->tag, TAG, 0));
}

void sto_container_begin(sto_packer *file, const sto_file_format *format) {
    file_head head = {.version = format->version};
    memcpy(head.magic, MAGIC, TAG);
    memcpy(head.kind, format->kind, TAG);
    sto_pack(file, &head, sizeof head);
}

size_t sto_section_begin(sto_packer *file, const char *tag) {
    section_head head = {0};
    memcpy(head.tag, tag, strlen(tag));
    const size_t begun = file->size;
    sto_pack(file, &head, sizeof head);
    return begun;
}

void sto_section_end(sto_packer *file, size_t begun) {
    if (file->failed) return;
    section_head *head = (section_head *)(file->bytes + begun);
    head->size = (int64_t)(file->size - begun - sizeof *head);
    head->checksum = checksum_of(head, head + 1);
}

void sto_section_announce(sto_packer *file, const char *tag, const void *contents, size_t size) {
    const size_t begun = sto_section_begin(file, tag);
    if (file->failed) return;
    section_head *head = (section_head *)(file->bytes + begun);
    head->size = (int64_t)size;
    head->checksum = checksum_of(head, contents);
}

void sto_container_end_at(sto_packer *file, size_t size) {
    if (!file->failed) ((file_head *)file->bytes)->size = size;
}

void sto_container_end(sto_packer *file) { sto_container_end_at(file, file->size); }

bool sto_container_has_kind(const void *bytes, size_t size, const sto_file_format *format) {
    const file_head *head = bytes;
    return size >= sizeof *head && memcmp(head->magic, MAGIC, TAG) == 0 && memcmp(head->kind, format->kind, TAG) == 0;
}

static sto_status read_stream(FILE *stream, const sto_file_format *format, sto_packer *file, sto_error *error) {
    size_t got;
    do {
        void *room = sto_pack_room(file, READ_BLOCK);
        if (!room) return STO_OUT_OF_MEMORY(error);
        got = fread(room, 1, READ_BLOCK, stream);
        file->size -= READ_BLOCK - got;
    } while (got == READ_BLOCK && sto_container_has_kind(file->bytes, file->size, format));
    return ferror(stream) ? STO_FAIL(error, STO_ERROR_FILE, "%s", strerror(errno)) : STO_OK;
}

sto_status sto_container_read(const char *path, const sto_file_format *format, sto_packer *file, sto_error *error) {
    FILE *stream = fopen(path, "rbe");
    if (!stream) return STO_FAIL(error, STO_ERROR_FILE, "%s", strerror(errno));
    const sto_status status = read_stream(stream, format, file, error);
    fclose(stream);
    return status;
}

static sto_status check_head(const file_head *head, size_t size, const sto_file_format *format, sto_error *error) {
    if (!sto_container_has_kind(head, size, format))
        return STO_FAIL(error, STO_ERROR_FILE, "not a stochopt %s file", format->kind);
    if (head->version > format->version) {
        return STO_FAIL(error, STO_ERROR_FILE, "the %s has format version %lld, which needs a later stochopt",
                        format->kind, (long long)head->version);
    }
    if (head->version < 1) return STO_FAIL(error, STO_ERROR_FILE, "the %s is damaged: it has no version", format->kind);
    if (head->size == size) return STO_OK;
    return STO_FAIL(error, STO_ERROR_FILE, "the %s is %s: it has %zu bytes and should have %llu", format->kind,
                    size < head->size ? "cut short" : "damaged", size, (unsigned long long)head->size);
}

static sto_status open_section(sto_unpacker *file, const sto_file_format *format, sto_unpacker *sections,
                               sto_error *error) {
    const section_head *head = sto_unpack(file, 1, sizeof *head);
    const void *contents = head ? sto_unpack(file, head->size, 1) : NULL;
    if (!contents || checksum_of(head, contents) != head->checksum) {
        return STO_FAIL(error, STO_ERROR_FILE, "the %s is damaged: a checksum does not match", format->kind);
    }
    for (int i = 0; format->tags[i]; i++) {
        if (strncmp(head->tag, format->tags[i], TAG) != 0) continue;
        sections[i] = (sto_unpacker){contents, (size_t)head->size, false};
        return STO_OK;
    }
    if (head->tag[0] >= 'a' && head->tag[0] <= 'z') return STO_OK;
    return STO_FAIL(error, STO_ERROR_FILE, "the %s has a section '%.8s', which needs a later stochopt", format->kind,
                    head->tag);
}

sto_status sto_container_open(const void *bytes, size_t size, const sto_file_format *format, sto_unpacker *sections,
                              sto_error *error) {
    STO_TRY(check_head(bytes, size, format, error));
    for (int i = 0; format->tags[i]; i++) sections[i] = (sto_unpacker){.failed = true};
    sto_unpacker file = {(const unsigned char *)bytes + sizeof(file_head), size - sizeof(file_head), false};
    while (file.left > 0) STO_TRY(open_section(&file, format, sections, error));
    return STO_OK;
}
