// Finds the code that Go's compiler made. cgo links it with C code, in programs and libraries of either
// language.
#pragma once

#include "binary/elf_file.h"

namespace tracer::binary {

class GoCode {
public:
  /// The file must outlive this.
  explicit GoCode(const ElfFile& file);

  /// Errs towards true in a stripped file.
  bool contains(uint64_t address) const;
  /// Whether the import is a Go function, as with `go build -linkshared`.
  bool is_target_of(const Import& import) const;

private:
  const ElfFile& file_;
  bool is_present_;
  std::optional<AddressRange> text_;
};

} // namespace tracer::binary
