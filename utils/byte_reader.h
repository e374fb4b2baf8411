#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <span>
#include <string_view>
#include <type_traits>

namespace tracer {

static_assert(std::endian::native == std::endian::little, "only little-endian machines are supported");

using Bytes = std::span<const uint8_t>;

inline Bytes as_bytes(std::string_view text) {
  return {reinterpret_cast<const uint8_t*>(text.data()), text.size()};
}

inline std::string_view as_text(Bytes bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

/// Reads little-endian values from untrusted bytes. Reading past the end throws an `Error` that names the
/// input and the offset.
class ByteReader {
public:
  /// `name` describes the input in errors, and must outlive the reader.
  explicit ByteReader(Bytes bytes, std::string_view name = "the data") : bytes_(bytes), name_(name) {}

  size_t offset() const { return offset_; }
  size_t remaining() const { return bytes_.size() - offset_; }
  bool at_end() const { return offset_ == bytes_.size(); }

  /// An integer, or a struct that is laid out as in the input.
  template <typename T>
  T read() {
    static_assert(std::is_trivially_copyable_v<T>);
    T value;
    std::memcpy(&value, bytes(sizeof value).data(), sizeof value);
    return value;
  }

  uint8_t u8() { return read<uint8_t>(); }
  uint16_t u16() { return read<uint16_t>(); }
  uint32_t u32() { return read<uint32_t>(); }
  uint64_t u64() { return read<uint64_t>(); }

  /// Unsigned LEB128, of at most 64 bits.
  uint64_t varint() {
    if (!at_end() && bytes_[offset_] < 0x80) return bytes_[offset_++];
    return long_varint();
  }

  Bytes bytes(uint64_t count) {
    if (count > remaining()) fail_short(count);
    const Bytes taken = bytes_.subspan(offset_, static_cast<size_t>(count));
    offset_ += taken.size();
    return taken;
  }

  std::string_view text(uint64_t length) { return as_text(bytes(length)); }
  Bytes rest() { return bytes(remaining()); }
  void skip(uint64_t count) { bytes(count); }

  /// Throws "NAME: PROBLEM at offset N".
  [[noreturn]] void fail_here(std::string_view problem) const;

private:
  uint64_t long_varint();
  [[noreturn]] void fail_short(uint64_t wanted) const;

  Bytes bytes_;
  size_t offset_ = 0;
  std::string_view name_;
};

} // namespace tracer
