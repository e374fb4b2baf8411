#include "binary/source_lines.h"

#include "binary/dwarf_file.h"

#include <dwarf.h>

#include <algorithm>
#include <numeric>
#include <unordered_set>

namespace tracer::binary {
namespace {

using Paths = std::unordered_set<std::string>;

/// `dwarf_decl_file` takes file 0 for "none", but in DWARF 5 it is the unit's own file.
std::string declaring_file(Dwarf_Die& function) {
  Dwarf_Attribute attribute;
  Dwarf_Word index = 0;
  Dwarf_Die unit;
  Dwarf_Half version = 0;
  Dwarf_Files* files = nullptr;
  if (dwarf_formudata(dwarf_attr_integrate(&function, DW_AT_decl_file, &attribute), &index) != 0 ||
      dwarf_cu_die(attribute.cu, &unit, &version, nullptr, nullptr, nullptr, nullptr, nullptr) == nullptr ||
      (index == 0 && version < 5) || dwarf_getsrcfiles(&unit, &files, nullptr) != 0)
    return {};
  const char* name = dwarf_filesrc(files, static_cast<size_t>(index), nullptr, nullptr);
  if (name == nullptr) return {};
  const char* folder = dwarf_formstring(dwarf_attr_integrate(&unit, DW_AT_comp_dir, &attribute));
  const bool is_whole = name[0] == '/' || folder == nullptr || std::string_view(name).starts_with(folder);
  return is_whole ? name : std::string(folder) + '/' + name;
}

/// One call of `SourceLines::find`.
class Query {
public:
  Query(std::span<const AddressRange> functions, Paths& paths)
      : functions_(functions), order_(functions.size()), lines_(functions.size()), paths_(paths) {
    std::iota(order_.begin(), order_.end(), 0);
    std::ranges::sort(order_, {}, [&](size_t i) { return functions_[i].begin; });
  }

  std::vector<SourceLine> run(DwarfFile& file) {
    for (Dwarf_Die& unit : file.units()) {
      if (wanted_in(unit).empty()) continue;
      if (Dwarf_Die contents = file.contents_of(unit); contents.addr)
        dwarf_getfuncs(&contents, visit, this, 0);
    }
    return std::move(lines_);
  }

private:
  /// The indices of the functions that overlap the entry's code.
  std::vector<size_t> wanted_in(Dwarf_Die& entry) const {
    const auto first_from = [&](uint64_t address) {
      return std::ranges::lower_bound(order_, address, {}, [&](size_t i) { return functions_[i].begin; });
    };
    std::vector<size_t> wanted;
    Dwarf_Addr base = 0;
    AddressRange range;
    for (ptrdiff_t at = 0; (at = dwarf_ranges(&entry, at, &base, &range.begin, &range.end)) > 0;) {
      // Linkers move what they discard to address 0, and leave its size.
      if (range.begin <= 1 || range.begin >= range.end) continue;
      // gcc for AArch64 leaves the room for a patch out of a function's range.
      auto first = first_from(range.begin);
      while (first != order_.begin() && functions_[first[-1]].end > range.begin) --first;
      wanted.insert(wanted.end(), first, first_from(range.end));
    }
    return wanted;
  }

  static int visit(Dwarf_Die* function, void* context) {
    auto& query = *static_cast<Query*>(context);
    const std::vector<size_t> wanted = query.wanted_in(*function);
    if (wanted.empty()) return DWARF_CB_OK;
    int line = 0;
    dwarf_decl_line(function, &line);
    const std::string& path = *query.paths_.insert(declaring_file(*function)).first;
    for (const size_t i : wanted) query.lines_[i] = {path, static_cast<uint32_t>(line)};
    return DWARF_CB_OK;
  }

  std::span<const AddressRange> functions_;
  std::vector<size_t> order_;
  std::vector<SourceLine> lines_;
  Paths& paths_;
};

} // namespace

struct SourceLines::Session {
  DwarfFile file;
  Paths paths = {};
};

SourceLines::SourceLines(const std::string& path) : session_(new Session{DwarfFile(path)}) {}

SourceLines::SourceLines(SourceLines&&) noexcept = default;
SourceLines& SourceLines::operator=(SourceLines&&) noexcept = default;
SourceLines::~SourceLines() = default;

std::vector<SourceLine> SourceLines::find(std::span<const AddressRange> functions) {
  return Query(functions, session_->paths).run(session_->file);
}

} // namespace tracer::binary
