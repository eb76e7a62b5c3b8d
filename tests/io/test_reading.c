/* What every format shares: threads, storage, limits, streams, and the real files. */
#include "base/random.h"
#include "io/read/reader.h"
#include "io/reading.h"

/* Several batches of rows, with line breaks in quotes and categories that keep arriving. */
static page large_table(int64_t rows, page *expected) {
    page text = {};
    print(&text, "n,c,padding,y\n");
    for (int64_t i = 0; i < rows; i++) {
        const long long n = 2 + sto_random_below(1, i, 1000), c = sto_random_below(2, i, 1 + i / 20);
        print(&text, "%lld.5,\"k%lld\",\"%*s\n,\"\"\",%s\n", n, c, (int)sto_random_below(3, i, 300), "",
              i % 3 ? "a" : "b");
        print(expected, "%s n:%lld.5 c=k%lld;", i % 3 ? "a" : "b", n, c);
    }
    return text;
}

TEST(threads_change_nothing_and_lines_stay_right) {
    enum { ROWS = 60000 };
    page expected = {}, text = large_table(ROWS, &expected);
    const char *words[] = {"label=y ignore=padding", "label=y ignore=padding threads=3"};
    for (int i = 0; i < 2; i++) {
        char *shown = show_whole(text.text, words[i], nullptr);
        assert_true(strcmp(shown, expected.text) == 0);
        free(shown);
    }
    sto_dataset *dataset = dataset_of(text.text, words[1], nullptr);
    const char *name;
    int64_t line;
    sto_dataset_locate(dataset, ROWS - 1, &name, &line);
    assert_int_equal(line, 2 * ROWS);
    sto_dataset_free(dataset);
    print(&text, "1,2\n");
    assert_refused(read_text(text.text, words[1], nullptr, &dataset, &error), STO_ERROR_DATA,
                   "first, line 120002: the row");
    free(text.text);
    free(expected.text);
}

static void assert_stored(const char *text, bool dense, int width) {
    sto_dataset *dataset = dataset_of(text, "", nullptr);
    const sto_matrix *x = &sto_dataset_describe(dataset)->data.x;
    assert_int_equal(!x->row_starts, dense);
    assert_int_equal(!x->values ? 0 : x->type == STO_FLOAT32 ? 4 : 8, width);
    sto_dataset_free(dataset);
}

TEST(values_are_stored_as_narrowly_as_is_exact) {
    assert_stored("1 1:1\n0 9:1\n", false, 0);
    assert_stored("1 1:1\n0 9:0.5\n", false, 4);
    assert_stored("1 1:1\n0 9:0.1\n", false, 8);
    assert_stored("1 1:1 2:1\n0 2:1\n", true, 4);
    const example widening[] = {
        {"1 1:1 9:1\n\f0 2:0.5\n1 3:0.1", "", "1 1 9;0 2:0.5;1 3:0.1;"},
        {"1 2:3 3:4\n0\n\f0 1:0.1 2:2 3:1\n1 1:5 3:6", "", "1 2:3 3:4;0;0 1:0.1 2:2 3;1 1:5 3:6;"},
        {"1 | a\n\f0 2 3 | a\n1 | a", "", "1 a;0 *2 +3 a;1 a;"}};
    check_whole(ALL(widening), nullptr);
}

/* Gives its text, and then the last byte of it for ever. */
static int64_t read_endless(void *user, void *buffer, int64_t size, sto_error *error) {
    const int64_t count = read_memory(user, buffer, size, error);
    if (count == 0) memset(buffer, ((memory *)user)->end[-1], (size_t)size);
    return count ? count : size;
}

TEST(endless_records_are_refused_at_the_limit) {
    const example examples[] = {{"1", "", "line 1: the line is longer than the limit"},
                                {"1 1:1\n0 1:1", "", "line 2: the line is longer than the limit"},
                                {"c,y\na,1\nb,0\n\"\nx", "label=y", "line 4: a quote is not closed within the limit"}};
    for (int i = 0; i < 3; i++) {
        memory file = memory_of(examples[i].text, 0);
        sto_settings *settings = settings_of(examples[i].words);
        sto_dataset *dataset;
        assert_refused(
            sto_dataset_read(&(sto_source){"pipe", read_endless, &file}, 1, settings, nullptr, &dataset, &error),
            STO_ERROR_LIMIT, examples[i].expected);
        sto_settings_free(settings);
    }
}

static int64_t read_then_fail(void *user, void *buffer, int64_t size, sto_error *error) {
    const int64_t count = read_memory(user, buffer, size, error);
    if (count == 0) sto_error_set(error, STO_ERROR_FILE, "it is cut short");
    return count ? count : -1;
}

