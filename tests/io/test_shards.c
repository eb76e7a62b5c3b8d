/* Reading in shards gives what one reader gives: the same preparation, rows, lines, counts and errors. */
#include <stdarg.h>
#include <stdio.h>

#include "support/team.h"

enum { MOST_FILES = 4, ROOM = 1 << 24 };

typedef struct text {
    char *bytes;
    int64_t size;
} text;

__attribute__((format(printf, 2, 3))) static void add(text *to, const char *format, ...) {
    if (!to->bytes) to->bytes = SCRATCH(char, ROOM);
    va_list values;
    va_start(values, format);
    to->size += vsnprintf(to->bytes + to->size, (size_t)(ROOM - to->size), format, values);
    va_end(values);
}

typedef struct cursor {
    text file;
    int64_t at, delivered;
} cursor;

static int64_t read_text(void *user, void *buffer, int64_t size, sto_error *) {
    cursor *self = user;
    if (size > self->file.size - self->at) size = self->file.size - self->at;
    if (size > 0) memcpy(buffer, self->file.bytes + self->at, (size_t)size);
    self->at += size;
    self->delivered += size;
    return size;
}

static void seek_text(void *user, int64_t offset) { ((cursor *)user)->at = offset; }

typedef struct reading {
    cursor cursors[MOST_FILES];
    sto_shared_source sources[MOST_FILES];
    sto_source plain[MOST_FILES];
    int count;
    sto_settings *settings;
    sto_dataset *dataset;
    sto_status status;
    sto_error error;
} reading;

static void prepare(reading *self, const text *files, int count, const char *words) {
    static const char *const names[MOST_FILES] = {"a", "b", "c", "d"};
    *self = (reading){.count = count, .settings = settings_of(words)};
    for (int i = 0; i < count; i++) {
        self->cursors[i].file = files[i];
        self->plain[i] = (sto_source){names[i], read_text, &self->cursors[i]};
        self->sources[i] = (sto_shared_source){self->plain[i], files[i].size, i != 2, seek_text};
    }
}

static void read_alone(reading *self, const text *files, int count, const char *words) {
    prepare(self, files, count, words);
    self->status = sto_dataset_read(self->plain, count, self->settings, nullptr, &self->dataset, &self->error);
}

static void read_own(const sto_team *team, void *context) {
    reading *own = (reading *)context + team->rank;
    sto_settings_set_team(own->settings, team);
    own->status = sto_dataset_read_shard(own->sources, own->count, own->settings, nullptr, &own->dataset, &own->error);
}

static const sto_model *holder_of(const sto_dataset *dataset) {
    sto_settings *settings = settings_of("loss=squared");
    const sto_model_info info = {.features = sto_dataset_describe(dataset)->data.x.columns, .outputs = 1};
    sto_model *model;
    assert_ok(sto_model_new(&info, settings, &model, &error));
    assert_ok(sto_model_attach(model, dataset, &error));
    sto_settings_free(settings);
    return keep_model(model);
}

static void assert_same_summary(const sto_dataset *part, const sto_dataset *whole) {
    const sto_dataset_info *a = sto_dataset_describe(part), *b = sto_dataset_describe(whole);
    bool same;
    assert_ok(sto_model_same_preparation(holder_of(part), holder_of(whole), &same, &error));
    assert_true(same);
    assert_int_equal(a->counts.rows, b->counts.rows);
    assert_int_equal(a->counts.skipped, b->counts.skipped);
    assert_int_equal(a->counts.unlabelled, b->counts.unlabelled);
    assert_int_equal(a->counts.extra_columns, b->counts.extra_columns);
    if (b->counts.skipped) assert_string_equal(a->counts.first_skipped, b->counts.first_skipped);
    assert_int_equal(a->task, b->task);
    assert_near(a->collisions, b->collisions, 0);
    assert_int_equal(a->classes, b->classes);
    for (int64_t k = 0; k < b->classes; k++) assert_int_equal(a->class_info[k].rows, b->class_info[k].rows);
    for (int64_t c = 0; c < b->columns; c++) assert_int_equal(a->column_info[c].missing, b->column_info[c].missing);
}

