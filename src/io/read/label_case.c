#include "io/read/label_case.h"

#include "base/error.h"

sto_status sto_label_cases_add(sto_label_cases *cases, sto_text label, sto_error *error) {
    if (sto_dictionary_find(&cases->exact, (sto_key){0, label}) >= 0) return STO_OK;
    char buffer[STO_LONGEST_WORD];
    const sto_text small = sto_length(label) <= STO_LONGEST_WORD ? sto_lower_case(label, buffer) : label;
    const int32_t id = sto_dictionary_add(&cases->lowered, (sto_key){0, small});
    if (id < 0 || id >= cases->exact.count) {
        return id < 0 || sto_dictionary_add(&cases->exact, (sto_key){0, label}) < 0 ? STO_OUT_OF_MEMORY(error) : STO_OK;
    }
    return STO_FAIL(error, STO_ERROR_DATA,
                    "the labels '%.*s' and '%.*s' differ only in letter case; if they are two classes, name the label "
                    "column in --categorical",
                    STO_QUOTE(label), STO_QUOTE(sto_dictionary_key(&cases->exact, id).name));
}

void sto_label_cases_free(sto_label_cases *cases) {
    sto_dictionary_free(&cases->exact);
    sto_dictionary_free(&cases->lowered);
}
