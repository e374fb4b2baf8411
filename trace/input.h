#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>

namespace tracer::trace {

/// The bytes of a trace. They are read and not mapped, so that memory doesn't grow with the file and a
/// file that shrinks can't crash its reader.
class Input {
public:
  virtual ~Input() = default;

  /// As it was when the input was opened.
  virtual uint64_t size() const = 0;
  /// Returns less than `count` only at the end. Safe in any thread.
  virtual std::string read(uint64_t offset, size_t count) const = 0;
};

/// A pipe, or standard input for "-", is first copied to a nameless temporary file.
std::unique_ptr<Input> file_input(const std::string& path);
/// A nameless temporary file, with what `fill` writes to it.
std::unique_ptr<Input> temporary_input(const std::function<void(int fd)>& fill, const std::string& name);
std::unique_ptr<Input> memory_input(std::string bytes);

} // namespace tracer::trace
