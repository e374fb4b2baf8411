#include "utils/byte_reader.h"

#include "utils/error.h"

namespace tracer {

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
