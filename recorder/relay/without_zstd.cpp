// For a toolchain that has no libzstd.a. Compression then always fails, and the columns are stored as they
// are.
#define ZSTD_STATIC_LINKING_ONLY
#include <zstd.h>

ZSTD_CCtx* ZSTD_createCCtx() {
  static char nothing;
  return reinterpret_cast<ZSTD_CCtx*>(&nothing);
}
size_t ZSTD_freeCCtx(ZSTD_CCtx*) { return 0; }
size_t ZSTD_CCtx_setParameter(ZSTD_CCtx*, ZSTD_cParameter, int) { return 0; }
size_t ZSTD_CCtx_reset(ZSTD_CCtx*, ZSTD_ResetDirective) { return 0; }
size_t ZSTD_compressBound(size_t) { return 0; }
size_t ZSTD_compress2(ZSTD_CCtx*, void*, size_t, const void*, size_t) { return 0; }
size_t ZSTD_compressSequences(ZSTD_CCtx*, void*, size_t, const ZSTD_Sequence*, size_t, const void*, size_t) {
  return 0;
}
unsigned ZSTD_isError(size_t) { return 1; }
