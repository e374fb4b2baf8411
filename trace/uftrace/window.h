#pragma once

#include "trace/input.h"
#include "utils/byte_reader.h"

#include <algorithm>

namespace tracer::trace::uftrace {

/// Reads a file from start to end, holding only the part around the current position.
class Window {
public:
  explicit Window(std::unique_ptr<Input> input) : input_(std::move(input)) {}

  /// The next `count` bytes, or as many as are left. Valid until the next `peek`.
  Bytes peek(size_t count) {
    constexpr size_t read_ahead = 256 << 10;
    if (buffer_.size() - used_ < count && start_ + buffer_.size() < input_->size()) {
      start_ += used_;
      used_ = 0;
      buffer_ = input_->read(start_, count + read_ahead);
    }
    return as_bytes(buffer_).subspan(used_, std::min(count, buffer_.size() - used_));
  }

  /// No more than was peeked.
  void skip(size_t count) { used_ += count; }
  uint64_t position() const { return start_ + used_; }

private:
  std::unique_ptr<Input> input_;
  std::string buffer_;
  uint64_t start_ = 0; ///< Of the buffer in the file.
  size_t used_ = 0;
};

} // namespace tracer::trace::uftrace
