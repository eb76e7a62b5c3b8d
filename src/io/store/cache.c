/* A data set as a file that is used in place. docs/stored-files.md gives the layout. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdckdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "io/read/dataset.h"
#include "io/store/container.h"
#include "io/store/replace.h"
#include "linear/model.h"

#ifdef __APPLE__
#define st_mtim st_mtimespec
#endif

enum { PLACES, Y, WEIGHTS, OFFSETS, STARTS, INDICES, VALUES, ARRAYS, SOURCES = ARRAYS, SUMMARY, SCHEMA, SECTIONS };
static const char *const tags[SECTIONS + 1] = {"PLACES",  "Y",      "WEIGHTS", "OFFSETS", "STARTS",
                                               "INDICES", "VALUES", "SOURCES", "SUMMARY", "SCHEMA"};
static const sto_file_format format = {"cache", 1, tags};

static sto_buffer *array_of(sto_dataset *dataset, int section) {
    sto_gathered *all = &dataset->all;
    sto_buffer *const arrays[ARRAYS] = {&dataset->places, &all->y,       &all->weights, &all->offsets,
                                        &all->starts,     &all->indices, &all->values};
    return arrays[section];
}

/* What tells that a file has changed. The size is -1 for anything but a regular file. */
typedef struct stamp {
    int64_t size, seconds, nanoseconds;
} stamp;

static stamp stamp_of(const char *path) {
    struct stat file;
    if (stat(path, &file) != 0 || !S_ISREG(file.st_mode)) return (stamp){-1, 0, 0};
    return (stamp){file.st_size, file.st_mtim.tv_sec, file.st_mtim.tv_nsec};
}

/* ---- Writing ---- */

static void pack_sources(const sto_source *sources, int64_t count, sto_packer *section) {
    sto_pack_integer(section, count);
    for (const sto_source *source = sources; source < sources + count; source++) {
        char path[PATH_MAX];
        if (!realpath(source->name, path)) *path = '\0';
        const stamp now = stamp_of(path);
        sto_pack_text(section, source->name);
        sto_pack_text(section, path);
        sto_pack(section, &now, sizeof now);
    }
}

static void pack_summary(const sto_dataset *dataset, sto_packer *section) {
    const sto_dataset_info *info = &dataset->info;
    const sto_matrix *x = &info->data.x;
    const int64_t head[] = {x->rows,
                            x->columns,
                            dataset->all.entries,
                            dataset->all.value_width,
                            dataset->all.dense,
                            info->counts.skipped,
                            info->counts.unlabelled,
                            info->counts.unseen,
                            info->task,
                            info->classes};
    sto_pack(section, head, sizeof head);
    sto_pack_real(section, info->collisions);
    sto_pack_text(section, dataset->first_skipped.message);
    for (int64_t i = 0; i < info->classes; i++) {
        sto_pack_real(section, info->class_info[i].value);
        sto_pack_integer(section, info->class_info[i].rows);
    }
    for (const sto_column_info *column = info->column_info; column < info->column_info + info->columns; column++) {
        sto_pack_integer(section, column->missing);
        sto_pack_text(section, column->note ? column->note : "");
    }
}

static sto_status write_sections(const sto_piece *sections, const char *path, sto_error *error) {
    static const char padding[8];
    size_t begins[SECTIONS + 1] = {}, size = 0;
    sto_packer heads = {};
    sto_container_begin(&heads, &format);
    for (int i = 0; i < SECTIONS; i++) {
        sto_section_announce(&heads, tags[i], sections[i].bytes, sections[i].size);
        begins[i + 1] = heads.size;
        size += sto_padded(sections[i].size);
    }
    sto_container_end_at(&heads, heads.size + size);
    sto_piece pieces[3 * SECTIONS], *piece = pieces;
    for (int i = 0; i < SECTIONS && !heads.failed; i++) {
        *piece++ = (sto_piece){heads.bytes + begins[i], begins[i + 1] - begins[i]};
        *piece++ = sections[i];
        *piece++ = (sto_piece){padding, sto_padded(sections[i].size) - sections[i].size};
    }
    const sto_status status =
        heads.failed ? STO_OUT_OF_MEMORY(error) : sto_replace_file(path, pieces, 3 * SECTIONS, error);
    free(heads.bytes);
    return status;
}

