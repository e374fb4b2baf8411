#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

struct ZSTD_CCtx_s;

namespace tracer::trace {

/// Compresses the columns of blocks. One serves all the threads of a trace.
class ColumnPacker {
public:
  enum class Method : uint8_t {
    store,
    repeats,       ///< For text, and for calls, which come in recurring patterns.
    quick_repeats, ///< The same without entropy coding.
    entropy,       ///< For time steps: noise from a small alphabet, where a search for repeats is wasted.
  };

  ColumnPacker();

  /// Appends `bytes` to `out` as a column. Stores them as they are if that is no larger.
  void put_column(std::string& out, std::string_view bytes, Method method);

private:
  std::string_view compress(std::string_view bytes, Method method);

  std::unique_ptr<ZSTD_CCtx_s, size_t (*)(ZSTD_CCtx_s*)> context_;
  std::string packed_;
};

} // namespace tracer::trace
