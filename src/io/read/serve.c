/* Scoring one raw record, with the row on the stack. */
#include "io/formats/table/table.h"
#include "linear/model.h"

/* sto_emit needs a place after the last entry. */
enum { STACK_ENTRIES = 2048 + 1 };

typedef struct request {
    sto_schema spare;
    sto_plan plan;
    sto_encoder encoder;
    int32_t indices[STACK_ENTRIES];
    double values[STACK_ENTRIES];
} request;

static void start(request *r, const sto_model *model, sto_error *error) {
    const sto_schema *schema = sto_schema_of(model, &r->spare);
    r->plan = (sto_plan){.schema = schema,
                         .model = &model->info,
                         .means_known = true,
                         .first_index = schema->first_index,
                         .refuses_index_0 = schema->first_index_assumed};
    r->encoder = (sto_encoder){
        .plan = &r->plan, .error = error, .indices = r->indices, .values = r->values, .capacity = STACK_ENTRIES};
}

static sto_status finish(request *r, sto_status status, const sto_model *model, sto_prediction kind, double *out) {
    sto_encoder *encoder = &r->encoder;
    const int64_t starts[] = {0, encoder->entries};
    const sto_matrix row = {.rows = 1,
                            .columns = model->info.features,
                            .values = encoder->values,
                            .row_starts = starts,
                            .indices = encoder->indices,
                            .entries = encoder->entries,
                            .start_type = STO_INT64};
    if (status == STO_OK) status = sto_predict(model, &row, &encoder->offset, kind, 1, out, encoder->error);
    if (encoder->index_buffer.data) sto_encoder_free(encoder);
    return status;
}

sto_status sto_predict_line(const sto_model *model, const char *line, sto_prediction kind, double *out,
                            sto_error *error) {
    request r;
    start(&r, model, error);
    sto_text rest = sto_text_of(line);
    const sto_text record = sto_take_record(&rest, r.plan.schema->separator);
    const sto_status status = sto_is_empty(rest) ? sto_encode(&r.encoder, record)
                                                 : STO_BAD_ROW(&r.encoder, "the line holds more than one record");
    return finish(&r, status, model, kind, out);
}

sto_status sto_predict_fields(const sto_model *model, const sto_field *fields, int64_t count, sto_prediction kind,
                              double *out, sto_error *error) {
    request r;
    start(&r, model, error);
    if (r.plan.schema->format != STO_FORMAT_TABLE) {
        return STO_FAIL(error, STO_ERROR_DATA,
                        "the model was not trained on a table, so it takes lines and not fields");
    }
    return finish(&r, sto_encode_fields(&r.encoder, fields, count), model, kind, out);
}
