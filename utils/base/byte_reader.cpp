#include "utils/base/byte_reader.h"

#include "utils/base/error.h"

namespace tracer {

std::string_view ByteReader::c_string() {
  const size_t length = as_text(bytes_.subspan(offset_)).find('\0');
  if (length == std::string_view::npos) fail_here("a string has no end");
  return text(length + 1).substr(0, length);
}

void ByteReader::seek(uint64_t offset) {
  if (offset > bytes_.size()) fail("{}: offset {} is past the end ({} bytes)", name_, offset, bytes_.size());
  offset_ = static_cast<size_t>(offset);
}

uint64_t ByteReader::long_varint() {
  uint64_t value = 0;
  for (unsigned shift = 0;; shift += 7) {
    const uint64_t byte = u8();
    if (shift == 63 && byte > 1) fail_here("a number has more than 64 bits");
    value |= (byte & 0x7f) << shift;
    if (byte < 0x80) return value;
  }
}

void ByteReader::fail_here(std::string_view problem) const {
  fail("{}: {} at offset {}", name_, problem, offset_);
}

void ByteReader::fail_short(uint64_t wanted) const {
  fail("{}: ends early at offset {} ({} bytes needed, {} left)", name_, offset_, wanted, remaining());
}

} // namespace tracer
