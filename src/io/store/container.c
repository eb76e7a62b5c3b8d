#include "io/store/container.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/error.h"
#include "io/store/checksum.h"

enum { TAG = 8, FIRST_BLOCK = 1 << 12, READ_BLOCK = 1 << 20, HUGE_PAGE = 2 << 20 };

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

/* The tag and the version seed the checksum, so that damage to them is seen too. */
static uint64_t checksum_of(const void *file, const section_head *head, const void *contents, sto_link *link) {
    const int64_t version = ((const file_head *)file)->version;
    const uint64_t seed = sto_checksum(head->tag, TAG, (uint64_t)version - 1);
    if (version == 1 || head->size < STO_LEAST_LONG_INPUT)
        return sto_checksum_together(link, contents, (size_t)head->size, seed);
    return STO_PICK_ISA(sto_checksum_kernels)->hash_long(contents, (size_t)head->size) ^ seed;
}

void sto_container_begin(sto_packer *file, const sto_file_format *format) {
    file_head head = {.version = format->version};
    memcpy(head.magic, MAGIC, TAG);
    memcpy(head.kind, format->kind, TAG);
    sto_pack(file, &head, sizeof head);
}

size_t sto_section_begin(sto_packer *file, const char *tag) {
    section_head head = {};
    memcpy(head.tag, tag, strlen(tag));
    const size_t begun = file->size;
    sto_pack(file, &head, sizeof head);
    return begun;
}

void sto_section_end(sto_packer *file, size_t begun) {
    if (file->failed) return;
    section_head *head = (section_head *)(file->bytes + begun);
    head->size = (int64_t)(file->size - begun - sizeof *head);
    head->checksum = checksum_of(file->bytes, head, head + 1, nullptr);
}

void sto_section_announce(sto_packer *file, const char *tag, const void *contents, size_t size) {
    const size_t begun = sto_section_begin(file, tag);
    if (file->failed) return;
    section_head *head = (section_head *)(file->bytes + begun);
    head->size = (int64_t)size;
    head->checksum = checksum_of(file->bytes, head, contents, nullptr);
}

void sto_container_end_at(sto_packer *file, size_t size) {
    if (!file->failed) ((file_head *)file->bytes)->size = size;
}

void sto_container_end(sto_packer *file) { sto_container_end_at(file, file->size); }

bool sto_container_has_kind(const void *bytes, size_t size, const sto_file_format *format) {
    const file_head *head = bytes;
    return size >= sizeof *head && memcmp(head->magic, MAGIC, TAG) == 0 && memcmp(head->kind, format->kind, TAG) == 0;
}

/* Faulting in small pages would take longer than reading. */
static void ask_for_huge_pages([[maybe_unused]] char *memory, [[maybe_unused]] size_t size) {
#ifdef MADV_HUGEPAGE
    const size_t before = -(uintptr_t)memory % HUGE_PAGE;
    if (size >= before + HUGE_PAGE) madvise(memory + before, (size - before) / HUGE_PAGE * HUGE_PAGE, MADV_HUGEPAGE);
#endif
}

/* After the first block, a regular file is read in one piece, which is long enough to meet its end. */
static sto_status read_stream(FILE *stream, const sto_file_format *format, sto_packer *file, sto_error *error) {
    struct stat status;
    const size_t expected = fstat(fileno(stream), &status) == 0 && status.st_size > 0 ? (size_t)status.st_size : 0;
    for (size_t wanted = FIRST_BLOCK;;
         wanted = file->size <= expected ? sto_padded(expected - file->size + 1) : READ_BLOCK) {
        void *room = sto_pack_room(file, wanted);
        if (!room) return STO_OUT_OF_MEMORY(error);
        ask_for_huge_pages(room, wanted);
        const size_t got = fread(room, 1, wanted, stream);
        file->size -= wanted - got;
        if (got < wanted || !sto_container_has_kind(file->bytes, file->size, format)) break;
    }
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

static sto_status open_section(sto_link *link, const void *start, sto_unpacker *file, const sto_file_format *format,
                               sto_unpacker *sections, sto_error *error) {
    const section_head *head = sto_unpack(file, 1, sizeof *head);
    const void *contents = head ? sto_unpack(file, head->size, 1) : nullptr;
    if (!contents || checksum_of(start, head, contents, link) != head->checksum) {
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
    return sto_container_open_together(nullptr, bytes, size, format, sections, error);
}

sto_status sto_container_open_together(sto_link *link, const void *bytes, size_t size, const sto_file_format *format,
                                       sto_unpacker *sections, sto_error *error) {
    STO_TRY(check_head(bytes, size, format, error));
    for (int i = 0; format->tags[i]; i++) sections[i] = (sto_unpacker){.failed = true};
    sto_unpacker file = {(const unsigned char *)bytes + sizeof(file_head), size - sizeof(file_head), false};
    while (file.left > 0) STO_TRY(open_section(link, bytes, &file, format, sections, error));
    return STO_OK;
}
