#include "arch/common/function_list.h"

#include "arch/common/linker_stubs.h"
#include "arch/common/machine_state.h"

#include <algorithm>
#include <set>

namespace tracer::arch {
namespace {

/// ARM's table doesn't tell Thumb code from ARM code, but a call of the function does.
void keep_those_with_known_mode(std::vector<binary::Function>& functions, const binary::ElfFile& file,
                                const InstructionSet& isa) {
  std::set<uint64_t> called;
  scan_all_branches(file, isa, [&](const Branch& branch) {
    if (branch.is_call && code_around(file, branch.target).size() > 0) called.insert(branch.target);
  });
  for (binary::Function& function : functions)
    function.is_thumb = called.contains(function.address | thumb_bit);
  std::erase_if(functions, [&](const binary::Function& function) {
    return function.is_thumb == called.contains(function.address);
  });
}

/// No call leads to `main`, and on ARM the unwind table may not know it. The program's first instructions
/// pass its address, with its mode, in r0 to the C library.
std::optional<binary::Function> find_arm_main(const binary::ElfFile& file, InstructionSet& isa) {
  constexpr int max_steps = 32;
  constexpr Register first_argument = 0;
  if (file.interpreter().empty()) return std::nullopt;
  CodeReader code(file, isa);
  MachineState state(code);
  const Instruction* next = code.at(file.entry_point());
  for (int step = 0; next != nullptr && next->flow == Flow::next && step < max_steps; step++) {
    state.execute(*next);
    next = code.at(next->end());
  }
  const binary::Import* callee =
      next != nullptr && next->target ? import_behind_stub(code, *next->target) : nullptr;
  if (callee == nullptr || callee->name != "__libc_start_main") return std::nullopt;

  const Value& value = state[first_argument];
  if (!value.is_constant() && !value.slot()) return std::nullopt;
  const uint64_t entry = value.is_constant() ? value.offset : peek<uint32_t>(file.bytes_at(value.offset), 0);
  const uint64_t address = isa.without_mode(entry);
  if (entry == 0 || file.function_at(address) || is_in_plt(file, address)) return std::nullopt;
  const auto range = file.unwind_range_at(address);
  const uint64_t end = range ? range->end : std::max(code_around(file, address).end, address);
  return binary::Function{
      .address = address, .size = end - address, .name = {}, .is_thumb = entry != address};
}

} // namespace

bool is_in_plt(const binary::ElfFile& file, uint64_t address) {
  return std::ranges::any_of(file.sections(), [&](const binary::Section& section) {
    return section.executable && section.name.find("plt") != std::string_view::npos &&
           section.addresses.contains(address);
  });
}

void scan_all_branches(const binary::ElfFile& file, const InstructionSet& isa, const BranchVisitor& visit) {
  for (const binary::AddressRange range : code_ranges(file))
    isa.scan_branches(file.bytes_at(range.begin, range.size()), range.begin, visit);
}

std::vector<binary::Function> list_functions(const binary::ElfFile& file, InstructionSet& isa) {
  std::vector<binary::Function> functions;
  for (const binary::AddressRange range : file.unwind_ranges()) {
    const auto named = file.function_at(range.begin);
    if ((!named || named->name.empty()) && !is_in_plt(file, range.begin))
      functions.push_back({.address = range.begin, .size = range.size(), .name = {}});
  }
  if (binary::describe(file.machine()).has_thumb) {
    if (!functions.empty()) keep_those_with_known_mode(functions, file, isa);
    if (const auto main = find_arm_main(file, isa)) functions.push_back(*main);
  }
  for (const binary::Function& function : file.functions())
    if (!is_in_plt(file, function.address)) functions.push_back(function);

  std::ranges::stable_sort(functions, {}, &binary::Function::address);
  uint64_t next = UINT64_MAX;
  for (auto function = functions.rbegin(); function != functions.rend(); ++function) {
    const uint64_t end = std::min(next, code_around(file, function->address).end);
    function->size = std::min(function->size, std::max(end, function->address) - function->address);
    next = function->address;
  }
  std::erase_if(functions, [](const binary::Function& function) { return function.size == 0; });
  return functions;
}

} // namespace tracer::arch
