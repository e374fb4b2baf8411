// Reads what encoding.h writes. Bytes that break the format throw an `Error`.
#pragma once

#include "trace/format.h"
#include "utils/byte_reader.h"

#include <limits>
#include <optional>

namespace tracer::trace {

inline std::string_view get_text(ByteReader& in) { return in.text(in.varint()); }

inline uint64_t get_at_most(ByteReader& in, uint64_t limit) {
  const uint64_t value = in.varint();
  if (value > limit) in.fail_here("a number is out of range");
  return value;
}

template <std::unsigned_integral Number>
void get_field(ByteReader& in, Number& number) {
  number = static_cast<Number>(get_at_most(in, std::numeric_limits<Number>::max()));
}

inline void get_field(ByteReader& in, std::string& text) { text = get_text(in); }
void get_field(ByteReader& in, std::vector<std::string>& list);
void get_field(ByteReader& in, FunctionKind& kind);

/// Fields that `bytes` lack keep their defaults, and further ones are ignored.
template <typename Record>
Record get_fields(std::string_view bytes) {
  ByteReader in(as_bytes(bytes), "a record");
  Record record;
  std::apply([&](auto&... field) { ((in.at_end() ? void() : get_field(in, field)), ...); },
             format::Layout<Record>::fields(record));
  return record;
}

/// Reads and unpacks a column of at most `limit` bytes. Safe in any thread.
std::string get_column(ByteReader& in, size_t limit);

/// Unpacks the body of a block of records.
std::string unpack_records(std::string_view body);

/// Calls `take(type, fields)` for each of those.
template <typename Take>
void for_each_record(std::string_view records, const Take& take) {
  for (ByteReader in(as_bytes(records), "a block of records"); !in.at_end();) {
    const uint64_t type = in.varint();
    take(type, get_text(in));
  }
}

struct BlockHeader {
  format::BlockType type;
  std::string_view summary;
  uint32_t body_size;
  uint32_t body_checksum;

  size_t size() const { return format::block_header_size + summary.size(); }
};

/// The header that `bytes` start with, if it is whole and its checksum is right.
std::optional<BlockHeader> parse_block_header(std::string_view bytes);

} // namespace tracer::trace