/* Gives each array a nameless file in the cache's folder, since the usual temporary folder may itself be memory. */
static sto_status spill_beside(sto_dataset *dataset, const char *path, sto_error *error) {
    const char *slash = strrchr(path, '/');
    for (int i = 0; i < ARRAYS; i++) {
        char name[PATH_MAX + 32];
        snprintf(name, sizeof name, "%.*s.stochopt-XXXXXX", slash ? (int)(slash + 1 - path) : 0, path);
        const int file = mkostemp(name, O_CLOEXEC);
        if (file < 0) return STO_FAIL(error, STO_ERROR_FILE, "cannot write beside %s: %s", path, strerror(errno));
        unlink(name);
        array_of(dataset, i)->file = fdopen(file, "r+b");
        if (array_of(dataset, i)->file) continue;
        close(file);
        return STO_OUT_OF_MEMORY(error);
    }
    return STO_OK;
}

static sto_status write_dataset(sto_dataset *dataset, const sto_model *model, sto_packer *packed, const char *path,
                                sto_error *error) {
    sto_schema spare;
    pack_summary(dataset, &packed[SUMMARY]);
    sto_schema_pack(dataset->schema ? dataset->schema : sto_schema_of(model, &spare), &packed[SCHEMA]);
    sto_piece sections[SECTIONS];
    for (int i = 0; i < SECTIONS; i++) {
        if (packed[i].failed) return STO_OUT_OF_MEMORY(error);
        sections[i] = i < ARRAYS ? (sto_piece){array_of(dataset, i)->data, (size_t)array_of(dataset, i)->size}
                                 : (sto_piece){packed[i].bytes, packed[i].size};
    }
    return write_sections(sections, path, error);
}

sto_status sto_cache_write(const sto_source *sources, int64_t count, const sto_settings *settings,
                           const sto_model *model, const char *path, sto_error *error) {
    sto_dataset *dataset = calloc(1, sizeof *dataset);
    if (!dataset) return STO_OUT_OF_MEMORY(error);
    sto_packer packed[SECTIONS] = {};
    pack_sources(sources, count, &packed[SOURCES]); /* first, so that a change during the reading is seen later */
    sto_status status = spill_beside(dataset, path, error);
    if (status == STO_OK) status = sto_dataset_fill(dataset, sources, count, settings, model, error);
    if (status == STO_OK) status = write_dataset(dataset, model, packed, path, error);
    for (int i = 0; i < SECTIONS; i++) free(packed[i].bytes);
    sto_dataset_free(dataset);
    if (status != STO_ERROR_MEMORY) return status;
    return STO_FAIL(error, status, "cannot write %s: its disk is full, or memory is short", path);
}

/* ---- Opening ---- */

bool sto_is_cache(const char *path) {
    FILE *file = stamp_of(path).size > 0 ? fopen(path, "rbe") : nullptr;
    if (!file) return false;
    uint64_t head[4];
    const size_t size = fread(head, 1, sizeof head, file);
    fclose(file);
    return sto_container_has_kind(head, size, &format);
}

static sto_status damaged(sto_error *error) {
    return STO_FAIL(error, STO_ERROR_FILE, "the cache is damaged: its sections do not agree");
}

static sto_status map_file(const char *path, sto_dataset *dataset, sto_error *error) {
    const int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0) return STO_FAIL(error, STO_ERROR_FILE, "%s", strerror(errno));
    const off_t size = lseek(file, 0, SEEK_END);
    void *mapping = size > 0 ? mmap(nullptr, (size_t)size, PROT_READ, MAP_SHARED, file, 0) : MAP_FAILED;
    const int failure = errno;
    close(file);
    if (size <= 0) return STO_FAIL(error, STO_ERROR_FILE, "not a stochopt cache file");
    if (mapping == MAP_FAILED) return STO_FAIL(error, STO_ERROR_FILE, "it cannot be mapped: %s", strerror(failure));
    dataset->mapping = mapping;
    dataset->mapped_bytes = (size_t)size;
    return STO_OK;
}

/* A file that is gone does not make the cache stale: the cache may have been kept in its place. */
static sto_status open_sources(sto_unpacker *section, sto_dataset *dataset, sto_error *error) {
    const int64_t count = sto_unpack_integer(section);
    if (count < 1 || (uint64_t)count > section->left) return damaged(error);
    dataset->source_names = STO_NEW(&dataset->arena, const char *, count);
    if (!dataset->source_names) return STO_OUT_OF_MEMORY(error);
    for (int64_t i = 0; i < count; i++) {
        dataset->source_names[i] = sto_unpack_text(section);
        const char *path = sto_unpack_text(section);
        const stamp *then = sto_unpack(section, 1, sizeof *then), now = stamp_of(path);
        if (!then) return damaged(error);
        if (then->size < 0 || now.size < 0 || memcmp(then, &now, sizeof now) == 0) continue;
        return STO_FAIL(error, STO_ERROR_FILE, "the cache is stale: %s has changed since; convert it again", path);
    }
    const sto_place *places = dataset->places.data;
    bool sound = STO_COUNT(dataset->places, sto_place) > 0;
    for (int64_t i = 0; i < STO_COUNT(dataset->places, sto_place); i++)
        sound &=
            (uint64_t)places[i].source < (uint64_t)count && sto_is_count(places[i].row) && sto_is_count(places[i].line);
    return sound ? STO_OK : damaged(error);
}

