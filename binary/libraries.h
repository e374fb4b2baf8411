// Finds the libraries that a program will load, without running it.
#pragma once

#include "binary/elf_file.h"

#include <string>
#include <vector>

namespace tracer::binary {

struct LibrarySearch {
  /// Absolute folders are tried below this one first, and then as they are, as qemu-user does.
  std::string sysroot;
  /// The program's LD_LIBRARY_PATH.
  std::string library_path;
};

struct NeededLibraries {
  /// Direct and indirect, in the dynamic linker's breadth-first order.
  std::vector<ElfFile> found;
  std::vector<std::string> missing;
};

NeededLibraries find_needed_libraries(const ElfFile& program, const LibrarySearch& search);

} // namespace tracer::binary
