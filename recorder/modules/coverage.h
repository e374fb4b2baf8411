// Which of a module's functions were built without instrumentation.
#pragma once

#include "binary/elf_file.h"

namespace tracer::recorder {

/// Tells the user's functions from those that the toolchain adds already compiled, or writes itself.
class ToolchainCode {
public:
  explicit ToolchainCode(const binary::ElfFile& file);

  bool contains(const binary::Function& function) const;

private:
  bool is_rust_;
};

/// A function from a source file that lacks the hooks. That takes two in a row, since one alone is mostly
/// meant to. Only a sample of a large module is examined, so that this takes next to no time.
std::optional<binary::Function> find_uninstrumented(const binary::ElfFile& file);

} // namespace tracer::recorder
