#include "analysis/async/await_lines.h"

#include "arch/futures.h"
#include "binary/dwarf_file.h"
#include "binary/symbol_file.h"
#include "binary/values/dwarf_entry.h"
#include "utils/error.h"
#include "utils/text.h"

#include <dwarf.h>

#include <algorithm>
#include <utility>

namespace tracer::analysis {
namespace {

using values::DwarfEntry;
using LinesByState = std::map<uint8_t, SourceLocation>;

std::optional<DwarfEntry> first_child(const std::optional<DwarfEntry>& parent, int tag) {
  if (!parent) return std::nullopt;
  for (const DwarfEntry& child : parent->children())
    if (child.tag() == tag) return child;
  return std::nullopt;
}

std::optional<DwarfEntry> type_of(const std::optional<DwarfEntry>& entry) {
  return entry ? entry->type() : std::nullopt;
}

SourceLocation location_in(const DwarfEntry& entry, unsigned file_attribute, unsigned line_attribute) {
  const auto unit = entry.unit();
  const auto index = entry.number(file_attribute);
  Dwarf_Files* files = nullptr;
  if (!unit || !index || dwarf_getsrcfiles(unit->die(), &files, nullptr) != 0) return {};
  const char* file = dwarf_filesrc(files, static_cast<size_t>(*index), nullptr, nullptr);
  if (!file) return {};
  return {file, static_cast<uint32_t>(entry.number(line_attribute).value_or(0))};
}

/// With full debug information, a Rust future is an enum that has a variant for each await. Its poll takes a
/// `Pin`, which holds a pointer to that.
LinesByState lines_of_variants(const DwarfEntry& poll) {
  const auto pin = type_of(first_child(poll, DW_TAG_formal_parameter));
  const auto variants = first_child(type_of(type_of(first_child(pin, DW_TAG_member))), DW_TAG_variant_part);
  LinesByState lines;
  for (const DwarfEntry& variant : variants ? variants->children() : std::vector<DwarfEntry>())
    if (const auto member = first_child(variant, DW_TAG_member); member && variant.has(DW_AT_discr_value))
      lines[static_cast<uint8_t>(variant.number(DW_AT_discr_value).value_or(0))] =
          location_in(*member, DW_AT_decl_file, DW_AT_decl_line);
  return lines;
}

/// The line of the function itself that an instruction belongs to, also if that was inlined from elsewhere.
SourceLocation own_line_at(const DwarfEntry& unit, DwarfEntry scope, uint64_t address) {
  const auto holds_address = [&](const DwarfEntry& entry) { return dwarf_haspc(entry.die(), address) == 1; };
  for (;;) {
    const std::vector<DwarfEntry> children = scope.children();
    const auto inner = std::ranges::find_if(children, holds_address);
    if (inner == children.end()) break;
    if (inner->tag() == DW_TAG_inlined_subroutine)
      return location_in(*inner, DW_AT_call_file, DW_AT_call_line);
    scope = *inner;
  }
  Dwarf_Line* row = dwarf_getsrc_die(unit.die(), address);
  const char* file = row ? dwarf_linesrc(row, nullptr, nullptr) : nullptr;
  int line = 0;
  if (!file || dwarf_lineno(row, &line) != 0) return {};
  return {file, static_cast<uint32_t>(line)};
}

} // namespace

class AwaitLines::ModuleReader {
public:
  struct Described {
    DwarfEntry function;
    DwarfEntry unit;
  };

  ModuleReader(binary::ModuleIdentity module, binary::SymbolSearch search)
      : module_(std::move(module)), search_(std::move(search)) {
    const binary::SymbolFile found = binary::find_debug_file(module_, search_);
    if (!found.refusals.empty()) fault_ = join(found.refusals, "; ");
    if (!found.file) return;
    try {
      for (const Dwarf_Die& unit : dwarf_.emplace(found.file->path()).units()) unlisted_.emplace_back(unit);
    } catch (const Error& error) {
      fault_ = error.what();
    }
  }

  /// Why `find` gives nothing.
  const std::string& fault() const { return fault_; }

  const Described* find(const trace::FunctionInfo& function) {
    // gcc for AArch64 leaves the room for a patch out of a function's range.
    const uint64_t last = function.address + std::max<uint32_t>(function.size, 1) - 1;
    std::erase_if(unlisted_,
                  [&](const DwarfEntry& unit) { return dwarf_haspc(unit.die(), last) == 1 && list(unit); });
    const auto found = functions_.lower_bound(function.address);
    return found == functions_.end() || found->first > last ? nullptr : &found->second;
  }

