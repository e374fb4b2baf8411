#pragma once

#include "arch/common/instruction_set.h"

#include <memory_resource>
#include <unordered_map>

namespace tracer::arch {

/// Decodes a file's instructions as one analysis comes to them, each only once.
class CodeReader {
public:
  CodeReader(const binary::ElfFile& file, InstructionSet& isa) : file_(file), isa_(isa) {}

  const binary::ElfFile& file() const { return file_; }
  InstructionSet& isa() const { return isa_; }
  const Convention& convention() const { return isa_.convention(); }

  /// Null if it can't be decoded. Lives as long as the reader.
  const Instruction* at(uint64_t address);
  /// Makes room for decoding this many bytes.
  void expect(uint64_t code_size) { decoded_.reserve(static_cast<size_t>(code_size / 4)); }

private:
  const binary::ElfFile& file_;
  InstructionSet& isa_;
  std::array<std::byte, 2048> first_memory_; ///< Enough for a prologue or a PLT entry.
  std::pmr::monotonic_buffer_resource memory_{first_memory_.data(), first_memory_.size()};
  std::pmr::unordered_map<uint64_t, Instruction> decoded_{&memory_};
  std::unordered_map<uint64_t, uint8_t> guarded_; ///< How much of an IT block is left at an address.
};

/// The executable segment around `address`, or an empty range.
binary::AddressRange code_around(const binary::ElfFile& file, uint64_t address);

/// The parts of the file that hold code: its executable sections, or without those its executable segments.
std::vector<binary::AddressRange> code_ranges(const binary::ElfFile& file);

/// Where to start decoding a function.
inline uint64_t entry_of(const binary::Function& function) {
  return function.address | (function.is_thumb ? thumb_bit : 0);
}

} // namespace tracer::arch