static sto_status open_schema(sto_unpacker section, int64_t features, const sto_model *model, sto_dataset *dataset,
                              sto_error *error) {
    if (model) {
        sto_schema spare;
        sto_packer own = {};
        sto_schema_pack(sto_schema_of(model, &spare), &own);
        const bool same = !own.failed && own.size == section.left && memcmp(own.bytes, section.next, own.size) == 0;
        free(own.bytes);
        if (own.failed) return STO_OUT_OF_MEMORY(error);
        if (!same) {
            return STO_FAIL(error, STO_ERROR_DATA,
                            "the cache was not prepared as the model's data was; convert it with --init MODEL");
        }
    }
    sto_model holder = {.info.features = features};
    STO_TRY(sto_schema_unpack(&section, &holder, error));
    dataset->schema = holder.schema;
    return STO_OK;
}

static bool holds(const sto_buffer *array, int64_t rows, int64_t columns, int64_t width) {
    int64_t size;
    return !ckd_mul(&size, rows, columns) && !ckd_mul(&size, size, width) && array->size == size;
}

static bool starts_rise(const sto_gathered *all) {
    const int64_t *starts = all->starts.data;
    bool rising = starts[0] == 0 && starts[all->rows] == all->entries;
    for (int64_t row = 0; row < all->rows; row++) rising &= starts[row] <= starts[row + 1];
    return rising;
}

/* Whoever uses the rows checks their indices, which saves a pass over the disk. */
static bool arrays_agree(const sto_gathered *all, int64_t columns, int64_t targets) {
    const int width = all->value_width;
    const bool matrix = all->dense ? width > 0 && holds(&all->values, all->rows, columns, width) && !all->starts.size
                                   : holds(&all->values, all->entries, 1, width) &&
                                         holds(&all->indices, all->entries, 1, sizeof(int32_t)) &&
                                         all->starts.size == all->y.size / targets + (int64_t)sizeof(int64_t);
    return matrix && all->rows > 0 && columns >= 0 &&
           (width == STO_ALL_ONES || width == STO_FLOATS || width == STO_DOUBLES) &&
           holds(&all->y, all->rows, targets, sizeof(double)) &&
           holds(&all->weights, all->rows, all->weighted, sizeof(double)) &&
           holds(&all->offsets, all->rows, all->offset, sizeof(double)) && (all->dense || starts_rise(all));
}

static sto_status open_names(sto_unpacker *section, sto_dataset *dataset, sto_error *error) {
    sto_dataset_info *info = &dataset->info;
    const sto_schema *schema = dataset->schema;
    if (info->classes < 0 || (uint64_t)info->classes > section->left) return damaged(error);
    info->class_info = dataset->classes = STO_NEW(&dataset->arena, sto_class_info, info->classes);
    dataset->columns = STO_NEW(&dataset->arena, sto_column_info, schema->columns);
    if (dataset->arena.failed) return STO_OUT_OF_MEMORY(error);
    const sto_model holder = {.schema = dataset->schema};
    for (sto_class_info *each = dataset->classes; each < dataset->classes + info->classes; each++) {
        each->value = sto_unpack_real(section);
        each->rows = sto_unpack_integer(section);
        each->name = sto_model_class_name(&holder, each->value);
    }
    sto_describe_columns(dataset, schema);
    for (sto_column_info *each = dataset->columns; each < dataset->columns + schema->columns; each++) {
        each->missing = sto_unpack_integer(section);
        const char *note = sto_unpack_text(section);
        each->note = *note ? note : nullptr;
    }
    return section->failed ? damaged(error) : STO_OK;
}

