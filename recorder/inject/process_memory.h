// The memory of a process that we may debug. Code can be written whatever its protection.
#pragma once

#include "utils/file.h"

#include <cstring>

namespace tracer::recorder {

/// It stays with the program that the process had when it was opened. After an exec nothing can be read.
class ProcessMemory {
public:
  /// Takes any live thread.
  explicit ProcessMemory(uint32_t tid);

  /// As much as is mapped, from the start.
  std::string read_some(uint64_t address, size_t size) const;
  bool try_write(uint64_t address, std::string_view bytes) const;
  void write(uint64_t address, std::string_view bytes) const;

  template <typename Value>
  std::optional<Value> read(uint64_t address) const {
    const std::string bytes = read_some(address, sizeof(Value));
    return bytes.size() == sizeof(Value) ? std::optional(ByteReader(as_bytes(bytes)).read<Value>())
                                         : std::nullopt;
  }

  template <typename Value>
  void write_value(uint64_t address, const Value& value) const {
    write(address, {reinterpret_cast<const char*>(&value), sizeof value});
  }

private:
  Fd file_;
};

/// Every machine that tracer knows is little-endian.
inline uint64_t word_at(std::string_view bytes, size_t offset, uint32_t word_size) {
  uint64_t word = 0;
  if (offset <= bytes.size() && word_size <= bytes.size() - offset)
    std::memcpy(&word, bytes.data() + offset, word_size);
  return word;
}

inline void append_word(std::string& bytes, uint64_t word, uint32_t word_size) {
  bytes.append(reinterpret_cast<const char*>(&word), word_size);
}

} // namespace tracer::recorder
