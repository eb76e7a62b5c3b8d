#include "io/schema/names.h"

static sto_key loosen(sto_text name, char buffer[STO_LONGEST_WORD]) {
    const int64_t length = sto_length(sto_lower_case(name, buffer));
    for (int64_t i = 0; i < length; i++) {
        if (strchr(" .-\n", buffer[i])) buffer[i] = '_';
    }
    return (sto_key){0, {buffer, buffer + length}};
}

bool sto_names_add(sto_names *names, sto_text name) {
    char buffer[STO_LONGEST_WORD];
    const int32_t column = sto_dictionary_add(&names->exact, (sto_key){0, name});
    const int32_t id = sto_dictionary_add(&names->loose, loosen(name, buffer));
    if (column < 0 || id < 0) return false;
    if (id == STO_COUNT(names->owners, int32_t)) return STO_PUSH(&names->owners, int32_t, column);
    STO_ITEMS(names->owners, int32_t)[id] = -1;
    return true;
}

int32_t sto_names_find(const sto_names *names, sto_text name) {
    const int32_t column = sto_names_find_exact(names, name);
    if (column >= 0) return column;
    char buffer[STO_LONGEST_WORD];
    const int32_t id = sto_dictionary_find(&names->loose, loosen(name, buffer));
    return id < 0 ? -1 : STO_ITEMS(names->owners, int32_t)[id];
}

void sto_names_free(sto_names *names) {
    sto_dictionary_free(&names->exact);
    sto_dictionary_free(&names->loose);
    sto_buffer_free(&names->owners);
}
