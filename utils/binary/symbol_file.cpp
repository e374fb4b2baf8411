// The places for debug files are those that gdb's manual lists under "Separate Debug Files".
#include "utils/binary/symbol_file.h"

#include "utils/base/error.h"
#include "utils/base/file.h"
#include "utils/binary/elf_tables.h"

namespace tracer::binary {
namespace {

constexpr std::string_view debug_root = "/usr/lib/debug";

std::string folder_of(const std::string& path) {
  const size_t slash = path.rfind('/');
  return slash == std::string::npos ? "." : path.substr(0, slash);
}

std::string name_of(const std::string& path) { return path.substr(path.rfind('/') + 1); }

std::string debuglink_of(const ElfFile& file) {
  const Section* link = file.section(".gnu_debuglink");
  return link == nullptr ? "" : name_of(std::string(string_at(link->bytes, 0)));
}

bool has_symbols(const ElfFile& file) { return file.has_symbol_table(); }

bool has_dwarf(const ElfFile& file) {
  return std::ranges::any_of(file.sections(), [](const Section& section) {
    return (section.name == ".debug_info" || section.name == ".zdebug_info") && !section.bytes.empty();
  });
}

class Finder {
public:
  Finder(const ModuleIdentity& module, const SymbolSearch& search, bool (*is_useful)(const ElfFile&))
      : module_(module), search_(search), is_useful_(is_useful), name_(name_of(module.path)) {}

  SymbolFile run() {
    if (try_user_paths() || try_below(search_.sysroot) || (!search_.sysroot.empty() && try_below("")))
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
    if (name_of(path) == name_ || name_of(path).starts_with(name_ + '.')) return try_file(path);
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

  bool try_build_id(const std::string& folder) {
    const std::string& id = module_.build_id;
    return id.size() > 2 && accept(ElfFile::try_open(fmt::format("{}/.build-id/{}/{}.debug", folder,
                                                                 id.substr(0, 2), id.substr(2))));
  }

  /// Tries the file, and then those that its debuglink may mean.
  bool try_file(const std::string& path, const std::string& root = "") {
    std::optional<ElfFile> file = ElfFile::try_open(path);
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
    if (!file) return false;
    if (!module_.build_id.empty() && file->build_id() != module_.build_id) {
      refuse(*file);
      return false;
    }
    if (!is_useful_(*file)) return false;
    result_.file = std::move(file);
    return true;
  }

  void refuse(const ElfFile& file) {
    const std::string refusal = fmt::format(
        "{} is from another build: its build id is {}, and that of the traced {} is {}", file.path(),
        file.build_id().empty() ? "missing" : file.build_id(), name_, module_.build_id);
    if (std::ranges::find(result_.refusals, refusal) == result_.refusals.end())
      result_.refusals.push_back(refusal);
  }

  const ModuleIdentity& module_;
  const SymbolSearch& search_;
  bool (*is_useful_)(const ElfFile&);
  std::string name_;
  SymbolFile result_;
};

} // namespace

SymbolFile find_symbol_file(const ModuleIdentity& module, const SymbolSearch& search) {
  return Finder(module, search, has_symbols).run();
}

SymbolFile find_debug_file(const ModuleIdentity& module, const SymbolSearch& search) {
  return Finder(module, search, has_dwarf).run();
}

} // namespace tracer::binary
