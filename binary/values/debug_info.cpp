#include "binary/values/debug_info.h"

#include "binary/clone_name.h"
#include "binary/dwarf_file.h"
#include "binary/values/dwarf_classes.h"
#include "binary/values/dwarf_locations.h"
#include "binary/values/dwarf_types.h"

#include <dwarf.h>

#include <algorithm>
#include <charconv>
#include <map>
#include <set>

namespace tracer::values {
namespace {

using Convention = Signature::Convention;

std::vector<binary::AddressRange> code_of(const DwarfEntry& entry) {
  std::vector<binary::AddressRange> all;
  Dwarf_Addr base = 0;
  binary::AddressRange range;
  for (ptrdiff_t at = 0; (at = dwarf_ranges(entry.die(), at, &base, &range.begin, &range.end)) > 0;)
    if (range.begin > 1) all.push_back(range); // Linkers move what they discard to address 0.
  return all;
}

std::vector<DwarfEntry> parameters_of(const DwarfEntry& function) {
  std::vector<DwarfEntry> parameters;
  for (const DwarfEntry& child : function.children()) {
    if (child.tag() == DW_TAG_formal_parameter) parameters.push_back(child);
    if (child.tag() != DW_TAG_GNU_formal_parameter_pack) continue;
    for (const DwarfEntry& packed : child.children()) parameters.push_back(packed);
  }
  return parameters;
}

/// In the order of the source. A copy of an inline function lists its own in any order, and may omit some.
std::vector<DwarfEntry> declared_parameters(const DwarfEntry& function) {
  std::vector<DwarfEntry> own = parameters_of(function);
  const auto origin = function.reference(DW_AT_abstract_origin);
  const auto has_origin = [](const DwarfEntry& parameter) { return parameter.has(DW_AT_abstract_origin); };
  if (!origin || !std::ranges::all_of(own, has_origin)) return own;

  std::vector<DwarfEntry> declared;
  for (const DwarfEntry& abstract : parameters_of(*origin)) {
    const auto copy = std::ranges::find_if(own, [&](const DwarfEntry& parameter) {
      const auto source = parameter.reference(DW_AT_abstract_origin);
      return source && source->identity() == abstract.identity();
    });
    // gcc declares these for all the variants of a constructor or destructor, and only some take them.
    const bool is_optional = abstract.name() == "__in_chrg" || abstract.name() == "__vtt_parm";
    if (copy != own.end() || !is_optional) declared.push_back(copy != own.end() ? *copy : abstract);
  }
  return declared;
}

bool is_variadic(const DwarfEntry& function) {
  const auto is_ellipsis = [](const DwarfEntry& child) {
    return child.tag() == DW_TAG_unspecified_parameters;
  };
  return std::ranges::any_of(function.reference(DW_AT_abstract_origin).value_or(function).children(),
                             is_ellipsis);
}

/// -g1 and -gline-tables-only list functions, as if none took or returned anything.
bool describes_types(const DwarfEntry& scope, unsigned depth = 0) {
  constexpr unsigned max_depth = 32;
  return depth < max_depth && std::ranges::any_of(scope.children(), [&](const DwarfEntry& child) {
           const bool is_type = child.tag() == DW_TAG_base_type || child.tag() == DW_TAG_pointer_type;
           return is_type || child.has(DW_AT_type) || describes_types(child, depth + 1);
         });
}

std::optional<unsigned> clang_version(std::string_view producer) {
  constexpr std::string_view mark = "clang version ";
  const size_t at = producer.find(mark);
  if (at == std::string_view::npos) return std::nullopt;
  unsigned version = 0;
  std::from_chars(producer.data() + at + mark.size(), producer.data() + producer.size(), version);
  return version;
}

bool is_rust(const DwarfEntry& unit) { return unit.number(DW_AT_language) == DW_LANG_Rust; }

/// Others have their own ways to pass what DWARF calls an integer or a struct, as Fortran does by reference.
bool is_in_known_language(const DwarfEntry& function, const DwarfEntry& unit) {
  constexpr uint64_t c_plus_plus_17 = 0x2a, c_plus_plus_20 = 0x2b, c17 = 0x2c, c_plus_plus_23 = 0x3a,
                     c23 = 0x3e;
  constexpr uint64_t known[] = {DW_LANG_C89,
                                DW_LANG_C,
                                DW_LANG_C99,
                                DW_LANG_C11,
                                c17,
                                c23,
                                DW_LANG_C_plus_plus,
                                DW_LANG_C_plus_plus_03,
                                DW_LANG_C_plus_plus_11,
                                DW_LANG_C_plus_plus_14,
                                c_plus_plus_17,
                                c_plus_plus_20,
                                c_plus_plus_23,
                                DW_LANG_ObjC,
                                DW_LANG_ObjC_plus_plus,
                                DW_LANG_Rust};
  // After gcc's link-time optimisation, only the unit of the declaration has the source's language.
  DwarfEntry declaration = function;
  for (int level = 0; level < 2; level++)
    declaration = declaration.reference(DW_AT_abstract_origin).value_or(declaration);
  const auto home = declaration.unit();
  const DwarfEntry& source = home && home->has(DW_AT_language) ? *home : unit;
  return std::ranges::count(known, source.number(DW_AT_language).value_or(0)) > 0 &&
         !source.text(DW_AT_producer).starts_with("zig "); // It claims to be C.
}

/// Anything larger than a word, unless it is one or two scalars.
bool is_passed_in_memory_by_rust(const Type& type, binary::Machine machine) {
  std::set<uint32_t> offsets;
  for (const Member& leaf : leaves_of(type)) offsets.insert(leaf.offset);
  return type.size > word_size_of(machine) && (offsets.size() > 2 || type.kind == Type::array);
}

/// A function that keeps its plain name is nearly always `extern "C"`. Any other may be, if its types allow.
bool may_be_extern_c(const Signature& signature, std::string_view symbol) {
  if (!symbol.starts_with("_ZN") && !symbol.starts_with("_R")) return true;
  return !(signature.result && signature.result->is_rust_only) &&
         std::ranges::none_of(signature.parameters,
                              [](const Parameter& each) { return each.type->is_rust_only; });
}

/// Where DWARF puts a large Rust parameter in the caller's frame, only its address is there. But on x86-64 an
/// `extern "C"` function has the value itself there, and the two look alike once registers may have run out.
void mark_large_rust_parameters(Signature& signature, bool may_be_c, binary::Machine machine) {
  constexpr uint32_t x86_64_register_count = 6;
  const auto most_registers = [](const Type& type) { return type.is_aggregate() || type.size > 8 ? 2U : 1U; };
  uint32_t taken = signature.result && signature.result->size > 8 ? 1 : 0;
  for (Parameter& parameter : signature.parameters) {
    if (is_passed_in_memory_by_rust(*parameter.type, machine)) {
      if (!may_be_c || machine != binary::Machine::x86_64)
        parameter.is_never_on_stack = true;
      else if (taken >= x86_64_register_count)
        parameter.locations.clear();
    }
    if (!parameter.type->is_real()) taken += most_registers(*parameter.type);
  }
}

Convention convention_of(const DwarfEntry& function, const DwarfEntry& unit, std::string_view symbol) {
  if (function.number(DW_AT_calling_convention).value_or(DW_CC_normal) != DW_CC_normal ||
      binary::parse_clone_name(symbol).has_own_signature())
    return Convention::changed;
  if (is_rust(unit)) return Convention::rust;
  const auto clang = clang_version(unit.text(DW_AT_producer));
  const bool is_optimised = function.has(DW_AT_call_all_calls) || function.has(DW_AT_GNU_all_call_sites);
  if (!clang || !is_optimised) return Convention::standard;
  constexpr unsigned first_to_mark_changes = 15;
  const bool may_be_changed = !function.has(DW_AT_external) && *clang < first_to_mark_changes;
  return may_be_changed ? Convention::changed : Convention::probably_standard;
}

/// A C function without a prototype gets its floats as doubles.
bool has_promoted_float(const DwarfEntry& function, const DwarfEntry& unit, const Signature& signature) {
  const uint64_t language = unit.number(DW_AT_language).value_or(0);
  const bool is_c =
      language == DW_LANG_C89 || language == DW_LANG_C || language == DW_LANG_C99 || language == DW_LANG_C11;
  return is_c && !function.has(DW_AT_prototyped) &&
         std::ranges::any_of(signature.parameters, [](const Parameter& parameter) {
           return parameter.type->kind == Type::real && parameter.type->size == sizeof(float);
         });
}

} // namespace

class DebugInfo::Session {
public:
  Session(const std::string& path, binary::Machine machine)
      : file_(path), machine_(machine), types_(machine) {
    for (const Dwarf_Die& unit : file_.units()) {
      for (const binary::AddressRange range : code_of(DwarfEntry(unit)))
        unit_at_.try_emplace(range.begin, units_.size());
      units_.push_back({DwarfEntry(unit)});
    }
  }

