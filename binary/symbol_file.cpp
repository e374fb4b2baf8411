// The places for debug files are those that gdb's manual lists under "Separate Debug Files".
#include "binary/symbol_file.h"

#include "binary/debuginfod.h"
#include "binary/elf_tables.h"
#include "utils/error.h"
#include "utils/file.h"
#include "utils/text.h"

#include <unistd.h>

namespace tracer::binary {
namespace {

constexpr std::string_view debug_root = "/usr/lib/debug";

std::string folder_of(const std::string& path) {
  const size_t slash = path.rfind('/');
  return slash == std::string::npos ? "." : path.substr(0, slash);
}

std::string debuglink_of(const ElfFile& file) {
  const Section* link = file.section(".gnu_debuglink");
  return link == nullptr ? "" : std::string(file_name(string_at(link->bytes, 0)));
}

bool has_symbols(const ElfFile& file) { return file.has_symbol_table(); }

bool has_dwarf(const ElfFile& file) {
  return std::ranges::any_of(file.sections(), [](const Section& section) {
    return (section.name == ".debug_info" || section.name == ".zdebug_info") && !section.bytes.empty();
  });
}

bool is_named_after(const std::string& path, std::string_view module_name) {
  return file_name(path) == module_name || file_name(path).starts_with(std::string(module_name) + '.');
}

class SymbolFileFinder {
public:
  SymbolFileFinder(const ModuleIdentity& module, const SymbolSearch& search,
                   bool (*is_useful)(const ElfFile&))
      : module_(module), search_(search), is_useful_(is_useful), name_(file_name(module.path)) {}

  SymbolFile run(bool takes_lists) {
    if (try_user_paths() || try_below(search_.sysroot) || (!search_.sysroot.empty() && try_below("")) ||
        try_downloads() || (takes_lists && try_lists()))
      result_.refusals.clear();
    return std::move(result_);
  }

private:
  bool try_user_paths() {
    return std::ranges::any_of(search_.paths, [&](const std::string& path) {
      return is_regular_file(path) ? try_named_file(path) : try_folder(path);
    });
  }

  /// The user gives one file for a trace with many modules, so it may well be meant for another.
  bool try_named_file(const std::string& path) {
    if (is_named_after(path, name_)) return try_file(path);
    const auto file = ElfFile::try_open(path);
    return file && !module_.build_id.empty() && file->build_id() == module_.build_id && try_file(path);
  }

  bool try_folder(const std::string& folder) {
    return try_build_id(folder) || try_file(folder + '/' + name_) ||
           try_file(folder + '/' + name_ + ".debug") || try_file(folder + '/' + module_.path);
  }

  bool try_below(const std::string& root) {
    return try_file(root + module_.path, root) || try_build_id(root + std::string(debug_root));
  }

  bool try_downloads() {
    const auto try_download = [&](const std::string& path) {
      auto file = ElfFile::try_open(path);
      return file && file->build_id() == module_.build_id && accept(std::move(file));
    };
    if (search_.downloads) return std::ranges::any_of(*search_.downloads, try_download);
    const auto path = download_debug_file(module_.build_id, name_);
    return path && try_download(*path);
  }

  bool try_lists() {
    for (const std::string& path : search_.paths) {
      if (try_list(path)) return true;
      for (const std::string& stem : symbol_list_stems(name_, module_.build_id))
        if (try_list(fmt::format("{}/{}.sym", path, stem))) return true;
    }
    return false;
  }

  bool try_list(const std::string& path) {
    std::optional<SymbolList> list = SymbolList::try_open(path);
    if (!list || list->functions.empty()) return false;
    const bool has_its_id = !module_.build_id.empty() && list->build_id == module_.build_id;
    if (!has_its_id && (!is_named_after(path, name_) || refuse_by_build_id(path, list->build_id)))
      return false;
    result_.list = std::move(list);
    return true;
  }

  bool try_build_id(const std::string& folder) {
    const std::string& id = module_.build_id;
    return id.size() > 2 && accept(ElfFile::try_open(fmt::format("{}/.build-id/{}/{}.debug", folder,
                                                                 id.substr(0, 2), id.substr(2))));
  }

