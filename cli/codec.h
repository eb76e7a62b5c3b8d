/* Decompressors and iconv behind one interface. */
#ifndef CLI_CODEC_H
#define CLI_CODEC_H

#include <stddef.h>

typedef struct span {
    char *at;
    size_t left;
} span;

typedef enum decoded {
    DECODED_PART,  /* the input must not end here */
    DECODED_WHOLE, /* it may */
    DECODED_FAULT
} decoded;

typedef struct codec {
    void *(*open)(const char *name);
    /* Decodes what it can, and advances both spans. `last` means that no input follows `in`. */
    decoded (*step)(void *state, span *in, span *out, bool last);
    void (*close)(void *state);
} codec;

typedef struct compression {
    const char *name;
    const char *magic;
    size_t magic_size;
    const codec *decoder;
} compression;

/* Ends with a null name. */
extern const compression compressions[];

/* From the encoding that is named to `open`, into UTF-8. */
extern const codec iconv_codec;

#endif
