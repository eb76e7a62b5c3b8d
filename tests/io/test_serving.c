/* Scoring one raw record, and the stored preparation behind it. */
#include <pthread.h>

#include "base/random.h"
#include "io/reading.h"
#include "io/schema/schema.h"
#include "linear/model.h"

#define TABLE "n;y;c;t;d;o\n1,5;p;\"a\"\"\";red hot pepper;2024-01-02;0\n;q;b;hot dog stand;2024-03-04;1\n"
#define TABLE_WORDS "label=y offset=o cross=n:c"

static sto_model *with_weights(sto_model *model) {
    for (int64_t j = 0; j < model->info.features; j++) model->coef[j] = sto_random_unit(1, j) - 0.5;
    return model;
}

static double score_of_last_row(const sto_model *model, const char *text) {
    memory file = memory_of(text, 0);
    const sto_source source = {"first", read_memory, &file};
    sto_reader *reader;
    sto_block block;
    double scores[1];
    assert_ok(sto_reader_open(&source, 1, nullptr, model, false, &reader, &error));
    assert_ok(sto_reader_next(reader, &block, &error));
    assert_int_equal(block.data.x.rows, 1);
    assert_ok(sto_predict(model, &block.data.x, block.data.offsets, STO_PREDICT_SCORES, 1, scores, &error));
    sto_reader_free(reader);
    return scores[0];
}

static double score_of_line(const sto_model *model, const char *line) {
    double score;
    assert_ok(sto_predict_line(model, line, STO_PREDICT_SCORES, &score, &error));
    return score;
}

static const sto_field fields[] = {{"T", "Hot pepper!"}, {"o", "0,25"}, {"other", "x"},
                                   {"d", "2024-03-05"},  {"c", "a\""},  {"n", nullptr}};

TEST(lines_and_fields_give_the_bits_of_a_file) {
    const char *words[] = {TABLE_WORDS, TABLE_WORDS " hash_bits=6"};
    for (int i = 0; i < 2; i++) {
        sto_model *model = with_weights(model_of(TABLE, words[i]));
        const double expected = score_of_last_row(model, "o,d,t,c,n\n0.25,2024-03-05,Hot pepper!,\"a\"\"\",NA\n");
        assert_true(expected != 0.25);
        assert_near(score_of_line(model, ";\"a\"\"\";Hot pepper!;2024-03-05;0,25\r\n"), expected, 0);
        assert_near(score_of_line(model, ";new;\"a\"\"\";Hot pepper!;2024-03-05;0,25"), expected, 0);
        double score;
        assert_ok(sto_predict_fields(model, fields, 6, STO_PREDICT_SCORES, &score, &error));
        assert_near(score, expected, 0);
        sto_model_free(model);
    }
}

TEST(a_line_longer_than_the_stack_is_scored_too) {
    page line = {};
    print(&line, "1");
    for (int j = 5000; j > 0; j--) print(&line, " %d:%d", j, j % 7);
    print(&line, "\n");
    sto_model *model = with_weights(model_of(line.text, ""));
    double expected = 0;
    for (int j = 1; j <= 5000; j++) expected += model->coef[j - 1] * (j % 7);
    assert_near(score_of_line(model, line.text), expected, 1e-9);
    sto_model_free(model);
    free(line.text);
}

TEST(bad_records_are_named) {
    sto_model *model = model_of(TABLE, TABLE_WORDS), *vw = model_of("1 | a\n", "");
    const sto_field twice[] = {{"n", "1"}, {"N", "2"}};
    double out;
    assert_refused(sto_predict_fields(model, fields, 5, STO_PREDICT_VALUES, &out, &error), STO_ERROR_DATA,
                   "no field called 'n'");
    assert_refused(sto_predict_fields(model, twice, 2, STO_PREDICT_VALUES, &out, &error), STO_ERROR_DATA,
                   "'N' is given twice");
    assert_refused(sto_predict_fields(vw, fields, 6, STO_PREDICT_VALUES, &out, &error), STO_ERROR_DATA,
                   "not trained on a table");
    assert_refused(sto_predict_line(model, "1;2", STO_PREDICT_VALUES, &out, &error), STO_ERROR_DATA, "has 2 cells");
    assert_refused(sto_predict_line(model, "x;a;b;;0", STO_PREDICT_VALUES, &out, &error), STO_ERROR_DATA,
                   "'x' in column 'n'");
    assert_refused(sto_predict_line(vw, "| a\n| b", STO_PREDICT_VALUES, &out, &error), STO_ERROR_DATA,
                   "more than one record");
    sto_model_free(model);
    sto_model_free(vw);
}

typedef struct server {
    const sto_model *model;
    double total;
    int64_t allocations;
} server;