  std::optional<Signature> signature_of(const binary::Function& function) {
    // gcc for AArch64 leaves the room for a patch out of a function's range.
    const uint64_t last = function.address + std::max<uint64_t>(function.size, 1) - 1;
    const auto after = unit_at_.upper_bound(last);
    if (after == unit_at_.begin() || function.is_fragment) return std::nullopt;
    Unit& unit = units_[std::prev(after)->second];
    if (!std::exchange(unit.is_listed, true)) {
      unit.entry = DwarfEntry(file_.contents_of(*unit.entry.die()));
      if (unit.entry.identity() && describes_types(unit.entry))
        dwarf_getfuncs(unit.entry.die(), list_function, this, 0);
    }
    const auto found = functions_.lower_bound(function.address);
    if (found == functions_.end() || found->first > last) return std::nullopt;
    if (!is_in_known_language(found->second, unit.entry))
      return Signature{.parameters = {}, .is_in_other_language = true};
    return read(found->second, unit.entry, function);
  }

private:
  struct Unit {
    DwarfEntry entry;
    bool is_listed = false;
  };

  static int list_function(Dwarf_Die* function, void* context) {
    const DwarfEntry entry(*function);
    for (const binary::AddressRange range : code_of(entry))
      static_cast<Session*>(context)->functions_.try_emplace(range.begin, entry);
    return DWARF_CB_OK;
  }

