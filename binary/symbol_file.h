// Finds the unstripped copy or the debug file of a module, which itself may be gone or on another machine.
#pragma once

#include "binary/checksums.h"
#include "binary/symbol_list.h"

#include <optional>
#include <string>
#include <vector>

namespace tracer::binary {

struct ModuleIdentity {
  std::string path;         ///< Where the traced process loaded it from.
  std::string build_id;     ///< Empty if it has none.
  Checksums checksums = {}; ///< Then these are compared instead. With neither, only names are.
};

/// For a file that was loaded from `path`.
ModuleIdentity identify_module(const ElfFile& file, std::string path);

struct SymbolSearch {
  /// Files and folders that the user named (--with-syms).
  std::vector<std::string> paths;
  std::string sysroot;
  /// A recorder mustn't keep the program waiting for debuginfod. It has what was downloaded before the start.
  std::optional<std::vector<std::string>> downloads = {};
};

struct SymbolFile {
  std::optional<ElfFile> file;
  std::optional<SymbolList> list; ///< Only if there is no `file`.
  /// One sentence for each file that had the module's name but is from another build. Empty if one was found.
  std::vector<std::string> refusals;

  /// Gives the stripped module what was found, if that suits it. Returns its path, or else nothing.
  std::string move_to(ElfFile& module);
};

/// A file with the module's symbol table. Tries the user's paths, the module itself (below the sysroot
/// first), its debuglink, the build-id folders, debuginfod, and last uftrace's lists in the user's paths.
SymbolFile find_symbol_file(const ModuleIdentity& module, const SymbolSearch& search);

/// The same for a file with DWARF.
SymbolFile find_debug_file(const ModuleIdentity& module, const SymbolSearch& search);

/// A warning for each file of --with-syms that matches none of these modules, by build id or by name.
std::vector<std::string> unused_symbol_file_warnings(const SymbolSearch& search,
                                                     const std::vector<ModuleIdentity>& modules);

/// Fails if the user named something that isn't there.
void check_search(const SymbolSearch& search);

} // namespace tracer::binary
