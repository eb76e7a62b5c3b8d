/* ---- Model files ---- */

/* Stores the weights, the settings, the record of the fit and the preparation of raw data. The file at `path` is
 * replaced in one step, so a crash or a full disk leaves the earlier one whole. */
STO_API sto_status sto_model_save(const sto_model *model, const char *path, sto_error *error);

/* A file that is damaged, cut short or from a later format is refused with STO_ERROR_FILE. */
STO_API sto_status sto_model_load(const char *path, sto_model **model, sto_error *error);

/* The same bytes, in memory. The caller passes `*bytes` to free(). */
STO_API sto_status sto_model_to_bytes(const sto_model *model, void **bytes, size_t *size, sto_error *error);
STO_API sto_status sto_model_from_bytes(const void *bytes, size_t size, sto_model **model, sto_error *error);
