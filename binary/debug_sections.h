#pragma once

#include "utils/file.h"

#include <gelf.h>

#include <map>
#include <memory>
#include <vector>

namespace tracer::binary {

/// libelf's view of a file, in which the debug sections that were compressed with zstd no longer are. libelf
/// knows zstd only from 0.189 on, and then not in every build.
class DebugSections {
public:
  /// Fails if the file can't be opened.
  explicit DebugSections(const std::string& path);

  Elf* elf() const { return elf_.get(); }
  /// Uncompressed. Empty if the section is missing or damaged.
  Bytes bytes(std::string_view name);
  /// Puts a copy in the section's place. It ends with `spare` more zeros, which libelf doesn't count.
  std::span<char> make_writable(std::string_view name, size_t spare);

private:
  void expand_zstd(Elf_Scn* section, GElf_Shdr header);
  Elf_Data* data_of(std::string_view name);

  Fd file_;
  std::vector<std::unique_ptr<char[]>> buffers_;
  std::unique_ptr<Elf, int (*)(Elf*)> elf_{nullptr, elf_end};
  std::map<std::string_view, Elf_Scn*> sections_;
};

} // namespace tracer::binary
