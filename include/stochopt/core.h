/* ---- Errors ---- */

typedef enum sto_status {
    STO_OK = 0,
    STO_ERROR_SETTING,  /* an unknown or out-of-range setting, or a combination that has no meaning */
    STO_ERROR_DATA,     /* input that is malformed, or that the loss cannot take */
    STO_ERROR_LIMIT,    /* input past a documented limit */
    STO_ERROR_MEMORY,   /* an allocation or a thread was refused */
    STO_ERROR_FILE,     /* a file could not be read or written, or is damaged */
    STO_ERROR_DIVERGED, /* a step gave NaN, infinity or a runaway objective */
    STO_ERROR_CALLBACK, /* the caller's callback reported a failure */
    STO_ERROR_CANCELLED /* the progress callback cancelled before there was any result */
} sto_status;

typedef struct sto_error {
    sto_status status;
    char message[512]; /* one line that names the bad value */
    int64_t row;       /* if one row of a sto_data is at fault, its number from 0; otherwise -1 */
    int cause;         /* where the message goes on after its "row 7: ", or 0 */
} sto_error;

/* The version of the library that is linked, and the instruction set that its kernels will use. */
STO_API const char *sto_version(void);
STO_API const char *sto_instruction_set(void);

typedef enum sto_type { STO_FLOAT64, STO_FLOAT32 } sto_type;

/* ---- Why a solve ended ---- */

typedef enum sto_stop {
    STO_STOP_CONVERGED,          /* the duality gap is within tol */
    STO_STOP_CONVERGED_ESTIMATE, /* no gap exists; an estimate of it is within tol */
    STO_STOP_PRECISION_FLOOR,    /* rounding allows no more; a success */
    STO_STOP_EPOCH_LIMIT,        /* the result is the best so far */
    STO_STOP_CANCELLED,          /* the result is the best so far */
    STO_STOP_NO_FINITE_OPTIMUM   /* the objective keeps falling as the weights grow */
} sto_stop;

STO_API const char *sto_stop_name(sto_stop stop);

/* ---- Settings ---- */

/* Named settings for every call. NULL in place of a sto_settings means the defaults. */
typedef struct sto_settings sto_settings;

STO_API sto_status sto_settings_new(sto_settings **settings, sto_error *error);
STO_API sto_status sto_settings_copy(const sto_settings *settings, sto_settings **copy, sto_error *error);
STO_API void sto_settings_free(sto_settings *settings);

/* Sets any setting from text, as typed on a command line: "logistic", "1e-4", "true", "0,1,2". */
STO_API sto_status sto_settings_set(sto_settings *settings, const char *name, const char *text, sto_error *error);
/* Sets a real, integer, flag or one-element array. */
STO_API sto_status sto_settings_set_number(sto_settings *settings, const char *name, double value, sto_error *error);
/* Sets an array, which is copied. */
STO_API sto_status sto_settings_set_array(sto_settings *settings, const char *name, const double *values, int64_t count,
                                          sto_error *error);

typedef struct sto_setting_value {
    bool given;          /* set by the caller, not a default */
    double number;       /* a real, integer or flag; NaN where the library chooses */
    const char *text;    /* a choice or text */
    const double *array; /* an array, of `count` values */
    int64_t count;
} sto_setting_value;

/* The pointers in `value` last until the setting is changed or freed. */
STO_API sto_status sto_settings_get(const sto_settings *settings, const char *name, sto_setting_value *value,
                                    sto_error *error);

typedef enum sto_setting_kind {
    STO_SETTING_REAL,
    STO_SETTING_INTEGER,
    STO_SETTING_FLAG,
    STO_SETTING_CHOICE,
    STO_SETTING_TEXT,
    STO_SETTING_ARRAY
} sto_setting_kind;

/* Which calls read a setting. */
enum {
    STO_FOR_OPTIMIZER = 1,
    STO_FOR_MINIMIZE = 2,
    STO_FOR_FIT = 4,
    STO_FOR_TUNE = 8,
    STO_FOR_READ = 16,
    STO_FOR_ONLINE = 32
};

typedef struct sto_range {
    double low, high;
    bool excludes_low, excludes_high;
} sto_range;

typedef struct sto_setting_info {
    const char *name;
    sto_setting_kind kind;
    unsigned scope;             /* STO_FOR_ flags */
    sto_range range;            /* of a number, or of each value in an array */
    const char *const *choices; /* ends with NULL */
    const char *help;
} sto_setting_info;

/* The table of settings, for help texts and bindings. Returns NULL past the last. */
STO_API const sto_setting_info *sto_setting_at(int64_t index);

/* ---- Progress ---- */

typedef struct sto_model sto_model;

typedef struct sto_progress {
    bool epoch_ended; /* false for the calls in between, which repeat the last figures and only offer to cancel */
    int64_t epoch;
    double objective; /* this and the gap are the solver's estimates in an epoch that was not certified */
    double gap;       /* relative; NaN or infinite where unknown */
    double seconds;
    int64_t part, parts;    /* which of several separate solves this is: classes against the rest, targets, penalties */
    const sto_model *model; /* in a fit, the model so far, which may be saved; valid during the call only */
} sto_progress;

/* Called on the caller's thread after each epoch, and about twenty times a second. Return true to cancel. */
typedef bool (*sto_progress_fn)(const sto_progress *progress, void *user);

STO_API void sto_settings_set_progress(sto_settings *settings, sto_progress_fn callback, void *user);