  /// Where there are no types to go by: the lines of the code that sets each state.
  LinesByState lines_of_stores(const Described& poll, uint64_t address, int32_t state_offset) {
    const auto function = open_code() ? code_->function_at(address) : std::nullopt;
    if (!function) return {};
    LinesByState lines;
    const SourceLocation heading = own_line_at(poll.unit, poll.function, address);
    for (const auto& [state, places] : locator_->awaits_in(*function, state_offset))
      for (const uint64_t place : places) {
        const SourceLocation line = own_line_at(poll.unit, poll.function, place);
        // An instruction may keep the line of one that was inlined before it.
        if (line.line == 0 || line.file != heading.file || line.line < heading.line) continue;
        // Compilers give their own code the function's first line.
        if (SourceLocation& best = lines[state]; best.line == 0 || best.line == heading.line) best = line;
      }
    return lines;
  }

private:
  bool list(const DwarfEntry& unit) {
    Dwarf_Die contents = dwarf_->contents_of(*unit.die());
    std::pair context(this, &unit);
    const auto add = [](Dwarf_Die* function, void* pointer) -> int {
      const auto [self, owner] = *static_cast<decltype(context)*>(pointer);
      Dwarf_Addr base = 0;
      binary::AddressRange range;
      for (ptrdiff_t at = 0; (at = dwarf_ranges(function, at, &base, &range.begin, &range.end)) > 0;)
        self->functions_.try_emplace(range.begin, Described{DwarfEntry(*function), *owner});
      return DWARF_CB_OK;
    };
    if (contents.addr) dwarf_getfuncs(&contents, add, &context, 0);
    return true;
  }

  bool open_code() {
    if (!std::exchange(has_looked_for_code_, true)) {
      code_ = binary::find_symbol_file(module_, search_).file;
      if (code_ && code_->machine() != binary::Machine::other) locator_.emplace(*code_);
    }
    return locator_.has_value();
  }

  binary::ModuleIdentity module_;
  binary::SymbolSearch search_;
  std::string fault_ =
      "found no debug information; build it with -g, or name a copy that has it with --with-syms";
  std::optional<binary::DwarfFile> dwarf_;
  std::vector<DwarfEntry> unlisted_;
  std::map<uint64_t, Described> functions_;
  bool has_looked_for_code_ = false;
  std::optional<binary::ElfFile> code_;
  std::optional<arch::FutureLocator> locator_;
};

AwaitLines::AwaitLines(const TraceView& view) : view_(view) {}
AwaitLines::~AwaitLines() = default;

AwaitLines::ModuleReader& AwaitLines::reader_for(trace::FunctionId function) {
  const trace::Module& module = view_.catalog().modules[view_.functions().info(function).module];
  const NamingOptions& naming = view_.options().naming;
  auto& reader = modules_[module.id];
  if (!reader)
    reader =
        std::make_unique<ModuleReader>(binary::ModuleIdentity{module.path, module.build_id, module.checksums},
                                       binary::SymbolSearch{naming.symbol_paths, naming.sysroot});
  return *reader;
}

std::string_view AwaitLines::name_in_dwarf(trace::FunctionId function) {
  const ModuleReader::Described* described = reader_for(function).find(view_.functions().info(function));
  const std::string_view name = described ? described->function.name() : "";
  return name.substr(0, name.find('<'));
}

LinesByState AwaitLines::find(trace::FunctionId poll, int32_t state_offset) {
  const trace::FunctionInfo& function = view_.functions().info(poll);
  ModuleReader& reader = reader_for(poll);
  const ModuleReader::Described* described = reader.find(function);
  if (!described) {
    faults_.try_emplace(function.module, reader.fault());
    return {};
  }
  LinesByState lines = lines_of_variants(described->function);
  return lines.empty() ? reader.lines_of_stores(*described, function.address, state_offset) : lines;
}

std::vector<std::string> AwaitLines::warnings() const {
  std::vector<std::string> sentences;
  sentences.reserve(faults_.size());
  for (const auto& [module, fault] : faults_)
    sentences.push_back(
        fmt::format("no lines for the awaits in {}: {}", view_.catalog().modules[module].path, fault));
  return sentences;
}

} // namespace tracer::analysis
