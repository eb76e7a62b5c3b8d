/* Naming a file's columns, and binding them to the schema's. */
#include <stdlib.h>
#include <string.h>

#include "io/formats/table/table.h"

void sto_layout_free(sto_layout *layout) {
    free(layout->binding);
    free((void *)layout->kept_names);
    sto_names_free(&layout->names);
    sto_buffer_free(&layout->header);
    *layout = (sto_layout){};
}

static sto_status add_name(sto_names *names, sto_text name, sto_error *error) {
    char buffer[24];
    if (sto_is_empty(name)) name = sto_default_name(names->exact.count, buffer);
    const int32_t earlier = sto_names_find_exact(names, name);
    if (earlier < 0) return sto_names_add(names, name) ? STO_OK : STO_OUT_OF_MEMORY(error);
    return STO_FAIL(error, STO_ERROR_DATA, "the header calls both column %d and column %d '%.*s'", earlier + 1,
                    names->exact.count + 1, STO_QUOTE(name));
}

static sto_status read_names(const sto_shape *shape, sto_layout *layout, sto_error *error) {
    sto_cells cells = shape->header.begin ? sto_cells_of(shape->header, shape->separator) : (sto_cells){.ended = true};
    for (int32_t c = 0; c < shape->cells; c++) {
        const bool named = !cells.ended && !(c == 0 && shape->row_names);
        const sto_cell cell = named ? sto_take_cell(&cells) : (sto_cell){.text = sto_text_of("")};
        if (cell.broken) {
            return STO_FAIL(error, STO_ERROR_DATA, "the quote that opens '%.*s' in the header is not closed",
                            STO_QUOTE(cell.text));
        }
        layout->trailing_separator = shape->header.begin && c > 0 && c == shape->cells - 1 && sto_is_empty(cell.text);
        if (layout->trailing_separator) break;
        char buffer[STO_LONGEST_NAME];
        STO_TRY(add_name(&layout->names, sto_cell_value(cell, buffer, sizeof buffer), error));
    }
    return STO_OK;
}

static sto_status lay_out(const sto_shape *shape, sto_layout *layout, sto_error *error) {
    sto_layout_free(layout);
    layout->separator = shape->separator;
    layout->cells = shape->cells;
    layout->binding = calloc((size_t)shape->cells, sizeof *layout->binding);
    layout->kept_names = (const char **)calloc((size_t)shape->cells, sizeof *layout->kept_names);
    if (!layout->binding || !layout->kept_names ||
        !sto_buffer_append(&layout->header, shape->header.begin, sto_length(shape->header))) {
        return STO_OUT_OF_MEMORY(error);
    }
    for (int32_t c = 0; c < shape->cells; c++)
        layout->binding[c] = (sto_binding){.column = -1, .kept = -1, .plain_feature = -1};
    return read_names(shape, layout, error);
}

static sto_evidence *survey(const sto_shape *shape, bool types) {
    sto_evidence *evidence = calloc((size_t)shape->cells, sizeof *evidence);
    if (!evidence || sto_survey(shape, types, evidence)) return evidence;
    free(evidence);
    return nullptr;
}

static void mark_plain_numbers(const sto_schema *schema, sto_layout *layout) {
    for (sto_binding *binding = layout->binding; binding < layout->binding + layout->cells; binding++) {
        if (binding->column < 0 || (layout->separator == ',' && binding->style.decimal == STO_DECIMAL_COMMA)) continue;
        const sto_table_column *column = &schema->column[binding->column];
        if (column->role == STO_ROLE_NUMBER && !column->crossed) binding->plain_feature = column->slot;
    }
}

/* ---- The first file of a training set ---- */

static bool copy_columns(const sto_shape *shape, sto_layout *layout, sto_schema *schema) {
    schema->separator = shape->separator;
    schema->header = shape->header.begin != nullptr;
    schema->column = calloc((size_t)shape->cells, sizeof *schema->column);
    if (!schema->column) return false;
    for (; schema->columns < layout->names.exact.count; schema->columns++) {
        layout->binding[schema->columns].column = schema->columns;
        if (!sto_names_add(&schema->names, sto_name_at(&layout->names, schema->columns))) return false;
    }
    return true;
}

static sto_status learn_columns(const sto_sample *sample, const sto_evidence *evidence, sto_schema *schema,
                                sto_layout *layout, sto_error *error) {
    STO_TRY(sto_choose_roles(sample, evidence, schema, error));
    STO_TRY(sto_choose_styles(evidence, sample->settings, schema, false, layout, error));
    for (int32_t c = 0; c < schema->columns; c++) {
        schema->column[c].style = layout->binding[c].style;
        if (schema->column[c].role != STO_ROLE_NUMBER) continue;
        if (sto_dictionary_add(&schema->keys, (sto_key){c, sto_text_of("")}) < 0) return STO_OUT_OF_MEMORY(error);
    }
    sto_schema_link_numbers(schema);
    mark_plain_numbers(schema, layout);
    return STO_OK;
}

