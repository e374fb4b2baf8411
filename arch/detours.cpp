#include "arch/detours.h"

#include "arch/common/explorer.h"
#include "utils/text.h"

#include <algorithm>
#include <map>

namespace tracer::arch {
namespace {

using abi::DetourKind;

bool may_have_unwinder(const binary::ElfFile& file) {
  return file.is_static() || std::ranges::any_of(file.imports(), [](const binary::Import& import) {
           return import.name == "dl_iterate_phdr" || import.name == "_dl_find_object" ||
                  import.name == "__gnu_Unwind_Find_exidx";
         });
}

/// Unwinders give their functions several names, which differ in what this takes off. Empty for other code.
std::string_view name_in_unwinder(std::string_view name) {
  for (const std::string_view machine :
       {"_ULx86_64_", "_Ux86_64_", "_ULaarch64_", "_Uaarch64_", "_ULarm_", "_Uarm_"})
    if (name.starts_with(machine)) return name.substr(machine.size());
  name.remove_prefix(std::min(name.find_first_not_of('_'), name.size()));
  if (constexpr std::string_view llvm = "libunwind_"; name.starts_with(llvm)) name.remove_prefix(llvm.size());
  for (const std::string_view start : {"Unwind_", "unw_", "unwind_phase", "gnu_unwind_", "aeabi_unwind_"})
    if (name.starts_with(start)) return name;
  return name == "backtrace" ? "unw_backtrace" : std::string_view();
}

/// The instructions that enter the kernel, as bytes.
struct SystemCallCode {
  std::string_view bytes;
  uint64_t alignment;
  bool is_thumb = false;
};

struct SystemCalls {
  std::vector<SystemCallCode> codes;
  Register number_register;
  /// mmap, munmap, mremap, mprotect, pkey_mprotect, madvise, brk, shmat and shmdt.
  std::array<uint64_t, 9> taking_memory;
};

SystemCalls system_calls_of(binary::Machine machine) {
  using namespace std::string_view_literals;
  switch (machine) {
  case binary::Machine::x86_64: return {{{"\x0f\x05"sv, 1}}, 0, {9, 11, 25, 10, 329, 28, 12, 30, 67}};
  case binary::Machine::arm:
    return {{{"\0\0\0\xef"sv, 4}, {"\0\xdf"sv, 2, true}}, 7, {192, 91, 163, 125, 394, 220, 45, 305, 306}};
  case binary::Machine::aarch64:
    return {{{"\x01\0\0\xd4"sv, 4}}, 8, {222, 215, 216, 226, 288, 233, 214, 196, 197}};
  case binary::Machine::other: break;
  }
  return {};
}

/// `address` has bytes like those of a system call. Both it and `function` have the Thumb bit.
bool is_harmless(CodeReader& code, const SystemCalls& calls, binary::AddressRange function,
                 uint64_t address) {
  uint64_t swept = function.begin;
  for (const Instruction* next = nullptr; swept < address && (next = code.at(swept));) swept = next->end();
  if (swept > address) return true; // They are inside another instruction.

  constexpr size_t max_steps_per_byte = 16;
  Explorer explorer(code, function, static_cast<size_t>(function.size()) * max_steps_per_byte);
  explorer.add_path(function.begin, MachineState(code));
  bool is_reached = false;
  bool may_take = false;
  const bool is_whole = explorer.run([&](const Instruction& next, const MachineState& before, const auto&) {
    const Value& number = before[calls.number_register];
    is_reached |= next.address == address;
    may_take |= next.address == address &&
                (!number.is_constant() || std::ranges::count(calls.taking_memory, number.offset) != 0);
    return true;
  });
  return is_whole && is_reached && !may_take;
}

} // namespace

std::vector<WantedDetour> memory_detours(const binary::ElfFile& c_library) {
  constexpr std::pair<std::string_view, DetourKind> functions[] = {
      {"mmap", DetourKind::mmap},         {"mmap64", DetourKind::mmap},
      {"munmap", DetourKind::munmap},     {"mremap", DetourKind::mremap},
      {"mprotect", DetourKind::mprotect}, {"pkey_mprotect", DetourKind::pkey_mprotect},
      {"madvise", DetourKind::madvise},   {"brk", DetourKind::brk},
      {"shmat", DetourKind::shmat},       {"shmdt", DetourKind::shmdt}};
  std::vector<WantedDetour> wanted;
  for (const auto& [name, kind] : functions)
    if (const auto function = c_library.exported_function(name))
      if (wanted.empty() || wanted.back().function.address != function->address)
        wanted.push_back({*function, {.kind = kind}});
  return wanted;
}

std::vector<WantedDetour> walk_detours(const binary::ElfFile& file, bool has_stand_ins) {
  if ((has_stand_ins && !file.has_symbol_table()) || !may_have_unwinder(file)) return {};
  std::multimap<std::string_view, const binary::Function*> parts;
  binary::AddressRange unwinder{UINT64_MAX, 0};
  for (const binary::Function& function : file.functions())
    if (const std::string_view name = name_in_unwinder(function.name);
        !name.empty() && !function.is_fragment) {
      parts.emplace(name, &function);
      unwinder = {std::min(unwinder.begin, function.address), function.range().end};
    }
  if (!file.has_symbol_table()) unwinder = file.extent();

  std::vector<WantedDetour> wanted;
  const auto add = [&](std::string_view name, DetourKind kind, std::string_view needed) {
    const auto reader = parts.find(needed);
    for (auto [part, end] = parts.equal_range(name); part != end && reader != parts.end(); ++part)
      if (!has_stand_ins || !file.exports_symbol(part->second->name))
        wanted.push_back(
            {*part->second, {0, 0, kind, entry_of(*reader->second), unwinder.begin, unwinder.end}});
  };
  add("Unwind_Backtrace", DetourKind::visit_frames,
      file.machine() == binary::Machine::arm ? "Unwind_VRS_Get" : "Unwind_GetIP");
  add("unw_step", DetourKind::step_llvm, "unw_get_reg");
  add("step", DetourKind::step_nongnu, "step");
  add("unw_backtrace", DetourKind::list_frames, "step");
  return wanted;
}

std::optional<WantedDetour> linker_detour(const binary::ElfFile& file) {
  const auto function = file.linked_function("_dl_debug_state");
  if (!function) return std::nullopt;
  return WantedDetour{*function, {.kind = DetourKind::libraries_changed}};
}

bool may_take_memory_unseen(const binary::ElfFile& file) {
  const SystemCalls calls = system_calls_of(file.machine());
  const std::unique_ptr<InstructionSet> isa = InstructionSet::of(file);
  const auto is_in_doubt = [&](uint64_t address, const SystemCallCode& call) {
    const auto function = file.function_at(address);
    // ARM's functions have their constants behind them, and seldom an entry in the unwind table.
    if (!function) return file.machine() != binary::Machine::arm || !file.has_symbol_table();
    CodeReader code(file, *isa);
    return function->is_thumb == call.is_thumb &&
           !is_harmless(code, calls, {entry_of(*function), function->range().end},
                        address | (call.is_thumb ? thumb_bit : 0));
  };
  for (const binary::AddressRange range : code_ranges(file)) {
    const std::string_view bytes = as_text(file.bytes_at(range.begin, range.size()));
    for (const SystemCallCode& call : calls.codes)
      for (size_t at = bytes.find(call.bytes); at != std::string_view::npos;
           at = bytes.find(call.bytes, at + 1))
        if ((range.begin + at) % call.alignment == 0 && is_in_doubt(range.begin + at, call)) return true;
  }
  return false;
}

} // namespace tracer::arch