/* Each row's product with one random vector. */
static const double *fingerprints(const sto_dataset *dataset) {
    const sto_matrix *x = &sto_dataset_describe(dataset)->data.x;
    const sto_model *model = holder_of(dataset);
    double *coef = (double *)sto_model_describe(model)->coef, *scores = SCRATCH(double, x->rows);
    seed_draws(1);
    for (int64_t j = 0; j < x->columns; j++) coef[j] = draw_normal();
    assert_ok(sto_predict(model, x, nullptr, STO_PREDICT_SCORES, 1, scores, &error));
    return scores;
}

static void assert_same_rows(const reading *shards, int size, const sto_dataset *whole) {
    const double *truth = fingerprints(whole);
    const sto_data *all = &sto_dataset_describe(whole)->data;
    int64_t row = 0;
    for (const reading *own = shards; own < shards + size; own++) {
        const sto_data *data = &sto_dataset_describe(own->dataset)->data;
        const double *found = fingerprints(own->dataset);
        require(row + data->x.rows <= all->x.rows, "there are too many rows");
        for (int64_t i = 0; i < data->x.rows; i++, row++) {
            const char *name, *true_name;
            int64_t line, true_line;
            sto_dataset_locate(own->dataset, i, &name, &line);
            sto_dataset_locate(whole, row, &true_name, &true_line);
            require(*name == *true_name && line == true_line, "line %lld passes for %lld", (long long)true_line,
                    (long long)line);
            assert_near(found[i], truth[row], 1e-9);
            assert_near(data->y[i], all->y[row], 0);
            assert_near(data->weights ? data->weights[i] : 1, all->weights ? all->weights[row] : 1, 0);
            assert_near(data->offsets ? data->offsets[i] : 0, all->offsets ? all->offsets[row] : 0, 0);
        }
    }
    assert_int_equal(row, all->x.rows);
}

static void release(reading *self) {
    sto_dataset_free(self->dataset);
    sto_settings_free(self->settings);
}

/* Returns the most bytes that any worker read of the first file. */
static int64_t check_team(const text *files, int count, const char *words, int size, sto_status expected) {
    reading alone, shards[MOST_WORKERS];
    read_alone(&alone, files, count, words);
    require(alone.status == expected, "alone: %s", alone.error.message);
    for (int rank = 0; rank < size; rank++) prepare(&shards[rank], files, count, words);
    run_team(size, read_own, shards);
    int64_t most = 0;
    for (const reading *own = shards; own < shards + size; own++) {
        require(own->status == expected, "in a team of %d: %s", size, own->error.message);
        if (expected == STO_OK) assert_same_summary(own->dataset, alone.dataset);
        if (expected != STO_OK) assert_string_equal(own->error.message + own->error.cause, alone.error.message);
        if (own->cursors->delivered > most) most = own->cursors->delivered;
    }
    if (expected == STO_OK) assert_same_rows(shards, size, alone.dataset);
    for (int rank = 0; rank < size; rank++) release(&shards[rank]);
    release(&alone);
    return most;
}

static void check(const text *files, int count, const char *words, sto_status expected) {
    for (int size = 1; size <= 7; size += size < 3 ? 1 : 4) check_team(files, count, words, size, expected);
}

TEST(libsvm_agrees_on_its_first_index_width_and_labels) {
    text numbers = {}, words = {}, scattered = {}, two_rows = {};
    for (int i = 0; i < 60; i++) {
        add(&numbers, i % 9 ? "%d %d:1.5 %d:2\n" : "\n# note\n%d %d:1 %d:1\n", i / 20, i == 50 ? 0 : 1, i + 2);
        add(&words, "%s %d:1\r", i < 40 ? "spam" : "ham", 60 - i);
        add(&scattered, "%g %d:1 %d:2\n", i * 0.5, 7 + i % 3, 1000000 * (99 - i));
    }
    add(&two_rows, "1 1:1\n0 2:1");
    check(&numbers, 1, "", STO_OK);
    check(&words, 1, "", STO_OK);
    check(&scattered, 1, "", STO_OK);
    check(&two_rows, 1, "", STO_OK);
    check((text[]){{}, {}, words}, 3, "", STO_OK);
}