TEST(a_failing_source_fails_the_read) {
    memory file = memory_of("1 1:1\n0 2:1\n", 0);
    sto_dataset *dataset;
    assert_refused(
        sto_dataset_read(&(sto_source){"a.gz", read_then_fail, &file}, 1, nullptr, nullptr, &dataset, &error),
        STO_ERROR_FILE, "a.gz: it is cut short");
}

TEST(a_row_is_delivered_before_the_next_is_asked_for) {
    sto_model *model = model_of("n,y\n1,0\n2,1\n", "label=y");
    memory pipe = memory_of("n\n5\n6\n7\n", 2);
    const sto_source source = {"pipe", read_memory, &pipe};
    sto_reader *reader;
    assert_ok(sto_reader_open(&source, 1, nullptr, model, false, &reader, &error));
    for (int lines = 2; lines <= 4; lines++) {
        sto_block block;
        assert_ok(sto_reader_next(reader, &block, &error));
        assert_true(block.data.x.rows == 1 && pipe.reads == lines);
    }
    sto_reader_free(reader);
    sto_model_free(model);
}

TEST(a_stream_grows_its_schema_and_delivers_every_row) {
    memory pipe = memory_of("n,c,y\n2,a,p\n,b,q\n3,a,\n", 6);
    const sto_source source = {"pipe", read_memory, &pipe};
    sto_settings *settings = settings_of("label=y hash_bits=0");
    sto_reader *reader;
    assert_ok(sto_reader_new(&source, 1, settings, nullptr, STO_READ_STREAM, &reader, &error));
    page out = {};
    for (sto_block block; sto_reader_next(reader, &block, nullptr) == STO_OK && block.data.x.rows == 1;) {
        print(&out, "line %lld y %g columns %lld first %g;", (long long)reader->parts[reader->delivered - 1].first_line,
              block.data.y[0], (long long)block.data.x.columns, *(const double *)block.data.x.values);
    }
    assert_string_equal(out.text,
                        "line 2 y 0 columns 3 first 2;line 3 y 1 columns 4 first nan;line 4 y nan columns 4 first 3;");
    free(out.text);
    sto_reader_free(reader);
    sto_settings_free(settings);
}

static sto_model *fit_text(const char *text, const char *words, bool standardize) {
    sto_dataset *dataset = dataset_of(text, words, nullptr);
    sto_settings *settings = settings_of(words);
    if (standardize) assert_ok(sto_dataset_standardize(dataset, settings, &error));
    sto_model *model;
    assert_ok(sto_fit(&sto_dataset_describe(dataset)->data, settings, &model, &error));
    sto_settings_free(settings);
    sto_dataset_free(dataset);
    return model;
}

/* Ridge on one column has the slope cov / (var + l2·scale²), which is half of 3 when l2 = 1 and scale² = var. */
TEST(standardizing_penalises_in_standard_deviations) {
    const char *texts[] = {"x,y\n0,0\n1000,3000\n5000,15000\n", "0\n0\n0\n3000 1:1000\n"};
    for (int i = 0; i < 2; i++) {
        sto_model *model = fit_text(texts[i], i ? "loss=squared l2=1" : "loss=squared l2=1 label=y", true);
        assert_near(sto_model_describe(model)->coef[0], 1.5, 1e-9);
        sto_model_free(model);
    }
}

static page load(const char *name) {
    FILE *file = fopen(test_data(name), "rb");
    require(file, "%s cannot be opened", name);
    page text = {};
    char piece[4096];
    while (!feof(file) && !ferror(file)) print(&text, "%.*s", (int)fread(piece, 1, sizeof piece, file), piece);
    fclose(file);
    require(text.text && *text.text, "%s is empty", name);
    return text;
}

TEST(real_tables_reach_their_reference_objectives) {
    const struct {
        const char *name, *words;
        double optimum;
    } tables[] = {{"tables/adult.csv", "label=target", 0.3166259822},
                  {"tables/bank-full.csv", "label=y", 0.2386279802},
                  {"tables/winequality-red.csv", "label=quality loss=squared", 0.209990359},
                  {"tables/housing.csv", "label=median_house_value loss=squared", 2360883674},
                  {"tables/elec.csv", "label=class", 0.5349525446}};
    for (size_t i = 0; i < sizeof tables / sizeof *tables; i++) {
        const page text = load(tables[i].name);
        sto_model *model = fit_text(text.text, tables[i].words, false);
        assert_near(sto_model_describe(model)->objective / tables[i].optimum, 1 + 0.5e-4, 0.5e-4 + 1e-8);
        sto_model_free(model);
        free(text.text);
    }
}

