#include "online/spool.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "message.h"

enum { STARTS, INDICES, VALUES, Y, WEIGHTS, OFFSETS, ARRAYS };

typedef struct array {
    FILE *file;
    void *mapping;
    size_t mapped_bytes;
} array;

struct spool {
    array arrays[ARRAYS];
    int64_t rows, columns, entries, targets;
    bool has_offsets;
};

static const char *temporary_folder() {
    const char *folder = getenv("TMPDIR");
    return folder && *folder ? folder : "/tmp";
}

[[noreturn]] static void fail_to_spool(void) {
    fail(EXIT_FAILURE, "--regret cannot keep the rows in %s: %s; TMPDIR names another folder", temporary_folder(),
         strerror(errno));
}

static void put_items(spool *rows, int which, const void *items, int64_t count, size_t size) {
    if (fwrite(items, size, (size_t)count, rows->arrays[which].file) != (size_t)count) fail_to_spool();
}

spool *new_spool() {
    spool *rows = allocate(1, sizeof *rows);
    for (array *each = rows->arrays; each < rows->arrays + ARRAYS; each++) {
        char *name = formatted("%s/stochopt-XXXXXX", temporary_folder());
        const int file = mkstemp(name);
        each->file = file >= 0 && unlink(name) == 0 ? fdopen(file, "w+b") : nullptr;
        if (!each->file) fail_to_spool();
        free(name);
    }
    put_items(rows, STARTS, &rows->entries, 1, sizeof rows->entries);
    return rows;
}

void free_spool(spool *rows) {
    for (int i = 0; rows && i < ARRAYS; i++) {
        if (rows->arrays[i].mapping) munmap(rows->arrays[i].mapping, rows->arrays[i].mapped_bytes);
        fclose(rows->arrays[i].file);
    }
    free(rows);
}

static void add_entries(spool *rows, const sto_matrix *x, int64_t row) {
    const int64_t *starts = x->row_starts;
    const int64_t begin = starts ? starts[row] : row * x->columns, end = starts ? starts[row + 1] : begin + x->columns;
    for (int64_t e = begin; e < end; e++) {
        const int32_t index = starts ? ((const int32_t *)x->indices)[e] : (int32_t)(e - begin);
        const double value = !x->values               ? 1
                             : x->type == STO_FLOAT32 ? ((const float *)x->values)[e]
                                                      : ((const double *)x->values)[e];
        put_items(rows, INDICES, &index, 1, sizeof index);
        put_items(rows, VALUES, &value, 1, sizeof value);
    }
    rows->entries += end - begin;
    put_items(rows, STARTS, &rows->entries, 1, sizeof rows->entries);
}

void add_to_spool(spool *rows, const sto_data *block) {
    rows->columns = block->x.columns;
    rows->targets = block->targets;
    rows->has_offsets |= block->offsets != nullptr;
    for (int64_t row = 0; row < block->x.rows; row++) {
        const double *y = block->y + row * block->targets;
        const double weight = block->weights ? block->weights[row] : 1,
                     offset = block->offsets ? block->offsets[row] : 0;
        if (isnan(*y) || weight == 0) continue;
        add_entries(rows, &block->x, row);
        put_items(rows, Y, y, block->targets, sizeof *y);
        put_items(rows, WEIGHTS, &weight, 1, sizeof weight);
        put_items(rows, OFFSETS, &offset, 1, sizeof offset);
        rows->rows++;
    }
}

static const void *mapped(spool *rows, int which) {
    array *it = &rows->arrays[which];
    if (it->mapping) munmap(it->mapping, it->mapped_bytes);
    if (fflush(it->file) != 0) fail_to_spool();
    it->mapped_bytes = (size_t)ftello(it->file);
    it->mapping =
        it->mapped_bytes ? mmap(nullptr, it->mapped_bytes, PROT_READ, MAP_SHARED, fileno(it->file), 0) : nullptr;
    if (it->mapping == MAP_FAILED) fail_to_spool();
    return it->mapping;
}

sto_data spooled_rows(spool *rows) {
    return (sto_data){.x = {.rows = rows->rows,
                            .columns = rows->columns,
                            .values = mapped(rows, VALUES),
                            .row_starts = mapped(rows, STARTS),
                            .indices = mapped(rows, INDICES),
                            .entries = rows->entries,
                            .start_type = STO_INT64},
                      .y = mapped(rows, Y),
                      .targets = rows->targets,
                      .weights = mapped(rows, WEIGHTS),
                      .offsets = rows->has_offsets ? mapped(rows, OFFSETS) : nullptr};
}
