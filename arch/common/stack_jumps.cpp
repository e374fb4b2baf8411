#include "arch/common/stack_jumps.h"

#include "arch/common/code_reader.h"

#include <array>
#include <bit>

namespace tracer::arch {
namespace {

// These take bytes that would set the stack pointer from memory, or from a register other than the frame
// pointer.

using LoadVisitor = std::function<void(uint64_t address)>;

/// `Value` is a byte, or a vector of them.
template <typename Value>
auto is_x86_64_sp_load(Bytes code, size_t at) {
  const auto prefix = peek<Value>(code, at);
  const auto opcode = peek<Value>(code, at + 1);
  const auto operands = peek<Value>(code, at + 2);
  return (((prefix & 0xfe) == 0x48) & (opcode == 0x8b) & ((operands & 0x38) == 0x20)) |
         (((prefix & 0xfb) == 0x48) & (opcode == 0x89) & ((operands & 0xc7) == 0xc4) &
          ((operands != 0xec) | (prefix != 0x48)));
}

/// It passes over 16 bytes at a time.
void scan_x86_64_sp_loads(Bytes code, uint64_t address, const LoadVisitor& visit) {
  using Block = uint8_t __attribute__((vector_size(16)));
  for (size_t start = 0; start < code.size(); start += sizeof(Block)) {
    if (start + sizeof(Block) + 2 <= code.size()) {
      const auto halves = std::bit_cast<std::array<uint64_t, 2>>(is_x86_64_sp_load<Block>(code, start));
      if ((halves[0] | halves[1]) == 0) continue;
    }
    for (size_t at = start; at < start + sizeof(Block); at++)
      if (is_x86_64_sp_load<uint8_t>(code, at)) visit(address + at);
  }
}

void scan_arm_sp_loads(Bytes code, uint64_t address, const LoadVisitor& visit) {
  for (size_t at = address % 2; at < code.size(); at += 2) {
    const auto half = peek<uint16_t>(code, at);
    const auto word = peek<uint32_t>(code, at);
    // ldr sp, [...]; mov sp, rN
    if ((word & 0xf000ff70) == 0xd000f850 || ((half & 0xff87) == 0x4685 && half != 0x46bd))
      visit((address + at) | thumb_bit);
    const bool is_arm = (word & 0xfe50f000) == 0xe410d000 || (word >> 4 == 0xe1a0d00 && word != 0xe1a0d00b);
    if (is_arm && (address + at) % 4 == 0) visit(address + at);
  }
}

void scan_aarch64_sp_loads(Bytes code, uint64_t address, const LoadVisitor& visit) {
  for (size_t at = -address % 4; at < code.size(); at += 4)
    if (const auto word = peek<uint32_t>(code, at);
        (word & 0xfffffc1f) == 0x9100001f && bits(word, 9, 5) != 29)
      visit(address + at); // mov sp, xN
}

void scan_sp_loads(const binary::ElfFile& file, const LoadVisitor& visit) {
  for (const binary::AddressRange range : code_ranges(file)) {
    const Bytes code = file.bytes_at(range.begin, range.size());
    switch (file.machine()) {
    case binary::Machine::x86_64: scan_x86_64_sp_loads(code, range.begin, visit); break;
    case binary::Machine::arm: scan_arm_sp_loads(code, range.begin, visit); break;
    case binary::Machine::aarch64: scan_aarch64_sp_loads(code, range.begin, visit); break;
    case binary::Machine::other: break;
    }
  }
}

/// An epilogue that ends in a tail call goes on to take registers from the stack.
std::optional<uint64_t> jump_after_sp_load(CodeReader& code, uint64_t load) {
  constexpr int most_between = 8;
  const Instruction* next = code.at(load);
  for (int i = 0; i <= most_between && next && next->flow == Flow::next; i++) {
    if (i > 0 && bit(next->writes, code.convention().stack_pointer)) break;
    next = code.at(next->end());
    if (next && next->flow == Flow::jump && !next->target && !next->is_conditional &&
        !bit(next->writes, code.convention().stack_pointer))
      return next->address;
  }
  return std::nullopt;
}

bool starts_instruction(CodeReader& code, const binary::Function& function, uint64_t address) {
  uint64_t swept = entry_of(function);
  for (const Instruction* next = nullptr; swept < address && (next = code.at(swept));) swept = next->end();
  return swept == address;
}

} // namespace

std::vector<uint64_t> find_stack_jumps(const binary::ElfFile& file, const FunctionTest& is_traced) {
  std::vector<uint64_t> jumps;
  const std::unique_ptr<InstructionSet> isa = InstructionSet::of(file);
  scan_sp_loads(file, [&](uint64_t load) {
    // In a static program, the C library's own have stand-ins.
    const auto function = file.function_at(isa->without_mode(load));
    if (!function || function->name.starts_with("__") || !(function->is_fragment || is_traced(*function)))
      return;
    CodeReader code(file, *isa);
    const std::optional<uint64_t> jump = jump_after_sp_load(code, load);
    if (jump && function->range().contains(isa->without_mode(*jump)) &&
        starts_instruction(code, *function, load))
      jumps.push_back(*jump);
  });
  return jumps;
}

} // namespace tracer::arch