sto_status sto_table_learn(const sto_sample *sample, sto_schema *schema, sto_layout *layout, const char **body,
                           sto_error *error) {
    sto_shape shape;
    STO_TRY(sto_find_shape(sample, nullptr, &shape, error));
    STO_TRY(lay_out(&shape, layout, error));
    *body = shape.body.begin;
    sto_evidence *evidence = copy_columns(&shape, layout, schema) ? survey(&shape, true) : nullptr;
    if (!evidence) return STO_OUT_OF_MEMORY(error);
    const sto_status status = learn_columns(sample, evidence, schema, layout, error);
    free(evidence);
    return status;
}

/* ---- Any other file ---- */

static bool is_required(const sto_plan *plan, sto_role role) {
    if (role == STO_ROLE_WEIGHT) return !plan->model;
    return sto_is_needed(role) || (role == STO_ROLE_LABEL && plan->labelled);
}

static sto_status bind_by_name(const sto_plan *plan, const char *label, sto_layout *layout, sto_error *error) {
    const sto_schema *schema = plan->schema;
    /* A model that was fitted to arrays may not know what its label is called. */
    const bool renames = label && plan->model && schema->targets == 1;
    const int32_t label_cell = renames ? sto_names_find(&layout->names, sto_text_of(label)) : -1;
    /* Only a name can be looked for; a position was the training file's. */
    if (renames && label_cell < 0 && plan->labelled && label[strspn(label, "0123456789")]) {
        return STO_FAIL(error, STO_ERROR_DATA, "there is no column '%s' to be the label", label);
    }
    for (int32_t c = 0; c < schema->columns; c++) {
        if (schema->column[c].role == STO_ROLE_LABEL && label_cell >= 0 && layout->binding[label_cell].column < 0) {
            layout->binding[label_cell].column = c;
            continue;
        }
        const sto_text name = sto_name_at(&schema->names, c);
        const int32_t cell = sto_names_find(&layout->names, name);
        /* A loose match must not take a cell that has another column's very name. */
        const int32_t owner = cell < 0 ? -1 : sto_names_find(&schema->names, sto_name_at(&layout->names, cell));
        if (owner == c) layout->binding[cell].column = c;
        if (owner == c || !is_required(plan, schema->column[c].role)) continue;
        char known[200];
        sto_list_names(&layout->names, known, sizeof known);
        return STO_FAIL(error, STO_ERROR_DATA, "there is no column '%.*s', which %s; the columns are %s",
                        STO_QUOTE(name), plan->means_known ? "the model needs" : "the first file has", known);
    }
    return STO_OK;
}

static sto_status bind_by_position(const sto_plan *plan, sto_layout *layout, sto_error *error) {
    const sto_schema *schema = plan->schema;
    const int32_t cells = layout->names.exact.count;
    if (plan->labelled ? cells != schema->columns : !sto_fits_by_position(schema, cells)) {
        return STO_FAIL(error, STO_ERROR_DATA,
                        "the table has %d column%s and no names to match, but the training table had %d", cells,
                        cells == 1 ? "" : "s", schema->columns);
    }
    for (int32_t c = 0, cell = 0; c < schema->columns; c++) {
        if (cells == schema->columns || schema->column[c].role != STO_ROLE_LABEL) layout->binding[cell++].column = c;
    }
    return STO_OK;
}

sto_status sto_table_keep(const char *keep, sto_layout *layout, sto_error *error) {
    for (sto_text list = sto_text_of(keep ? keep : ""); !sto_is_empty(list);) {
        sto_column_range columns;
        STO_TRY(sto_take_columns(&list, &layout->names, "keep", &columns, error));
        for (int32_t c = columns.first; c <= columns.last; c++) {
            if (layout->binding[c].kept >= 0) continue;
            layout->kept_names[layout->kept] = sto_name_at(&layout->names, c).begin;
            layout->binding[c].kept = layout->kept++;
        }
    }
    return STO_OK;
}

sto_status sto_table_match(const sto_sample *sample, const sto_plan *plan, sto_layout *layout, const char **body,
                           sto_error *error) {
    sto_shape shape;
    STO_TRY(sto_find_shape(sample, plan->schema, &shape, error));
    STO_TRY(lay_out(&shape, layout, error));
    STO_TRY(shape.header.begin && plan->schema->header ? bind_by_name(plan, sample->settings->label, layout, error)
                                                       : bind_by_position(plan, layout, error));

    *body = shape.body.begin;
    sto_evidence *evidence = survey(&shape, false);
    if (!evidence) return STO_OUT_OF_MEMORY(error);
    const sto_status status = sto_choose_styles(evidence, sample->settings, plan->schema, true, layout, error);
    mark_plain_numbers(plan->schema, layout);
    free(evidence);
    return status;
}