TEST(tables_agree_on_categories_spellings_and_means) {
    text files[MOST_FILES] = {};
    add(&files[1], "\xef\xbb\xbfSales\r\ny,size,code,note\r\n");
    add(&files[2], "note;code;y;size;extra\n");
    add(&files[3], "y,size,code,note\n");
    for (int i = 0; i < 40; i++) {
        add(&files[1], "%s,%d,%s,\"a\r\n%d, b\"\r\n", i < 30 ? "no" : "yes", i,
            i < 20   ? "NA"
            : i < 30 ? "1"
                     : "k",
            i % 5);
        add(&files[2], "c;%s;maybe;%s;1\n", i < 20 ? "1.0" : "", i % 8 ? "4" : "");
        add(&files[3], "%s,%d,z%d,d\n", i % 10 ? "no" : "", 2 * i, 40 - i);
    }
    check(files, MOST_FILES, "label=y categorical=code,note cross=code:note", STO_OK);
    check(files, MOST_FILES, "label=y categorical=code text=note hash_bits=6", STO_OK);
}

TEST(vowpal_wabbit_text_agrees_on_its_names) {
    text file = {};
    for (int i = 0; i < 50; i++) add(&file, "%d 2 |a w%d:2 |b v%d\n", i % 2, 50 - i, i % 7);
    check(&file, 1, "cross=a:b", STO_OK);
}

/* Read from inside one of these cells, every quote that closes seems to open, so no guess falls into step. */
TEST(quotes_that_mislead_a_worker_are_found_out) {
    text file = {};
    add(&file, "y,note\n");
    for (int i = 0; i < 1100; i++) add(&file, "%d,\"\n%0*d\n\"\n", i % 2, 900 + i % 7, i % 5);
    check(&file, 1, "label=y categorical=note", STO_OK);
    check_team(&file, 1, "label=y categorical=note skip_bad_rows=true", 5, STO_OK);
}

TEST(a_bad_row_has_its_true_line) {
    for (int bad = 3; bad < 90; bad += 17) {
        text files[2] = {};
        for (int i = 0; i < 90; i++)
            add(&files[i / 45], i == bad ? "%s1,2,3\n" : "%s1,\"x\ny\"\n0,z\n", i % 45 ? "" : "y,note\n");
        check(files, 2, "label=y", STO_ERROR_DATA);
        check(files, 2, "label=y skip_bad_rows=true", STO_OK);
    }
}

TEST(a_bad_row_that_begins_a_shard_has_its_line) {
    for (int bad = 1; bad < 8; bad++) {
        text file = {};
        for (int i = 0; i < 8; i++) add(&file, "%d 1:%c\n", i % 2, i == bad ? 'x' : '1');
        check(&file, 1, "", STO_ERROR_DATA);
        check(&file, 1, "skip_bad_rows=true", STO_OK);
    }
}

TEST(faults_that_take_all_the_rows_to_see) {
    text blank = {}, cased = {}, cut = {}, whole = {};
    add(&blank, "\n\n\n\n\n\n\n\n\n");
    add(&cased, "y,x\n");
    for (int i = 0; i < 60; i++) {
        add(&cased, "%s,%d\n", i < 20 ? "yes" : i < 59 ? "no" : "Yes", i);
        add(&cut, "%d 1:1\n", 10 + i / 30);
        add(&whole, "%d 1:1\n", i < 3 ? 1 : 10 + i % 2);
    }
    add(&cut, "1");
    add(&whole, "1");
    check(&blank, 1, "", STO_ERROR_DATA);
    check(&cased, 1, "label=y", STO_ERROR_DATA);
    check(&cut, 1, "", STO_ERROR_DATA);
    check(&whole, 1, "", STO_OK);
}

TEST(no_worker_reads_everything) {
    text file = {};
    while (file.size < ROOM - 2000) add(&file, "%d 1:1 #%01000d\n", (int)(file.size % 2), 0);
    assert_between(check_team(&file, 1, "", 4, STO_OK), file.size / 4, file.size * 6 / 10);
}

