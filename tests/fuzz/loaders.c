/* Targets whose input is a stored file. The seeds are what this build stores for the scripts. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "fuzz/fuzz.h"
#include "io/store/checksum.h"

/* ---- Files ---- */

static char path[] = P_tmpdir "/stochopt-fuzz-XXXXXX";

static void remove_scratch() { unlink(path); }

static const char *scratch() {
    static bool made;
    if (!made) promise(close(mkstemp(path)) == 0 && atexit(remove_scratch) == 0, "a temporary file can be made");
    made = true;
    return path;
}

static void read_scratch(sto_packer *input) {
    FILE *file = fopen(scratch(), "rb");
    promise(file, "the temporary file can be read");
    for (uint64_t word; fread(&word, sizeof word, 1, file) == 1;) sto_pack(input, &word, sizeof word);
    fclose(file);
}

/* Makes the sizes and checksums agree with the contents, or no change would get past them. */
static void repair(uint64_t *words, size_t count) {
    enum { FILE_SIZE = 3, FILE_HEAD, TAG = 0, SIZE, CHECKSUM, SECTION_HEAD };
    if (count < FILE_HEAD) return;
    words[FILE_SIZE] = 8 * count;
    for (size_t at = FILE_HEAD; at + SECTION_HEAD <= count; at += SECTION_HEAD + sto_padded(words[at + SIZE]) / 8) {
        uint64_t *head = words + at;
        const size_t room = 8 * (count - at - SECTION_HEAD);
        if (head[SIZE] > room) head[SIZE] = room;
        head[CHECKSUM] = sto_checksum(head + SECTION_HEAD, head[SIZE], sto_checksum(&head[TAG], 8, 0));
    }
}

/* The copy has no room to spare, so the sanitizer sees a read past its end. */
static void *repaired(const unsigned char *input, size_t *size) {
    *size -= *size % 8;
    uint64_t *words = malloc(*size + !*size);
    promise(words, "there is memory for the input");
    repair(memcpy(words, input, *size), *size / 8);
    return words;
}

static const char *repaired_file(const unsigned char *input, size_t size) {
    void *bytes = repaired(input, &size);
    unlink(scratch()); /* some file systems flush a file that is cut and written again */
    FILE *file = fopen(scratch(), "wbx");
    promise(file && fwrite(bytes, 1, size, file) == size && fclose(file) == 0, "the temporary file can be written");
    free(bytes);
    return scratch();
}

static void pack_model(const sto_model *model, sto_packer *input) {
    void *bytes;
    size_t size;
    promise(model, "a seed can be fitted");
    promise(sto_model_to_bytes(model, &bytes, &size, nullptr) == STO_OK, "a seed can be stored");
    sto_pack(input, bytes, size);
    free(bytes);
}

/* ---- Scripts ---- */

static script open_script(const char *text) { return script_of(text, strlen(text)); }

static const char *script_at(int number) {
    const char *const *const lists[] = {libsvm_scripts, table_scripts, vw_scripts};
    for (int format = 0; format < 3; format++) {
        for (const char *const *text = lists[format]; *text; text++) {
            if (number-- == 0) return *text;
        }
    }
    return nullptr;
}

/* A stored file names the script that it came from in its setting `seed`. */
static script open_marked(int number) {
    const script parts = open_script(script_at(number));
    sto_settings_set_number(parts.settings, "seed", number, nullptr);
    return parts;
}

static script script_behind(const sto_model *model) {
    sto_setting_value seed = {};
    sto_settings_get(sto_model_settings(model), "seed", &seed, nullptr);
    return open_script(script_at(seed.number < 100 && script_at((int)seed.number) ? (int)seed.number : 0));
}

static sto_dataset *read_training(script parts) {
    const sto_source source = {"training", read_memory, &parts.training};
    sto_dataset *dataset;
    sto_error error = {};
    promise(sto_dataset_read(&source, 1, parts.settings, nullptr, &dataset, &error) == STO_OK, error.message);
    return dataset;
}

