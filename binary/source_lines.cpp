#include "binary/source_lines.h"

#include "binary/dwarf_file.h"

#include <dwarf.h>

#include <algorithm>
#include <numeric>
#include <unordered_set>

namespace tracer::binary {
namespace {

using Paths = std::unordered_set<std::string>;

std::string whole_path(Dwarf_Die& unit, const char* name) {
  if (name == nullptr) return {};
  Dwarf_Attribute attribute;
  const char* folder = dwarf_formstring(dwarf_attr_integrate(&unit, DW_AT_comp_dir, &attribute));
  const bool is_whole = name[0] == '/' || folder == nullptr || std::string_view(name).starts_with(folder);
  return is_whole ? name : std::string(folder) + '/' + name;
}

/// `dwarf_decl_file` takes file 0 for "none", but in DWARF 5 it is the unit's own file.
std::string file_of(Dwarf_Die& entry, unsigned attribute_name) {
  Dwarf_Attribute attribute;
  Dwarf_Word index = 0;
  Dwarf_Die unit;
  Dwarf_Half version = 0;
  Dwarf_Files* files = nullptr;
  if (dwarf_formudata(dwarf_attr_integrate(&entry, attribute_name, &attribute), &index) != 0 ||
      dwarf_cu_die(attribute.cu, &unit, &version, nullptr, nullptr, nullptr, nullptr, nullptr) == nullptr ||
      (index == 0 && version < 5) || dwarf_getsrcfiles(&unit, &files, nullptr) != 0)
    return {};
  return whole_path(unit, dwarf_filesrc(files, static_cast<size_t>(index), nullptr, nullptr));
}

/// One call of `SourceLines::find` or `find_calls`.
class Query {
public:
  Query(std::span<const AddressRange> functions, Paths& paths)
      : functions_(functions), order_(functions.size()), lines_(functions.size()), paths_(paths) {
    std::iota(order_.begin(), order_.end(), 0);
    std::ranges::sort(order_, {}, [&](size_t i) { return functions_[i].begin; });
  }

  std::vector<SourceLine> run(DwarfFile& file, bool is_for_calls) {
    for (Dwarf_Die& unit : file.units()) {
      const std::vector<size_t> wanted = wanted_in(unit);
      if (wanted.empty()) continue;
      if (is_for_calls) take_from_line_table(unit, wanted);
      if (Dwarf_Die contents = file.contents_of(unit); contents.addr)
        dwarf_getfuncs(&contents, is_for_calls ? visit_caller : visit, this, 0);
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

  void take_from_line_table(Dwarf_Die& unit, const std::vector<size_t>& wanted) {
    for (const size_t i : wanted) {
      Dwarf_Line* row = dwarf_getsrc_die(&unit, functions_[i].begin);
      int line = 0;
      if (!row || dwarf_lineno(row, &line) != 0 || line <= 0) continue;
      lines_[i] = {*paths_.insert(whole_path(unit, dwarf_linesrc(row, nullptr, nullptr))).first,
                   static_cast<uint32_t>(line)};
    }
  }

  /// Gives the line in these two attributes to whatever is wanted in the entry's code.
  void take_from(Dwarf_Die& entry, unsigned file_attribute, unsigned line_attribute) {
    const std::vector<size_t> wanted = wanted_in(entry);
    if (wanted.empty()) return;
    Dwarf_Attribute attribute;
    Dwarf_Word line = 0;
    dwarf_formudata(dwarf_attr_integrate(&entry, line_attribute, &attribute), &line);
    const std::string& path = *paths_.insert(file_of(entry, file_attribute)).first;
    for (const size_t i : wanted) lines_[i] = {path, static_cast<uint32_t>(line)};
  }

  void take_from_inlined_calls(Dwarf_Die& scope, unsigned depth) {
    constexpr unsigned max_depth = 256;
    if (depth == max_depth || wanted_in(scope).empty()) return;
    Dwarf_Die child;
    for (int status = dwarf_child(&scope, &child); status == 0; status = dwarf_siblingof(&child, &child)) {
      if (dwarf_tag(&child) == DW_TAG_inlined_subroutine) take_from(child, DW_AT_call_file, DW_AT_call_line);
      if (dwarf_tag(&child) == DW_TAG_lexical_block) take_from_inlined_calls(child, depth + 1);
    }
  }

  static int visit(Dwarf_Die* function, void* query) {
    static_cast<Query*>(query)->take_from(*function, DW_AT_decl_file, DW_AT_decl_line);
    return DWARF_CB_OK;
  }

  static int visit_caller(Dwarf_Die* function, void* query) {
    static_cast<Query*>(query)->take_from_inlined_calls(*function, 0);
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
  return Query(functions, session_->paths).run(session_->file, false);
}

std::vector<SourceLine> SourceLines::find_calls(std::span<const AddressRange> calls) {
  return Query(calls, session_->paths).run(session_->file, true);
}

} // namespace tracer::binary
