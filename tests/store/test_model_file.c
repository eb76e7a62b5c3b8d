#include "support/check.h"

#include <dirent.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/random.h"
#include "io/store/checksum.h"
#include "io/store/container.h"

enum { CLASSES = 3, MOST_FEATURES = 200, FILE_HEAD = 32, SECTION_HEAD = 24 };

static sto_model *model_of(int64_t features) {
    double coef[CLASSES * MOST_FEATURES];
    for (int i = 0; i < CLASSES * MOST_FEATURES; i++) coef[i] = i % 5 < 2 ? 0 : sin(i);
    const sto_model_info info = {.features = features,
                                 .outputs = CLASSES,
                                 .classes = CLASSES,
                                 .class_values = (const double[]){-1, 2, 7.5},
                                 .coef = coef,
                                 .intercept = (const double[]){0.25, -INFINITY, -0.25},
                                 .penalty = {0.5, 1e-3},
                                 .engine = "newton",
                                 .step = 0.125,
                                 .stop = STO_STOP_EPOCH_LIMIT,
                                 .objective = 0.7,
                                 .gap = INFINITY,
                                 .epochs = 12,
                                 .rows = (int64_t)1 << 40};
    sto_settings *settings = settings_of("loss=hinge solver=sdca tol=0.1 intercept=false seed=9 class_weights=1,2,3");
    sto_model *model;
    assert_ok(sto_model_new(&info, settings, &model, &error));
    sto_settings_free(settings);
    return model;
}

static sto_packer bytes_of(int64_t features) {
    sto_model *model = model_of(features);
    void *bytes;
    size_t size;
    assert_ok(sto_model_to_bytes(model, &bytes, &size, &error));
    sto_model_free(model);
    return (sto_packer){bytes, size, size, false};
}

static sto_setting_value setting_of(const sto_model *model, const char *name) {
    sto_setting_value value;
    assert_ok(sto_settings_get(sto_model_settings(model), name, &value, &error));
    return value;
}

/* Frees `loaded`. */
static void assert_is_model_of(int64_t features, sto_model *loaded) {
    sto_model *original = model_of(features);
    const sto_model_info *a = sto_model_describe(loaded), *b = sto_model_describe(original);
    assert_true(a->features == features && a->outputs == CLASSES && a->classes == CLASSES);
    assert_memory_equal(a->coef, b->coef, (size_t)features * CLASSES * sizeof(double));
    assert_memory_equal(a->intercept, b->intercept, CLASSES * sizeof(double));
    assert_memory_equal(a->class_values, b->class_values, CLASSES * sizeof(double));
    assert_true(a->penalty.l2 == b->penalty.l2 && a->penalty.l1 == b->penalty.l1 && a->step == b->step);
    assert_true(a->stop == b->stop && a->objective == b->objective && a->gap == b->gap);
    assert_true(a->epochs == b->epochs && a->rows == b->rows);
    assert_string_equal(a->loss, "hinge");
    assert_string_equal(a->solver, "sdca");
    assert_string_equal(a->engine, "newton");
    assert_true(setting_of(loaded, "tol").number == 0.1 && setting_of(loaded, "seed").number == 9);
    assert_true(setting_of(loaded, "intercept").number == 0 && !setting_of(loaded, "l2").given);
    assert_true(setting_of(loaded, "class_weights").count == 3 && setting_of(loaded, "class_weights").array[2] == 3);
    sto_model_free(original);
    sto_model_free(loaded);
}

static void assert_holds_model_of(int64_t features, const char *path) {
    sto_model *model;
    assert_ok(sto_model_load(path, &model, &error));
    assert_is_model_of(features, model);
}

/* The values are those of the xxHash library 0.8.1. */
TEST(the_checksum_is_xxh64) {
    const struct {
        size_t size;
        uint64_t seed, hash;
    } cases[] = {{0, 0, 0xEF46DB3751D8E999},  {3, 1, 0x5D315F603CA28309},  {8, 0, 0x447BD6CE95713BC7},
                 {31, 7, 0x34AF547B74E9AE1E}, {32, 0, 0xDA60F7F02AA3CE06}, {111, 12345, 0x960ECAE88A400CF6}};
    unsigned char bytes[111];
    for (size_t i = 0; i < sizeof bytes; i++) bytes[i] = (unsigned char)(i * i + 1);
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        assert_int_equal(sto_checksum(bytes, cases[i].size, cases[i].seed), cases[i].hash);
    }
}