/* ---- Models ---- */

static bool seed_model(int number, sto_packer *input) {
    if (!script_at(number)) return false;
    const script parts = open_marked(number);
    sto_dataset *dataset = read_training(parts);
    sto_model *model = fit_briefly(dataset, parts.settings, nullptr);
    pack_model(model, input);
    sto_model_free(model);
    sto_dataset_free(dataset);
    sto_settings_free(parts.settings);
    return true;
}

static sto_model *load_model(const unsigned char *input, size_t size) {
    void *bytes = repaired(input, &size);
    sto_model *model;
    sto_error error = {};
    succeeded(sto_model_from_bytes(bytes, size, &model, &error), &error);
    free(bytes);
    return model;
}

static bool run_model(const unsigned char *input, size_t size) {
    sto_model *model = load_model(input, size);
    if (!model) return false;
    const script parts = script_behind(model);
    use_model(model, parts.settings, parts.training);
    sto_settings_free(parts.settings);
    sto_model_free(model);
    return true;
}

/* ---- Unfinished fits ---- */

static const char *const unfinished[] = {"solver=auto",
                                         "solver=auto l1=0.01",
                                         "solver=auto loss=hinge",
                                         "solver=auto loss=quantile l1=0.01",
                                         "solver=sdca loss=squared_hinge",
                                         "solver=sdca l1=0.01 l2=0.1",
                                         "solver=cd loss=squared l1=0.01",
                                         "solver=gd",
                                         "solver=sgd average=true",
                                         "solver=momentum batch=2",
                                         "solver=sag sampling=weighted",
                                         "solver=saga l1=0.01",
                                         "solver=svrg loss=huber",
                                         "solver=adagrad",
                                         "solver=adam loss=hinge"};

static const sto_dataset *three_classes() {
    static sto_dataset *dataset;
    if (dataset) return dataset;
    const script parts =
        open_script("\n0 1:1 4:2\n1 2:1 5:-1\n2 3:2 6:1\n0 2:0.5 7:1\n1 1:-1 3:1\n2 4:1 5:3\n0 6:-2\n1 1:1 7:1\n");
    dataset = read_training(parts);
    sto_settings_free(parts.settings);
    return dataset;
}

/* Keeps the last of the first few checkpoints, which for a model of several parts is in a later one. */
static bool keep_checkpoint(const sto_progress *progress, void *input) {
    if (!progress->epoch_ended) return false;
    ((sto_packer *)input)->size = 0;
    pack_model(progress->model, input);
    return progress->epoch >= 2 && (progress->part > 0 || progress->parts == 1);
}

static bool seed_resume(int number, sto_packer *input) {
    if (number == sizeof unfinished / sizeof *unfinished) return false;
    sto_settings *settings = open_script(unfinished[number]).settings;
    sto_settings_set(settings, "keep_state", "true", nullptr);
    sto_settings_set_progress(settings, keep_checkpoint, input);
    sto_model *model;
    sto_error error = {};
    promise(sto_fit(&sto_dataset_describe(three_classes())->data, settings, &model, &error) == STO_OK, error.message);
    sto_model_free(model);
    sto_settings_free(settings);
    return true;
}

static bool run_resume(const unsigned char *input, size_t size) {
    sto_model *checkpoint = load_model(input, size);
    sto_settings *settings;
    if (!checkpoint) return false;
    promise(sto_settings_copy(sto_model_settings(checkpoint), &settings, nullptr) == STO_OK, "settings can be copied");
    sto_settings_set(settings, "resume", "true", nullptr);
    sto_model *model = fit_briefly(three_classes(), settings, checkpoint);
    const bool accepted = model != nullptr;
    sto_model_free(model);
    sto_model_free(checkpoint);
    sto_settings_free(settings);
    return accepted;
}

/* ---- Online learners ---- */

