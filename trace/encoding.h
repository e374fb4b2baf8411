// Appends the format's primitive values, and whole blocks, to byte strings.
#pragma once

#include "trace/format.h"

#include <string>

namespace tracer::trace {

inline void put_varint(std::string& out, uint64_t value) {
  for (; value >= 0x80; value >>= 7) out.push_back(static_cast<char>(value | 0x80));
  out.push_back(static_cast<char>(value));
}

inline void put_field(std::string& out, std::string_view text) {
  put_varint(out, text.size());
  out.append(text);
}

template <typename Number>
requires std::is_integral_v<Number> || std::is_enum_v<Number>
void put_field(std::string& out, Number number) { put_varint(out, static_cast<uint64_t>(number)); }

inline void put_field(std::string& out, const std::vector<std::string>& list) {
  put_varint(out, list.size());
  for (const std::string& text : list) put_field(out, text);
}

template <typename Record>
void put_fields(std::string& out, const Record& record) {
  std::apply([&](const auto&... field) { (put_field(out, field), ...); },
             format::Layout<Record>::fields(record));
}

/// Appends a record with its type and size.
template <typename Record>
void put_record(std::string& out, const Record& record) {
  put_varint(out, format::Layout<Record>::type);
  const size_t size_at = out.size();
  out.push_back(0); // Room for the size, which seldom needs more.
  put_fields(out, record);
  std::string size;
  put_varint(size, out.size() - size_at - 1);
  if (size.size() == 1)
    out[size_at] = size.front();
  else
    out.replace(size_at, 1, size);
}

uint32_t checksum(std::string_view bytes);
/// The checksum of a block's header: `fields` are its first 16 bytes.
uint32_t header_checksum(std::string_view fields, std::string_view summary);

std::string file_header(uint32_t version = format::version);
void put_block(std::string& out, format::BlockType type, std::string_view summary, std::string_view body);

} // namespace tracer::trace