static void *serve(void *argument) {
    server *s = argument;
    const int64_t before = allocations_made;
    for (int i = 0; i < 500; i++) {
        double a = NAN, b = NAN;
        sto_predict_line(s->model, "1,5e-200;\"a\"\"\";hot;2024-03-05;0", STO_PREDICT_VALUES, &a, nullptr);
        sto_predict_fields(s->model, fields, 6, STO_PREDICT_SCORES, &b, nullptr);
        s->total += a + b;
    }
    s->allocations = allocations_made - before;
    return nullptr;
}

TEST(threads_share_a_model_and_allocate_nothing) {
    count_allocations();
    sto_model *model = with_weights(model_of(TABLE, TABLE_WORDS));
    assert_true(allocations_made > 0);
    server servers[2] = {{.model = model}, {.model = model}};
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, nullptr, serve, &servers[1]), 0);
    serve(&servers[0]);
    pthread_join(thread, nullptr);
    assert_near(servers[0].total, servers[1].total, 0);
    assert_int_equal(servers[0].allocations + servers[1].allocations, 0);
    sto_model_free(model);
}

static const example kinds[] = {{TABLE, TABLE_WORDS, "2;a;hot;2024-01-01;0"},
                                {"a |n x y:2\nb |m z\n", "cross=n:m hash_bits=4", "|n x |m z"},
                                {"1 5:1\n0 2000000000:1\n", "", "2000000000:3"}};

TEST(a_stored_preparation_reads_as_before) {
    for (const example *e = kinds; e < kinds + 3; e++) {
        sto_model *model = with_weights(model_of(e->text, e->words)), *loaded;
        void *bytes;
        size_t size;
        assert_ok(sto_model_to_bytes(model, &bytes, &size, &error));
        assert_ok(sto_model_from_bytes(bytes, size, &loaded, &error));
        char *before = show_whole(e->text, e->words, nullptr);
        check_whole(&(example){e->text, "", before}, 1, loaded);
        assert_near(score_of_line(loaded, e->expected), score_of_line(model, e->expected), 0);
        free(before), free(bytes), sto_model_free(loaded), sto_model_free(model);
    }
}

/* The checksum stops accidents, but a file can be made to pass it. */
static bool survives(sto_model *model, const unsigned char *bytes, size_t size, const char *line) {
    if (sto_schema_unpack(&(sto_unpacker){.next = bytes, .left = size}, model, nullptr) != STO_OK) return false;
    double out;
    sto_predict_line(model, line, STO_PREDICT_SCORES, &out, nullptr);
    for (int64_t j = 0; j < model->info.features; j++) assert_true(sto_model_feature_name(model, j, nullptr, 0) >= 0);
    return true;
}

TEST(a_damaged_preparation_is_refused_or_harmless) {
    for (const example *e = kinds; e < kinds + 3; e++) {
        sto_model *model = model_of(e->text, e->words);
        sto_packer packed = {};
        sto_schema_pack(model->schema, &packed);
        for (size_t at = 0; at < packed.size; at++) {
            assert_false(survives(model, packed.bytes, at, e->expected));
            for (int bit = 0; bit < 8; bit++) {
                packed.bytes[at] ^= 1 << bit;
                survives(model, packed.bytes, packed.size, e->expected);
                packed.bytes[at] ^= 1 << bit;
            }
        }
        assert_true(survives(model, packed.bytes, packed.size, e->expected));
        free(packed.bytes);
        sto_model_free(model);
    }
}

TEST(a_model_of_arrays_can_be_named) {
    const sto_model_info info = {.features = 2, .outputs = 1, .classes = 2, .class_values = (double[]){0, 1}};
    const char *features[] = {"a", "b"}, *targets[] = {"y"}, *classes[] = {"no", "yes"};
    sto_model *model;
    assert_ok(sto_model_new(&info, nullptr, &model, &error));
    assert_null(sto_model_format(model));
    assert_ok(sto_model_set_names(model, nullptr, nullptr, classes, &error));
    check_whole(&(example){"yes 2:3\n", "", "yes 2:3;"}, 1, model);
    assert_ok(sto_model_set_names(model, features, targets, classes, &error));
    assert_string_equal(sto_model_target_name(model, 0), "y");
    const example examples[] = {{"y,b,a\nyes,2,3\n", "", "yes a:3 b:2;"},
                                {"y,b,a\nyes,,3\n", "", "!first, line 2: column 'b' has no value"}};
    check_whole(ALL(examples), model);
    assert_refused(sto_model_set_names(model, features, features, nullptr, &error), STO_ERROR_DATA,
                   "two columns are called 'a'");
    sto_model_free(model);
}

int main() {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(lines_and_fields_give_the_bits_of_a_file),
        cmocka_unit_test(a_line_longer_than_the_stack_is_scored_too),
        cmocka_unit_test(bad_records_are_named),
        cmocka_unit_test(threads_share_a_model_and_allocate_nothing),
        cmocka_unit_test(a_stored_preparation_reads_as_before),
        cmocka_unit_test(a_damaged_preparation_is_refused_or_harmless),
        cmocka_unit_test(a_model_of_arrays_can_be_named),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
