#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

namespace tracer::trace {

/// Compresses the columns of blocks. One serves all the threads of a trace.
class ColumnPacker {
public:
  enum class Method : uint8_t {
    store,
    text,
    calls,   ///< For operations: long recurring patterns of few 16-bit symbols.
    entropy, ///< For time steps: noise from a small alphabet, where a search for repeats is wasted.
  };

  ColumnPacker();
  ColumnPacker(ColumnPacker&&) noexcept;
  ~ColumnPacker();

  /// Appends `bytes` to `out` as a column. Stores them as they are if that is no larger.
  void put_column(std::string& out, std::string_view bytes, Method method);

private:
  class Compressor;
  std::unique_ptr<Compressor> compressor_;
};

} // namespace tracer::trace
