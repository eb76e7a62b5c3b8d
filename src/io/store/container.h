/* The frame of every stored file: a kind, a version, and tagged sections with checksums: docs/stored-files.md. */
#ifndef STO_IO_STORE_CONTAINER_H
#define STO_IO_STORE_CONTAINER_H

#include "base/link.h"
#include "io/store/bytes.h"

/* Tags have at most 8 characters. A reader passes over a section that it does not know if the tag starts
 * with a small letter, and refuses the file if it starts with a capital. */
typedef struct sto_file_format {
    char kind[8];            /* at most 7 characters */
    int64_t version;         /* the one to write, or the latest to read */
    const char *const *tags; /* those that this release knows; ends with null */
} sto_file_format;

/* To write: begin, then for each section pack its contents between the two section calls, then end. */
void sto_container_begin(sto_packer *file, const sto_file_format *format);
size_t sto_section_begin(sto_packer *file, const char *tag);
void sto_section_end(sto_packer *file, size_t begun);
void sto_container_end(sto_packer *file);

/* For a file too large to pack: the head of a section whose contents lie elsewhere, and the end of such a file. */
void sto_section_announce(sto_packer *file, const char *tag, const void *contents, size_t size);
void sto_container_end_at(sto_packer *file, size_t size);

/* Whether these first bytes are those of the format's kind. */
bool sto_container_has_kind(const void *bytes, size_t size, const sto_file_format *format);

/* Reads a file whole, unless its first bytes show it to be something else. The caller frees file->bytes. */
sto_status sto_container_read(const char *path, const sto_file_format *format, sto_packer *file, sto_error *error);

/* Verifies every byte, and points sections[i] at the contents of format->tags[i]. A section that is absent comes
 * back as failed. `bytes` is aligned to 8. */
sto_status sto_container_open(const void *bytes, size_t size, const sto_file_format *format, sto_unpacker *sections,
                              sto_error *error);

/* The same for the workers of a team, who share the work of the checksums. */
sto_status sto_container_open_together(sto_link *link, const void *bytes, size_t size, const sto_file_format *format,
                                       sto_unpacker *sections, sto_error *error);

#endif