TEST(the_long_checksum_is_xxh3_in_every_instruction_set) {
    const uint64_t cases[][2] = {{241, 0x470BDED25040A513},  {1024, 0xD26EFED14CC166AE}, {1025, 0xFAD00A26A9A04E55},
                                 {1088, 0x13361CAEB8033273}, {2048, 0xFE7EF31A8EE9C166}, {4999, 0x519BFD5291E9B047}};
    unsigned char bytes[4999];
    for (size_t i = 0; i < sizeof bytes; i++) bytes[i] = (unsigned char)(i * i + 1 + i / 256);
    for (const char *const *isa = (const char *const[]){"baseline", "avx2", "avx512", nullptr}; *isa; isa++) {
        setenv("STOCHOPT_ISA", *isa, 1);
        for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
            assert_int_equal(STO_PICK_ISA(sto_checksum_kernels)->hash_long(bytes, cases[i][0]), cases[i][1]);
        }
    }
}

TEST(every_size_comes_back_from_any_address) {
    for (int64_t features = 0; features <= MOST_FEATURES; features++) {
        const sto_packer file = bytes_of(features);
        const size_t shift = (size_t)features % 8;
        unsigned char *moved = malloc(file.size + shift);
        memcpy(moved + shift, file.bytes, file.size);
        sto_model *model;
        assert_ok(sto_model_from_bytes(moved + shift, file.size, &model, &error));
        assert_is_model_of(features, model);
        free(moved);
        free(file.bytes);
    }
}

TEST(every_flipped_bit_and_every_cut_is_refused) {
    const sto_packer file = bytes_of(5);
    sto_model *model;
    for (size_t bit = 0; bit < 8 * file.size; bit++) {
        file.bytes[bit / 8] ^= 1 << bit % 8;
        assert_refused(sto_model_from_bytes(file.bytes, file.size, &model, &error), STO_ERROR_FILE, "model");
        file.bytes[bit / 8] ^= 1 << bit % 8;
    }
    for (size_t size = 0; size < file.size; size++) {
        assert_refused(sto_model_from_bytes(file.bytes, size, &model, &error), STO_ERROR_FILE,
                       size < FILE_HEAD ? "not a stochopt model" : "cut short");
        assert_null(model);
    }
    free(file.bytes);
}

/* Sets each word of each section in turn, and mends the checksum. A size that were trusted would exhaust memory. */
static int count_refusals_with_word(int64_t word) {
    int refusals = 0;
    sto_packer file = bytes_of(5);
    for (size_t begun = FILE_HEAD, end; begun < file.size; begun = end) {
        int64_t *head = (int64_t *)(file.bytes + begun);
        end = begun + SECTION_HEAD + (size_t)head[1];
        sto_packer up_to_end = {.bytes = file.bytes, .size = end};
        for (int64_t *at = head + SECTION_HEAD / 8; at < (int64_t *)(file.bytes + end); at++) {
            const int64_t before = *at;
            *at = word;
            sto_section_end(&up_to_end, begun);
            sto_model *model;
            const sto_status status = sto_model_from_bytes(file.bytes, file.size, &model, nullptr);
            assert_true(status == STO_ERROR_FILE || (status == STO_OK && sto_model_describe(model)->features < 64));
            refusals += status != STO_OK;
            sto_model_free(model);
            *at = before;
        }
        sto_section_end(&up_to_end, begun);
    }
    free(file.bytes);
    return refusals;
}

TEST(false_sizes_under_a_true_checksum_are_refused) {
    const int64_t words[] = {0, 1, 2, 65, -1, -2, 1 << 30, (int64_t)1 << 40, (int64_t)1 << 61, INT64_MAX, INT64_MIN};
    for (size_t i = 0; i < sizeof words / sizeof *words; i++) assert_true(count_refusals_with_word(words[i]) > 0);
}

static sto_packer with_section(const char *tag) {
    sto_packer file = bytes_of(5);
    const size_t begun = sto_section_begin(&file, tag);
    sto_pack_text(&file, "from the future");
    sto_section_end(&file, begun);
    sto_container_end(&file);
    return file;
}

TEST(later_releases_can_add_to_the_file) {
    const sto_packer optional = with_section("state"), needed = with_section("STATE");
    sto_model *model;
    assert_ok(sto_model_from_bytes(optional.bytes, optional.size, &model, &error));
    assert_is_model_of(5, model);
    assert_refused(sto_model_from_bytes(needed.bytes, needed.size, &model, &error), STO_ERROR_FILE,
                   "'STATE', which needs a later stochopt");
    optional.bytes[16] = 3;
    assert_refused(sto_model_from_bytes(optional.bytes, optional.size, &model, &error), STO_ERROR_FILE, "version 3");
    free(optional.bytes);
    free(needed.bytes);
}

enum { MANY = 1 << 14 };

/* One weight in `zero_every` is zero. */
static sto_packer large_file(int zero_every, double *coef) {
    for (int i = 0; i < MANY; i++) coef[i] = i % zero_every ? sin(i) : 0;
    sto_settings *settings = settings_of("loss=squared");
    sto_model *model;
    assert_ok(
        sto_model_new(&(sto_model_info){.features = MANY / 2, .outputs = 2, .coef = coef}, settings, &model, &error));
    assert_ok(sto_model_save(model, "model", &error));
    void *bytes;
    size_t size;
    assert_ok(sto_model_to_bytes(model, &bytes, &size, &error));
    sto_model_free(model);
    sto_settings_free(settings);
    return (sto_packer){bytes, size, size, false};
}