#define ANY(...) (const char *[]){__VA_ARGS__}[draw_below(sizeof(const char *[]){__VA_ARGS__} / sizeof(char *))]

typedef void (*row_writer)(text *file, const char *line_end);

static void add_table_row(text *file, const char *end) {
    add(file, "%s,%s,%s,", ANY("no", "yes", "no", "yes", ""), ANY("1", "1", "2.5", "0"),
        ANY("1", "-3", "0.25", "", "NA"));
    if (draw_chance(0.3)) {
        add(file, "\"%s%s%s\"", ANY("", "a", "\"\"", "no,1,1,"), end, ANY("", "b,", "yes,1,1,\"\"c"));
    } else {
        add(file, "%s", ANY("a", "b", "1", "1.0", "01", "5\" nail", "", "\"a\""));
    }
}

static void add_libsvm_row(text *file, const char *) {
    add(file, "%s %s%s%s", ANY("1", "+1", "-1"), ANY("1:1", "2:1", "2:0.1", "1:1", "0:1"), ANY("", " 3:1", " 9:1e-3"),
        ANY("", "", " # \"note"));
}

static void add_vw_row(text *file, const char *) {
    add(file, "%s |%s %s", ANY("1", "-1", "1 2", "-1 1 0.5", "1", ""), ANY("a", "b", ""), ANY("u", "v:2", "w u", "1"));
}

static text draw_file(const char *header, row_writer add_row) {
    const char *end = ANY("\n", "\n", "\r\n", "\r");
    text file = {SCRATCH(char, 1 << 12), 0};
    if (draw_chance(0.1)) return file;
    add(&file, "%s%s%s", ANY("", "\xef\xbb\xbf"), header, *header ? end : "");
    for (int64_t rows = draw_below(draw_chance(0.5) ? 4 : 30); rows >= 0; rows--) {
        add_row(&file, end);
        add(&file, "%s%s%s", draw_chance(0.01) ? ",:x" : "", draw_chance(0.1) ? end : "",
            rows > 0 || draw_chance(0.7) ? end : "");
    }
    return file;
}

static void check_random_files(const char *header, row_writer add_row, const char *options) {
    const int count = 1 + (int)draw_below(MOST_FILES), size = 2 + (int)draw_below(7);
    text files[MOST_FILES];
    for (int i = 0; i < count; i++) files[i] = draw_file(header, add_row);
    char words[128];
    snprintf(words, sizeof words, "%s skip_bad_rows=%s", options, ANY("true", "false"));
    reading alone;
    read_alone(&alone, files, count, words);
    release(&alone);
    check_team(files, count, words, size, alone.status);
}

TEST(random_files_are_read_as_by_one) {
    for (uint64_t seed = 0; seed < 30; seed++) {
        seed_draws(3 * seed);
        check_random_files(
            "y,w,x,c", add_table_row,
            ANY("label=y weight=w categorical=c", "label=y offset=w text=c", "label=y categorical=c cross=x:c"));
        seed_draws(3 * seed + 1);
        check_random_files("", add_libsvm_row, "");
        seed_draws(3 * seed + 2);
        check_random_files("", add_vw_row, "");
    }
}

int main() {
    const struct CMUnitTest tests[] = {
        SAMPLE_TEST(libsvm_agrees_on_its_first_index_width_and_labels),
        SAMPLE_TEST(tables_agree_on_categories_spellings_and_means),
        SAMPLE_TEST(vowpal_wabbit_text_agrees_on_its_names),
        SAMPLE_TEST(quotes_that_mislead_a_worker_are_found_out),
        SAMPLE_TEST(a_bad_row_has_its_true_line),
        SAMPLE_TEST(a_bad_row_that_begins_a_shard_has_its_line),
        SAMPLE_TEST(faults_that_take_all_the_rows_to_see),
        SAMPLE_TEST(random_files_are_read_as_by_one),
        SAMPLE_TEST(no_worker_reads_everything),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
