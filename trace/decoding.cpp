#include "trace/decoding.h"

#include "trace/encoding.h"

#include <memory>
#include <zstd.h>

namespace tracer::trace {

void get_field(ByteReader& in, std::vector<std::string>& list) {
  constexpr size_t most_items = 1 << 20;
  list.resize(static_cast<size_t>(get_at_most(in, std::min(in.remaining(), most_items))));
  for (std::string& text : list) get_field(in, text);
}

void get_field(ByteReader& in, FunctionKind& kind) {
  const uint64_t number = in.varint();
  const bool known = number <= static_cast<uint64_t>(FunctionKind::outer_system_call);
  kind = known ? static_cast<FunctionKind>(number) : FunctionKind::ordinary;
}

std::string get_column(ByteReader& in, size_t limit) {
  const auto codec = static_cast<format::Codec>(get_at_most(in, static_cast<uint64_t>(format::Codec::zstd)));
  const auto size = static_cast<size_t>(get_at_most(in, limit));
  const std::string_view packed = get_text(in);
  if (codec == format::Codec::stored) {
    if (packed.size() != size) in.fail_here("a column has the wrong size");
    return std::string(packed);
  }
  thread_local const std::unique_ptr<ZSTD_DCtx, size_t (*)(ZSTD_DCtx*)> context(ZSTD_createDCtx(),
                                                                                ZSTD_freeDCtx);
  if (!context) throw std::bad_alloc();
  std::string bytes(size, '\0');
  if (ZSTD_decompressDCtx(context.get(), bytes.data(), size, packed.data(), packed.size()) != size)
    in.fail_here("a column doesn't unpack");
  return bytes;
}

std::string unpack_records(std::string_view body) {
  ByteReader in(as_bytes(body), "a block of records");
  return get_column(in, std::min(format::max_body_size, body.size() * format::max_records_ratio));
}

std::optional<BlockHeader> parse_block_header(std::string_view bytes) {
  if (bytes.size() < format::block_header_size || !bytes.starts_with(format::block_marker)) return {};
  ByteReader in(as_bytes(bytes));
  in.skip(format::block_marker.size());
  const auto type = static_cast<format::BlockType>(in.u16());
  const size_t summary_size = in.u16();
  const uint32_t body_size = in.u32();
  const uint32_t body_checksum = in.u32();
  const std::string_view fields = bytes.substr(0, in.offset());
  const uint32_t expected = in.u32();
  if (summary_size > std::min(in.remaining(), format::max_summary_size) || body_size > format::max_body_size)
    return {};
  const std::string_view summary = in.text(summary_size);
  if (header_checksum(fields, summary) != expected) return {};
  return BlockHeader{type, summary, body_size, body_checksum};
}

} // namespace tracer::trace
