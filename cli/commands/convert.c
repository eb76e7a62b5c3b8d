#include <sys/stat.h>

#include "dataset.h"
#include "input.h"
#include "message.h"
#include "output.h"
#include "report.h"

static void report_cache(const arguments *given) {
    struct stat file;
    sto_dataset *cache;
    if (stat(given->output, &file) != 0 || !S_ISREG(file.st_mode)) return;
    MUST(sto_cache_open(given->output, nullptr, &cache, &error));
    const sto_dataset_info *info = sto_dataset_describe(cache);
    report_left_out(&info->counts);
    json_t *report = json_object();
    put(report, "rows", json_integer(info->data.x.rows));
    put(report, "features", json_integer(info->data.x.columns));
    put(report, "bytes", json_integer(file.st_size));
    print_report(report, given->json);
    sto_dataset_free(cache);
}

static int convert(const arguments *given) {
    check_extra_output("-o", given->output, given, (const char *[]){given->init}, 1);
    if (cache_among(given->data, given->data_count)) fail(EXIT_USAGE, "%s is a cache already", given->data[0]);
    sto_model *model = nullptr;
    if (given->init) MUST(sto_model_load(given->init, &model, &error));
    sto_source *sources = open_sources(given->data, given->data_count, given->encoding);
    MUST(sto_cache_write(sources, given->data_count, given->settings, model, given->output, &error));
    close_sources(sources, given->data_count);
    sto_model_free(model);
    report_cache(given);
    return EXIT_SUCCESS;
}

const command convert_command = {
    .name = "convert",
    .summary = "Parse once, into a cache that is used from disk",
    .takes_data = true,
    .makes = "CACHE",
    .scope = STO_FOR_READ,
    .also = "output init loss encoding json quiet",
    .except = "keep memory_limit",
    .run = convert,
};
