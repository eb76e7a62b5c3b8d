#include "names.h"

#include "message.h"
#include "text.h"

char *feature_name(const sto_model *model, int64_t feature) {
    const int64_t size = sto_model_feature_name(model, feature, nullptr, 0) + 1;
    char *name = allocate(size, 1);
    sto_model_feature_name(model, feature, name, size);
    return name;
}

char *class_name(const sto_model *model, int64_t index) {
    const double value = sto_model_describe(model)->class_values[index];
    const char *name = sto_model_class_name(model, value);
    return formatted("%s", name ? name : short_numeral(value).text);
}

char *output_name(const sto_model *model, int64_t output) {
    const sto_model_info *info = sto_model_describe(model);
    if (info->classes > 0) return class_name(model, info->classes == 2 ? 1 : output);
    const char *name = sto_model_target_name(model, output);
    if (name) return formatted("%s", name);
    return info->outputs == 1 ? formatted("label") : formatted("label %lld", (long long)output + 1);
}
