#include "arch/common/function_list.h"

#include "arch/common/code_reader.h"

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

std::vector<binary::Function> list_functions(const binary::ElfFile& file, const InstructionSet& isa) {
  std::vector<binary::Function> functions;
  for (const binary::AddressRange range : file.unwind_ranges()) {
    const auto named = file.function_at(range.begin);
    if ((!named || named->name.empty()) && !is_in_plt(file, range.begin))
      functions.push_back({.address = range.begin, .size = range.size(), .name = {}});
  }
  if (binary::describe(file.machine()).has_thumb && !functions.empty())
    keep_those_with_known_mode(functions, file, isa);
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
