#include "summary.h"

#include <string.h>

#include "message.h"
#include "text.h"

enum { MOST_LISTED = 30 };

/* Items between commas, of which only the first few are spelt out. */
typedef struct list {
    char *text;
    int64_t count;
} list;

static void add(list *items, const char *name, int64_t amount, const char *unit) {
    if (items->count++ >= MOST_LISTED) return;
    char detail[48] = "";
    if (amount > 0) snprintf(detail, sizeof detail, " (%lld%s)", (long long)amount, unit);
    char *earlier = items->text;
    items->text = formatted("%s%s%s%s", earlier ? earlier : "", earlier ? ", " : "", name, detail);
    free(earlier);
}

static void note_list(const char *title, list items) {
    if (items.count > MOST_LISTED) {
        note("  %-9s %s, and %lld more", title, items.text, (long long)items.count - MOST_LISTED);
    } else if (items.count > 0) {
        note("  %-9s %s", title, items.text);
    }
    free(items.text);
}

static void note_kind(const sto_column_info *columns, int64_t count, const char *kind) {
    list items = {};
    for (const sto_column_info *column = columns; column < columns + count; column++) {
        if (strcmp(column->kind, kind) != 0) continue;
        if (column->note) {
            note("  %-9s %s: %s", kind, column->name, column->note);
        } else if (strcmp(kind, "number") == 0) {
            add(&items, column->name, column->missing, " missing");
        } else {
            add(&items, column->name, column->features, "");
        }
    }
    note_list(kind, items);
}

void note_columns(const sto_column_info *columns, int64_t count) {
    static const char *const kinds[] = {"number", "category", "text", "date", "ignored", "weight", "offset", "label"};
    for (size_t i = 0; count > 0 && i < sizeof kinds / sizeof *kinds; i++) note_kind(columns, count, kinds[i]);
}

static void note_task(const sto_dataset_info *info, const char *loss) {
    const bool classifies = strcmp(loss, "logistic") == 0 || strstr(loss, "hinge");
    note("  %-9s %s, with the %s loss", "task", classifies ? "classification" : "regression", loss);
    list items = {};
    for (int64_t i = 0; classifies && i < info->classes; i++) {
        const sto_class_info *each = &info->class_info[i];
        add(&items, each->name ? each->name : short_numeral(each->value).text, each->rows, "");
    }
    note_list("classes", items);
}

void note_summary(const sto_dataset_info *info, const char *loss) {
    note("Read %lld rows as %s: %lld features", (long long)info->counts.rows, info->format,
         (long long)info->data.x.columns);
    note_columns(info->column_info, info->columns);
    if (info->collisions > 0) note("  %-9s about %.0f pairs of names share a feature", "hashing", info->collisions);
    note_task(info, loss);
}
