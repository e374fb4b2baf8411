#include "trace/column_packer.h"

#include "trace/encoding.h"

#include <array>
#include <bit>
#include <cstring>
#include <utility>

#define ZSTD_STATIC_LINKING_ONLY // For ZSTD_compressSequences.
#include <zstd.h>

namespace tracer::trace {
namespace {

constexpr size_t smallest_worth_packing = 64;
constexpr size_t operation_size = sizeof(uint16_t);
constexpr size_t shortest_repeat = 12 * operation_size;
constexpr int hash_bits = 12;

uint64_t word_at(const char* bytes) {
  uint64_t word = 0;
  std::memcpy(&word, bytes, sizeof word);
  return word;
}

size_t hash_at(std::string_view bytes, size_t offset) {
  static_assert(shortest_repeat == 3 * sizeof(uint64_t));
  const char* const at = bytes.data() + offset;
  const uint64_t mixed = std::rotl(word_at(at), 14) + std::rotl(word_at(at + 8), 7) + word_at(at + 16);
  return static_cast<size_t>(mixed * 0x9e3779b97f4a7c15 >> (64 - hash_bits));
}

/// In whole operations.
size_t repeat_length(std::string_view bytes, size_t earlier, size_t later) {
  const size_t most = (bytes.size() - later) / sizeof(uint64_t) * sizeof(uint64_t);
  const char* const first = bytes.data() + later;
  const char* other = bytes.data() + earlier;
  for (const char* at = first; at != first + most; at += sizeof(uint64_t), other += sizeof(uint64_t))
    if (const uint64_t difference = word_at(at) ^ word_at(other))
      return (at - first) + static_cast<size_t>(std::countr_zero(difference)) / 16 * operation_size;
  return most;
}

/// zstd's own search hashes at most seven bytes. That is three events, which recur everywhere, so it finds
/// only short repeats, and slowly. This one hashes twelve.
void find_repeats(std::string_view bytes, std::vector<ZSTD_Sequence>& repeats) {
  std::array<uint32_t, 1 << hash_bits> last_seen{};
  size_t unmatched = 0;
  for (size_t at = operation_size; at + shortest_repeat <= bytes.size();) {
    size_t earlier = std::exchange(last_seen[hash_at(bytes, at)], static_cast<uint32_t>(at));
    size_t length = repeat_length(bytes, earlier, at);
    if (length < shortest_repeat) {
      at += operation_size * (1 + (at - unmatched) / 64); // Strides grow where nothing repeats.
      continue;
    }
    for (; at > unmatched && earlier > 0 && bytes[at - 1] == bytes[earlier - 1]; ++length) --at, --earlier;
    repeats.push_back({.offset = static_cast<unsigned>(at - earlier),
                       .litLength = static_cast<unsigned>(at - unmatched),
                       .matchLength = static_cast<unsigned>(length),
                       .rep = 0});
    unmatched = at += length;
  }
}

} // namespace

class ColumnPacker::Compressor {
public:
  Compressor() {
    if (!context_) throw std::bad_alloc();
    ZSTD_CCtx_setParameter(context_.get(), ZSTD_c_compressionLevel, 1);
    repeats_.reserve(1024);
  }

  /// A zstd frame, or `bytes` themselves if zstd fails.
  std::string_view compress(std::string_view bytes, Method method) {
    if (const size_t bound = ZSTD_compressBound(bytes.size()); packed_.size() < bound) packed_.resize(bound);
    repeats_.clear();
    if (method == Method::calls) find_repeats(bytes, repeats_);
    ZSTD_CCtx_reset(context_.get(), ZSTD_reset_session_only);
    const size_t size =
        method == Method::text
            ? ZSTD_compress2(context_.get(), packed_.data(), packed_.size(), bytes.data(), bytes.size())
            : ZSTD_compressSequences(context_.get(), packed_.data(), packed_.size(), repeats_.data(),
                                     repeats_.size(), bytes.data(), bytes.size());
    return ZSTD_isError(size) ? bytes : std::string_view(packed_.data(), size);
  }

private:
  std::unique_ptr<ZSTD_CCtx, size_t (*)(ZSTD_CCtx*)> context_{ZSTD_createCCtx(), ZSTD_freeCCtx};
  std::vector<ZSTD_Sequence> repeats_;
  std::string packed_;
};

ColumnPacker::ColumnPacker() : compressor_(std::make_unique<Compressor>()) {}
ColumnPacker::ColumnPacker(ColumnPacker&&) noexcept = default;
ColumnPacker::~ColumnPacker() = default;

void ColumnPacker::put_column(std::string& out, std::string_view bytes, Method method) {
  const bool worth_trying = method != Method::store && bytes.size() >= smallest_worth_packing;
  const std::string_view packed = worth_trying ? compressor_->compress(bytes, method) : bytes;
  const bool smaller = packed.size() < bytes.size();
  put_field(out, smaller ? format::Codec::zstd : format::Codec::stored);
  put_varint(out, bytes.size());
  put_field(out, smaller ? packed : bytes);
}

} // namespace tracer::trace
