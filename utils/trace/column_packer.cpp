#include "utils/trace/column_packer.h"

#include "utils/trace/encoding.h"

#define ZSTD_STATIC_LINKING_ONLY // For ZSTD_c_literalCompressionMode.
#include <zstd.h>

namespace tracer::trace {
namespace {

constexpr size_t smallest_worth_packing = 64;

int level_for(ColumnPacker::Method method) {
  switch (method) {
  case ColumnPacker::Method::entropy: return -4096; // Looks for a repeat only once in that many bytes.
  case ColumnPacker::Method::quick_repeats: return -3;
  default: return 1;
  }
}

} // namespace

ColumnPacker::ColumnPacker() : context_(ZSTD_createCCtx(), ZSTD_freeCCtx) {
  if (!context_) throw std::bad_alloc();
}

void ColumnPacker::put_column(std::string& out, std::string_view bytes, Method method) {
  const bool worth_trying = method != Method::store && bytes.size() >= smallest_worth_packing;
  const std::string_view packed = worth_trying ? compress(bytes, method) : bytes;
  const bool smaller = packed.size() < bytes.size();
  put_field(out, smaller ? format::Codec::zstd : format::Codec::stored);
  put_varint(out, bytes.size());
  put_field(out, smaller ? packed : bytes);
}

std::string_view ColumnPacker::compress(std::string_view bytes, Method method) {
  // Negative levels turn Huffman coding off. A zstd that refuses to turn it on only packs less well.
  ZSTD_CCtx_setParameter(context_.get(), ZSTD_c_compressionLevel, level_for(method));
  ZSTD_CCtx_setParameter(context_.get(), ZSTD_c_literalCompressionMode,
                         method == Method::entropy ? ZSTD_ps_enable : ZSTD_ps_auto);
  if (const size_t bound = ZSTD_compressBound(bytes.size()); packed_.size() < bound) packed_.resize(bound);
  const size_t size =
      ZSTD_compress2(context_.get(), packed_.data(), packed_.size(), bytes.data(), bytes.size());
  return ZSTD_isError(size) ? bytes : std::string_view(packed_.data(), size);
}

} // namespace tracer::trace