static sto_status open_summary(sto_unpacker *sections, const sto_model *model, sto_dataset *dataset, sto_error *error) {
    enum { ROWS, COLUMNS, ENTRIES, WIDTH, DENSE, SKIPPED, UNLABELLED, UNSEEN, TASK, CLASSES, HEAD };
    const int64_t *head = sto_unpack(&sections[SUMMARY], HEAD, sizeof *head);
    if (!head) return damaged(error);
    STO_TRY(open_schema(sections[SCHEMA], head[COLUMNS], model, dataset, error));
    sto_gathered *all = &dataset->all;
    all->rows = head[ROWS], all->entries = head[ENTRIES];
    all->value_width = (int)head[WIDTH], all->dense = head[DENSE];
    all->weighted = all->weights.size > 0, all->offset = all->offsets.size > 0;
    if (!arrays_agree(all, head[COLUMNS], dataset->schema->targets)) return damaged(error);
    dataset->info = (sto_dataset_info){
        .data = sto_gathered_data(all, head[COLUMNS], dataset->schema->targets),
        .format = sto_format_name(dataset->schema->format),
        .counts = {.rows = all->rows, .skipped = head[SKIPPED], .unlabelled = head[UNLABELLED], .unseen = head[UNSEEN]},
        .task = (sto_task_hint)head[TASK],
        .classes = head[CLASSES],
        .collisions = sto_unpack_real(&sections[SUMMARY])};
    const char *first_skipped = sto_unpack_text(&sections[SUMMARY]);
    if (head[SKIPPED] > 0) dataset->info.counts.first_skipped = first_skipped;
    return open_names(&sections[SUMMARY], dataset, error);
}

static sto_status open_mapped(const char *path, const sto_model *model, sto_link *link, sto_dataset *dataset,
                              sto_error *error) {
    sto_unpacker sections[SECTIONS];
    STO_TRY(map_file(path, dataset, error));
    STO_TRY(sto_container_open_together(link, dataset->mapping, dataset->mapped_bytes, &format, sections, error));
    for (int i = 0; i < SECTIONS; i++) {
        if (sections[i].failed) return damaged(error);
        if (i >= ARRAYS || sections[i].left == 0) continue;
        *array_of(dataset, i) = (sto_buffer){.data = (void *)sections[i].next, .size = (int64_t)sections[i].left};
    }
    STO_TRY(open_sources(&sections[SOURCES], dataset, error));
    return open_summary(sections, model, dataset, error);
}

static sto_status open_cache(const char *path, const sto_model *model, sto_link *link, sto_dataset **dataset,
                             sto_error *error) {
    *dataset = calloc(1, sizeof **dataset);
    if (!*dataset) return STO_OUT_OF_MEMORY(error);
    sto_error cause;
    if (open_mapped(path, model, link, *dataset, &cause) == STO_OK) return STO_OK;
    sto_dataset_free(*dataset);
    *dataset = nullptr;
    return sto_fail_in(path, 0, &cause, error);
}

sto_status sto_cache_open(const char *path, const sto_model *model, sto_dataset **dataset, sto_error *error) {
    return open_cache(path, model, nullptr, dataset, error);
}

/* ---- Shards ---- */

static void pass_over(sto_buffer *array, int64_t count, int64_t width) {
    if (array->data) array->data = (char *)array->data + count * width;
}

/* Row starts go on pointing into the whole of the indices and values. */
static void keep_share(sto_dataset *dataset, const sto_team *team) {
    sto_gathered *all = &dataset->all;
    const int64_t columns = dataset->info.data.x.columns, targets = dataset->schema->targets;
    const sto_span rows = sto_share(all->rows, (int)team->rank, (int)team->size);
    pass_over(&all->y, rows.begin * targets, sizeof(double));
    pass_over(&all->weights, rows.begin, sizeof(double));
    pass_over(&all->offsets, rows.begin, sizeof(double));
    pass_over(&all->starts, rows.begin, sizeof(int64_t));
    if (all->dense) pass_over(&all->values, rows.begin * columns, all->value_width);
    all->rows = rows.end - rows.begin;
    dataset->first_row = rows.begin;
    dataset->info.data = sto_gathered_data(all, columns, targets);
}

sto_status sto_cache_open_shard(const char *path, const sto_settings *settings, const sto_model *model,
                                sto_dataset **dataset, sto_error *error) {
    *dataset = nullptr;
    if (!settings || !settings->team) return STO_FAIL(error, STO_ERROR_SETTING, "opening a shard needs a team");
    sto_link storage, *link;
    sto_status status = sto_link_open(settings->team, &storage, &link, error);
    if (status == STO_OK) status = open_cache(path, model, link, dataset, error);
    status = sto_link_close(link, status, error);
    if (status == STO_OK && *dataset) {
        keep_share(*dataset, settings->team);
    } else {
        sto_dataset_free(*dataset);
        *dataset = nullptr;
    }
    return status;
}
