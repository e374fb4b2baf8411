#include "arch/common/code_reader.h"

#include <algorithm>

namespace tracer::arch {

const Instruction* CodeReader::at(uint64_t address) {
  if (const auto known = decoded_.find(address); known != decoded_.end()) return &known->second;
  constexpr size_t max_instruction_size = 15;
  auto instruction = isa_.decode(file_.bytes_at(isa_.without_mode(address), max_instruction_size), address);
  if (!instruction) return nullptr;

  uint8_t still_guarded = instruction->guarded_count;
  if (const auto guard = guarded_.find(address); guard != guarded_.end()) {
    instruction->is_conditional = true;
    still_guarded = guard->second - 1;
  }
  if (still_guarded > 0) guarded_[instruction->end()] = still_guarded;
  return &decoded_.emplace(address, std::move(*instruction)).first->second;
}

binary::AddressRange code_around(const binary::ElfFile& file, uint64_t address) {
  for (const binary::Segment& segment : file.segments()) {
    const binary::AddressRange range{segment.address, segment.address + segment.file_size};
    if (segment.executable && range.contains(address)) return range;
  }
  return {};
}

std::vector<binary::AddressRange> code_ranges(const binary::ElfFile& file) {
  std::vector<binary::AddressRange> ranges;
  for (const binary::Section& section : file.sections()) {
    const binary::AddressRange segment = code_around(file, section.addresses.begin);
    if (section.executable && segment.size() > 0)
      ranges.push_back({section.addresses.begin, std::min(section.addresses.end, segment.end)});
  }
  if (ranges.empty())
    for (const binary::Segment& segment : file.segments())
      if (segment.executable) ranges.push_back({segment.address, segment.address + segment.file_size});

  // Only in a damaged file do they overlap.
  std::ranges::sort(ranges, {}, &binary::AddressRange::begin);
  uint64_t covered = 0;
  for (binary::AddressRange& range : ranges) {
    range = {std::max(range.begin, covered), std::max(range.end, covered)};
    covered = range.end;
  }
  return ranges;
}

} // namespace tracer::arch
