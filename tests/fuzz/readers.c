/* Targets whose input is a script. They differ in their seeds, and so in the reader that they reach. */
#include "fuzz/fuzz.h"

static bool train_and_predict(script parts) {
    const memory training = parts.training;
    const sto_source source = {"training", read_memory, &parts.training};
    sto_dataset *dataset;
    sto_error error = {};
    if (!succeeded(sto_dataset_read(&source, 1, parts.settings, nullptr, &dataset, &error), &error)) return false;
    inspect_dataset(dataset);
    sto_model *model = fit_briefly(dataset, parts.settings, nullptr);
    sto_dataset_free(dataset);
    if (model) use_model(model, parts.settings, parts.later.next < parts.later.end ? parts.later : training);
    sto_model_free(model);
    return true;
}

static void read_both_files(script parts) {
    const sto_source sources[] = {{"training", read_memory, &parts.training}, {"later", read_memory, &parts.later}};
    sto_dataset *dataset;
    sto_error error = {};
    if (succeeded(sto_dataset_read(sources, 2, parts.settings, nullptr, &dataset, &error), &error))
        inspect_dataset(dataset);
    sto_dataset_free(dataset);
}

static void stream_both_files(script parts) {
    const sto_source sources[] = {{"training", read_memory, &parts.training}, {"later", read_memory, &parts.later}};
    sto_stream *stream = nullptr;
    sto_online *online = nullptr;
    sto_error error = {};
    hash_into_few(parts.settings);
    if (succeeded(sto_stream_open(sources, 2, parts.settings, nullptr, &stream, &error), &error) &&
        succeeded(sto_online_new(parts.settings, &online, &error), &error))
        learn_stream(stream, online);
    sto_online_free(online);
    sto_stream_free(stream);
}

static bool run_script(const unsigned char *input, size_t size) {
    const script parts = script_of((const char *)input, size);
    const bool accepted = train_and_predict(parts);
    size % 2 ? read_both_files(parts) : stream_both_files(parts);
    sto_settings_free(parts.settings);
    return accepted;
}

static bool seed_from(const char *text, sto_packer *input) {
    if (!text) return false;
    sto_pack(input, text, strlen(text));
    input->size = strlen(text);
    return true;
}

static bool seed_libsvm(int number, sto_packer *input) { return seed_from(libsvm_scripts[number], input); }
static bool seed_table(int number, sto_packer *input) { return seed_from(table_scripts[number], input); }
static bool seed_vw(int number, sto_packer *input) { return seed_from(vw_scripts[number], input); }

const fuzz_target libsvm_target = {"libsvm", seed_libsvm, run_script};
const fuzz_target table_target = {"table", seed_table, run_script};
const fuzz_target vw_target = {"vw", seed_vw, run_script};