static bool seed_online(int number, sto_packer *input) {
    static const char *const solvers[] = {"auto", "sgd", "adagrad", "auto", "adam", "momentum"};
    number++; /* the first script has an index that is too large for a stream */
    if (!script_at(number)) return false;
    script parts = open_marked(number);
    sto_settings_set(parts.settings, "solver", solvers[number % 6], nullptr);
    sto_settings_set(parts.settings, number % 2 ? "l2" : "l1", "0.01", nullptr);
    hash_into_few(parts.settings);
    const sto_source source = {"training", read_memory, &parts.training};
    sto_stream *stream;
    sto_online *online;
    sto_error error = {};
    promise(sto_stream_open(&source, 1, parts.settings, nullptr, &stream, &error) == STO_OK, error.message);
    promise(sto_online_new(parts.settings, &online, &error) == STO_OK, error.message);
    sto_stream_block block;
    promise(sto_stream_next(stream, 3, &block, &error) == STO_OK, error.message);
    promise(sto_online_learn(online, &block.data, nullptr, nullptr, &error) == STO_OK, error.message);
    promise(sto_stream_save(stream, online, scratch(), &error) == STO_OK, error.message);
    read_scratch(input);
    sto_online_free(online);
    sto_stream_free(stream);
    sto_settings_free(parts.settings);
    return true;
}

static bool run_online(const unsigned char *input, size_t size) {
    sto_model *model = load_model(input, size);
    if (!model) return false;
    script parts = script_behind(model);
    const sto_source source = {"training", read_memory, &parts.training};
    sto_stream *stream = nullptr;
    sto_online *online = nullptr;
    sto_error error = {};
    const bool accepted =
        succeeded(sto_stream_open(&source, 1, parts.settings, model, &stream, &error), &error) &&
        succeeded(sto_stream_restore(stream, repaired_file(input, size), true, &online, &error), &error);
    sto_settings_set_start(parts.settings, model);
    if (accepted && (online || succeeded(sto_online_new(parts.settings, &online, &error), &error)))
        learn_stream(stream, online);
    sto_online_free(online);
    sto_stream_free(stream);
    sto_settings_free(parts.settings);
    sto_model_free(model);
    return accepted;
}

/* ---- Caches ---- */

static bool seed_cache(int number, sto_packer *input) {
    if (!script_at(number)) return false;
    script parts = open_script(script_at(number));
    const sto_source source = {"", read_memory, &parts.training};
    sto_error error = {};
    promise(sto_cache_write(&source, 1, parts.settings, nullptr, scratch(), &error) == STO_OK, error.message);
    read_scratch(input);
    sto_settings_free(parts.settings);
    return true;
}

static void use_cache(const sto_dataset *dataset) {
    const bool classes = sto_dataset_describe(dataset)->task == STO_TASK_CLASSES;
    const script parts = open_script(classes ? "on_disk=true" : "loss=squared");
    inspect_dataset(dataset);
    sto_model *model = fit_briefly(dataset, parts.settings, nullptr);
    if (model) use_model(model, nullptr, memory_of("1 1:1\n", 0));
    sto_stream *stream = nullptr;
    sto_online *online = nullptr;
    sto_error error = {};
    if (succeeded(sto_stream_of(dataset, parts.settings, &stream, &error), &error) &&
        succeeded(sto_online_new(parts.settings, &online, &error), &error))
        learn_stream(stream, online);
    sto_online_free(online);
    sto_stream_free(stream);
    sto_model_free(model);
    sto_settings_free(parts.settings);
}

static bool run_cache(const unsigned char *input, size_t size) {
    sto_dataset *dataset;
    sto_error error = {};
    if (!succeeded(sto_cache_open(repaired_file(input, size), nullptr, &dataset, &error), &error)) return false;
    use_cache(dataset);
    sto_dataset_free(dataset);
    return true;
}

const fuzz_target model_target = {"model", seed_model, run_model};
const fuzz_target resume_target = {"resume", seed_resume, run_resume};
const fuzz_target online_target = {"online", seed_online, run_online};
const fuzz_target cache_target = {"cache", seed_cache, run_cache};
