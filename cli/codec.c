#include "codec.h"

#include <bzlib.h>
#include <errno.h>
#include <iconv.h>
#include <lzma.h>
#include <zlib.h>
#include <zstd.h>

#include "message.h"

static void advance_to(span *bytes, size_t left) {
    bytes->at += bytes->left - left;
    bytes->left = left;
}

/* ---- gzip and bzip2, which stop after each member and must be started again ---- */

static void *open_gzip(const char *) {
    z_stream *stream = allocate(1, sizeof *stream);
    require_memory(inflateInit2(stream, MAX_WBITS + 16) == Z_OK); /* 16 asks for the gzip wrapper */
    return stream;
}

static decoded step_gzip(void *state, span *in, span *out, bool) {
    z_stream *stream = state;
    stream->next_in = (Bytef *)in->at, stream->avail_in = (uInt)in->left;
    stream->next_out = (Bytef *)out->at, stream->avail_out = (uInt)out->left;
    const int result = inflate(stream, Z_NO_FLUSH);
    advance_to(in, stream->avail_in);
    advance_to(out, stream->avail_out);
    require_memory(result != Z_MEM_ERROR);
    if (result != Z_STREAM_END) return result == Z_OK || result == Z_BUF_ERROR ? DECODED_PART : DECODED_FAULT;
    inflateReset(stream);
    return DECODED_WHOLE;
}

static void close_gzip(void *state) {
    inflateEnd(state);
    free(state);
}

static void *open_bzip2(const char *) {
    bz_stream *stream = allocate(1, sizeof *stream);
    require_memory(BZ2_bzDecompressInit(stream, 0, 0) == BZ_OK);
    return stream;
}

static decoded step_bzip2(void *state, span *in, span *out, bool) {
    bz_stream *stream = state;
    stream->next_in = in->at, stream->avail_in = (unsigned)in->left;
    stream->next_out = out->at, stream->avail_out = (unsigned)out->left;
    const int result = BZ2_bzDecompress(stream);
    advance_to(in, stream->avail_in);
    advance_to(out, stream->avail_out);
    require_memory(result != BZ_MEM_ERROR);
    if (result != BZ_STREAM_END) return result == BZ_OK ? DECODED_PART : DECODED_FAULT;
    BZ2_bzDecompressEnd(stream);
    require_memory(BZ2_bzDecompressInit(stream, 0, 0) == BZ_OK);
    return DECODED_WHOLE;
}

static void close_bzip2(void *state) {
    BZ2_bzDecompressEnd(state);
    free(state);
}

/* ---- xz and zstd, which join members themselves ---- */

static void *open_xz(const char *) {
    lzma_stream *stream = allocate(1, sizeof *stream);
    require_memory(lzma_stream_decoder(stream, UINT64_MAX, LZMA_CONCATENATED) == LZMA_OK);
    return stream;
}

static decoded step_xz(void *state, span *in, span *out, bool last) {
    lzma_stream *stream = state;
    stream->next_in = (const uint8_t *)in->at, stream->avail_in = in->left;
    stream->next_out = (uint8_t *)out->at, stream->avail_out = out->left;
    const lzma_ret result = lzma_code(stream, last ? LZMA_FINISH : LZMA_RUN);
    advance_to(in, stream->avail_in);
    advance_to(out, stream->avail_out);
    require_memory(result != LZMA_MEM_ERROR);
    if (result == LZMA_STREAM_END) return DECODED_WHOLE;
    return result == LZMA_OK || result == LZMA_BUF_ERROR ? DECODED_PART : DECODED_FAULT;
}

static void close_xz(void *state) {
    lzma_end(state);
    free(state);
}

static void *open_zstd(const char *) {
    ZSTD_DCtx *stream = ZSTD_createDCtx();
    require_memory(stream);
    /* Files made with --long need a larger window than the default allows. */
    ZSTD_DCtx_setParameter(stream, ZSTD_d_windowLogMax, ZSTD_dParam_getBounds(ZSTD_d_windowLogMax).upperBound);
    return stream;
}

static decoded step_zstd(void *state, span *in, span *out, bool) {
    ZSTD_inBuffer source = {in->at, in->left, 0};
    ZSTD_outBuffer target = {out->at, out->left, 0};
    const size_t wanted = ZSTD_decompressStream(state, &target, &source);
    advance_to(in, source.size - source.pos);
    advance_to(out, target.size - target.pos);
    if (ZSTD_isError(wanted)) return DECODED_FAULT;
    return wanted == 0 ? DECODED_WHOLE : DECODED_PART;
}

static void close_zstd(void *state) { ZSTD_freeDCtx(state); }

static const codec gzip = {open_gzip, step_gzip, close_gzip}, bzip2 = {open_bzip2, step_bzip2, close_bzip2},
                   xz = {open_xz, step_xz, close_xz}, zstd = {open_zstd, step_zstd, close_zstd};

const compression compressions[] = {
    {"gzip", "\x1f\x8b", 2, &gzip},
    {"bzip2", "BZh", 3, &bzip2},
    {"xz", "\3757zXZ\0", 6, &xz},
    {"zstd", "\x28\xb5\x2f\xfd", 4, &zstd},
    {"zstd", "\x50\x2a\x4d\x18", 4, &zstd}, /* the skippable frame that pzstd writes first */
    {},
};

/* ---- Encodings ---- */

static void *open_iconv(const char *name) {
    iconv_t converter = iconv_open("UTF-8", name);
    if ((intptr_t)converter == -1) fail(EXIT_USAGE, "there is no encoding '%s'; 'iconv -l' lists them", name);
    return converter;
}

static decoded step_iconv(void *state, span *in, span *out, bool last) {
    const bool flush = last && in->left == 0;
    const size_t result = iconv(state, flush ? nullptr : &in->at, &in->left, &out->at, &out->left);
    if (result == (size_t)-1) return errno == EILSEQ ? DECODED_FAULT : DECODED_PART;
    return flush ? DECODED_WHOLE : DECODED_PART;
}

static void close_iconv(void *state) { iconv_close(state); }

const codec iconv_codec = {open_iconv, step_iconv, close_iconv};