  /// Tries the file, and then those that its debuglink may mean.
  bool try_file(const std::string& path, const std::string& root = "") {
    std::optional<ElfFile> file = ElfFile::try_open(path);
    if (file && refuse_by_checksums(*file)) return false; // Its debug file may have nothing to compare.
    const std::string link = file ? debuglink_of(*file) : "";
    if (accept(std::move(file))) return true;
    if (link.empty()) return false;
    std::vector<std::string> folders{folder_of(path), folder_of(path) + "/.debug",
                                     root + std::string(debug_root) + folder_of(module_.path)};
    folders.insert(folders.end(), search_.paths.begin(), search_.paths.end());
    return std::ranges::any_of(
        folders, [&](const std::string& folder) { return accept(ElfFile::try_open(folder + '/' + link)); });
  }

  bool accept(std::optional<ElfFile> file) {
    if (!file || refuse_by_build_id(file->path(), file->build_id())) return false;
    if (!is_useful_(*file) || refuse_by_checksums(*file)) return false;
    result_.file = std::move(file);
    return true;
  }

  bool refuse_by_build_id(const std::string& path, const std::string& build_id) {
    if (module_.build_id.empty() || build_id == module_.build_id) return false;
    refuse(path, fmt::format("its build id is {}, and that of the traced {} is {}",
                             build_id.empty() ? "missing" : build_id, name_, module_.build_id));
    return true;
  }

  bool refuse_by_checksums(const ElfFile& file) {
    if (!module_.checksums.is_known() || !module_.checksums.contradicts(checksums_of(file))) return false;
    refuse(file.path(), fmt::format("its code or its lines differ from those of the traced {}", name_));
    return true;
  }

  void refuse(const std::string& path, const std::string& reason) {
    const std::string refusal = fmt::format("{} is from another build: {}", path, reason);
    if (std::ranges::find(result_.refusals, refusal) == result_.refusals.end())
      result_.refusals.push_back(refusal);
  }

  const ModuleIdentity& module_;
  const SymbolSearch& search_;
  bool (*is_useful_)(const ElfFile&);
  std::string name_;
  SymbolFile result_;
};

/// Nothing if it is no file of symbols.
std::optional<std::string> build_id_in(const std::string& path) {
  if (const auto file = ElfFile::try_open(path)) return file->build_id();
  if (const auto list = SymbolList::try_open(path); list && !list->functions.empty()) return list->build_id;
  return std::nullopt;
}

} // namespace

std::string SymbolFile::move_to(ElfFile& module) {
  const auto move = [&](auto& symbols, std::string path) {
    module.add_symbols_from(std::move(*symbols));
    return path;
  };
  if (file && file->machine() == module.machine() && file->build_id() == module.build_id())
    return move(file, file->path());
  return list && list->build_id == module.build_id() ? move(list, list->path) : "";
}

ModuleIdentity identify_module(const ElfFile& file, std::string path) {
  return {std::move(path), file.build_id(), file.build_id().empty() ? checksums_of(file) : Checksums()};
}

SymbolFile find_symbol_file(const ModuleIdentity& module, const SymbolSearch& search) {
  return SymbolFileFinder(module, search, has_symbols).run(/*takes_lists=*/true);
}

SymbolFile find_debug_file(const ModuleIdentity& module, const SymbolSearch& search) {
  return SymbolFileFinder(module, search, has_dwarf).run(/*takes_lists=*/false);
}

std::vector<std::string> unused_symbol_file_warnings(const SymbolSearch& search,
                                                     const std::vector<ModuleIdentity>& modules) {
  std::vector<std::string> refusals;
  for (const std::string& path : search.paths) {
    if (!is_regular_file(path)) continue;
    const std::optional<std::string> build_id = build_id_in(path);
    const auto is_its_module = [&](const ModuleIdentity& module) {
      return is_named_after(path, file_name(module.path)) ||
             (!module.build_id.empty() && module.build_id == build_id);
    };
    if (!build_id)
      refusals.push_back(
          fmt::format("--with-syms {} is not used: it is no ELF file, and no .sym file of uftrace's", path));
    else if (std::ranges::none_of(modules, is_its_module))
      refusals.push_back(fmt::format(
          "--with-syms {} is not used: {}", path,
          build_id->empty()
              ? "it has no build id, so it must have the same file name as the traced module"
              : "it is from another build, since no traced module has its build id, " + *build_id));
  }
  return refusals;
}

void check_search(const SymbolSearch& search) {
  for (const std::string& path : search.paths)
    if (access(path.c_str(), R_OK) != 0)
      fail("--with-syms {}: {}. Name the unstripped file, or a folder that holds it", path,
           errno_text(errno));
  if (!search.sysroot.empty() && access((search.sysroot + '/').c_str(), X_OK) != 0)
    fail("--sysroot {}: {}. Name the folder that holds the board's lib and usr", search.sysroot,
         errno_text(errno));
}

} // namespace tracer::binary