/* The strings of a JSON list of flat objects, without their keys. */
static page json_values(const char *json) {
    page out = {};
    bool is_value = false;
    for (const char *p = json; (p = strchr(p, '"')); p++, is_value = !is_value) {
        print(&out, "%s", is_value ? "[" : "");
        for (p++; *p != '"'; p++) {
            const bool escaped = *p == '\\';
            p += escaped;
            /* Line breaks in cells are all read as \n. */
            if (is_value && !(escaped && *p == 'r')) print(&out, "%c", escaped && *p == 'n' ? '\n' : *p);
        }
        print(&out, "%s", is_value ? "]" : "");
    }
    return out;
}

static page cells_of(sto_text text) {
    sto_settings *settings = settings_of("header=true");
    sto_shape shape;
    assert_ok(sto_find_shape(&(sto_sample){text, true, settings}, nullptr, &shape, &error));
    page out = {};
    while (!sto_is_empty(shape.body)) {
        for (sto_cells cells = sto_cells_of(sto_take_record(&shape.body, shape.separator), shape.separator);
             !cells.ended;) {
            char buffer[256];
            const sto_text value = sto_cell_value(sto_take_cell(&cells), buffer, sizeof buffer);
            print(&out, "[%.*s]", (int)sto_length(value), value.begin);
        }
    }
    sto_settings_free(settings);
    return out;
}

TEST(csv_spectrum_reads_as_its_json_says) {
    const char *names[] = {"comma_in_quotes",
                           "empty",
                           "empty_crlf",
                           "escaped_quotes",
                           "json",
                           "newlines",
                           "newlines_crlf",
                           "quotes_and_newlines",
                           "simple",
                           "simple_crlf",
                           "utf8"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        char name[64];
        snprintf(name, sizeof name, "csv-spectrum/%s.csv", names[i]);
        const page csv = load(name), actual = cells_of(sto_text_of(csv.text));
        snprintf(name, sizeof name, "csv-spectrum/%s.json", names[i]);
        const page json = load(name), expected = json_values(json.text);
        assert_string_equal(actual.text, expected.text);
        free(csv.text), free(actual.text), free(json.text), free(expected.text);
    }
}

/* Under the sanitizers this finds reads out of bounds. */
TEST(mangled_text_gives_rows_or_a_message) {
    const example seeds[] = {
        {"T\nn,\"c\",d,t,y\n1.5,\"a\"\"\n\",2024-01-02 03:04,é b c,p\n,b,,x y z,q\n7,b,2024-05-06,,p\n",
         "label=y cross=n:t", ""},
        {"1\t\"a\"\t2,5\n0\tb\"\t3\n", "label=1 skip_bad_rows=true hash_bits=3", ""},
        {"+1 qid:3 1:2.5e3 7:1 # c\n-1 3:.12345678901234567890 0:1\n", "", ""},
        {"1 2 .5 't|a:2 x y:3 :4 |b c:red\n| z\n", "cross=a:b skip_bad_rows=true", ""}};
    static const char bytes[] = "\"\n\r\t ,;|:#-.e09x\xc3\xa9";
    for (int64_t trial = 0; trial < 6000; trial++) {
        const example *seed = &seeds[trial % 4];
        char text[128];
        const int64_t length = snprintf(text, sizeof text, "%s", seed->text);
        for (int64_t k = 8 * trial; k <= 8 * trial + trial % 5; k++) {
            text[sto_random_below(4, k, length)] = bytes[sto_random_below(5, k, sizeof bytes)];
        }
        char *shown = show_whole(text, seed->words, nullptr);
        require(shown[0] == '!' ? strlen(shown) > 12 : strchr(shown, ';') != nullptr, "%s gave %s", text, shown);
        free(shown);
    }
}

int main() {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(threads_change_nothing_and_lines_stay_right),
        cmocka_unit_test(values_are_stored_as_narrowly_as_is_exact),
        cmocka_unit_test(endless_records_are_refused_at_the_limit),
        cmocka_unit_test(a_failing_source_fails_the_read),
        cmocka_unit_test(a_row_is_delivered_before_the_next_is_asked_for),
        cmocka_unit_test(a_stream_grows_its_schema_and_delivers_every_row),
        cmocka_unit_test(standardizing_penalises_in_standard_deviations),
        cmocka_unit_test(real_tables_reach_their_reference_objectives),
        cmocka_unit_test(csv_spectrum_reads_as_its_json_says),
        cmocka_unit_test(mangled_text_gives_rows_or_a_message),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