TEST(only_many_weights_with_few_zeros_need_version_2) {
    static double coef[MANY];
    for (int zero_every = 2; zero_every <= 50; zero_every += 48) {
        const sto_packer file = large_file(zero_every, coef);
        assert_int_equal(file.bytes[16], zero_every == 2 ? 1 : 2);
        sto_model *models[2];
        assert_ok(sto_model_load("model", &models[0], &error));
        assert_ok(sto_model_from_bytes(file.bytes, file.size, &models[1], &error));
        free(file.bytes);
        unlink("model");
        for (int i = 0; i < 2; i++) {
            assert_int_equal(sto_model_describe(models[i])->features, MANY / 2);
            assert_memory_equal(sto_model_describe(models[i])->coef, coef, sizeof coef);
            sto_model_free(models[i]);
        }
    }
}

TEST(damage_is_refused_in_version_2_and_in_the_version_itself) {
    static double coef[MANY];
    const sto_packer dense = large_file(50, coef), small = bytes_of(5);
    sto_model *model;
    for (size_t at = 0; at < dense.size; at += at < 400 || at + 400 > dense.size ? 1 : 397) {
        dense.bytes[at] ^= 3;
        assert_refused(sto_model_from_bytes(dense.bytes, dense.size, &model, &error), STO_ERROR_FILE, "model");
        dense.bytes[at] ^= 3;
    }
    small.bytes[16] = 2;
    assert_refused(sto_model_from_bytes(small.bytes, small.size, &model, &error), STO_ERROR_FILE, "checksum");
    assert_int_equal(truncate("model", (off_t)dense.size - 8), 0);
    assert_refused(sto_model_load("model", &model, &error), STO_ERROR_FILE, "cut short");
    unlink("model");
    free(dense.bytes);
    free(small.bytes);
}

static sto_status save(int64_t features, const char *path, sto_error *error) {
    sto_model *model = model_of(features);
    const sto_status status = sto_model_save(model, path, error);
    sto_model_free(model);
    return status;
}

TEST(a_failed_write_leaves_the_earlier_file) {
    assert_ok(save(5, "model", &error));
    struct rlimit usual;
    getrlimit(RLIMIT_FSIZE, &usual);
    signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){1000, usual.rlim_max});
    sto_error failure = {};
    save(MOST_FEATURES, "model", &failure);
    setrlimit(RLIMIT_FSIZE, &usual);
    assert_string_equal(failure.message, "cannot write model: File too large");
    assert_holds_model_of(5, "model");
    unlink("model");
}

TEST(saving_keeps_links_and_permissions) {
    assert_ok(save(5, "model", &error));
    assert_true(chmod("model", 0640) == 0 && symlink("model", "link") == 0);
    assert_ok(save(6, "link", &error));
    struct stat status;
    assert_true(lstat("link", &status) == 0 && S_ISLNK(status.st_mode));
    assert_true(stat("model", &status) == 0 && (status.st_mode & 0777) == 0640);
    assert_holds_model_of(6, "model");
    unlink("link");
    unlink("model");
}

TEST(paths_that_cannot_serve_are_named) {
    sto_model *model;
    assert_refused(save(5, "absent/model", &error), STO_ERROR_FILE, "absent/model: No such file");
    assert_refused(save(5, ".", &error), STO_ERROR_FILE, "directory");
    assert_refused(sto_model_load("absent", &model, &error), STO_ERROR_FILE, "absent: No such file");
    assert_refused(sto_model_load("/dev/zero", &model, &error), STO_ERROR_FILE, "not a stochopt model");
}

int main() {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_checksum_is_xxh64),
        cmocka_unit_test(the_long_checksum_is_xxh3_in_every_instruction_set),
        cmocka_unit_test(only_many_weights_with_few_zeros_need_version_2),
        cmocka_unit_test(damage_is_refused_in_version_2_and_in_the_version_itself),
        cmocka_unit_test(every_size_comes_back_from_any_address),
        cmocka_unit_test(every_flipped_bit_and_every_cut_is_refused),
        cmocka_unit_test(false_sizes_under_a_true_checksum_are_refused),
        cmocka_unit_test(later_releases_can_add_to_the_file),
        cmocka_unit_test(a_failed_write_leaves_the_earlier_file),
        cmocka_unit_test(saving_keeps_links_and_permissions),
        cmocka_unit_test(paths_that_cannot_serve_are_named),
    };
    char folder[] = "/tmp/stochopt-XXXXXX";
    if (!mkdtemp(folder) || chdir(folder) != 0) return 1;
    const int failures = cmocka_run_group_tests(tests, nullptr, nullptr);
    if (rmdir(folder) != 0) perror("a temporary file was left behind");
    return failures || access(folder, F_OK) == 0;
}