  Signature read(const DwarfEntry& entry, const DwarfEntry& unit, const binary::Function& function) {
    Signature signature{
        {}, types_.type_with_pointee(entry), is_variadic(entry), convention_of(entry, unit, function.name)};
    if (signature.result && signature.result->is_aggregate() && signature.result->size == 0)
      signature.result = nullptr;
    for (const DwarfEntry& declared : declared_parameters(entry)) {
      Parameter& parameter = signature.parameters.emplace_back();
      const Type* type = is_being_constructed(declared, entry) ? types_.type_of(declared)
                                                               : types_.type_with_pointee(declared);
      if (type) parameter.type = type;
      parameter.name = declared.name();
      parameter.locations = read_locations(declared, *parameter.type, entry, function.range());
    }
    if (is_rust(unit)) {
      const bool may_be_c = may_be_extern_c(signature, function.name);
      mark_large_rust_parameters(signature, may_be_c, machine_);
      if (may_be_c && signature.convention == Convention::rust) signature.convention = Convention::rust_or_c;
    }
    if (has_promoted_float(entry, unit, signature)) signature.convention = Convention::changed;
    return signature;
  }

  binary::DwarfFile file_;
  binary::Machine machine_;
  DwarfTypes types_;
  std::vector<Unit> units_;
  std::map<uint64_t, size_t> unit_at_; ///< By the start of each range of code.
  std::map<uint64_t, DwarfEntry> functions_;
};

DebugInfo::DebugInfo(const std::string& path, binary::Machine machine)
    : session_(std::make_unique<Session>(path, machine)) {}

DebugInfo::~DebugInfo() = default;

std::optional<Signature> DebugInfo::signature_of(const binary::Function& function) {
  return session_->signature_of(function);
}

} // namespace tracer::values
