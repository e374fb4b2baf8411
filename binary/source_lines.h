#pragma once

#include "binary/elf_file.h"

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace tracer::binary {

struct SourceLine {
  std::string_view file; ///< Empty if unknown. Lives as long as the `SourceLines`.
  uint32_t line = 0;
};

/// Where functions are defined and called, from DWARF 4 or 5.
class SourceLines {
public:
  /// `path` is the file that holds the DWARF: see `find_debug_file`. Fails if it can't be opened.
  explicit SourceLines(const std::string& path);
  SourceLines(SourceLines&&) noexcept;
  SourceLines& operator=(SourceLines&&) noexcept;
  ~SourceLines();

  /// The declaration of each function, given by its link-time addresses and in any order. Ask for all at
  /// once: each call reads the compilation units concerned again.
  std::vector<SourceLine> find(std::span<const AddressRange> functions);
  /// The line of each of these calls, in the source of the function that holds its code. For code that was
  /// inlined there, that is the line which calls the inlined function.
  std::vector<SourceLine> find_calls(std::span<const AddressRange> calls);

private:
  struct Session;
  std::unique_ptr<Session> session_;
};

} // namespace tracer::binary
