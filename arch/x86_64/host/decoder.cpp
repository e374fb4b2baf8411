#include "arch/x86_64/host/isa.h"

#include <capstone/capstone.h>

#include <array>

namespace tracer::arch::x86_64 {
namespace {

/// Capstone 4 lacks much of AVX-512. These instructions never branch, and their length follows a few rules.
std::optional<Instruction> decode_vector(Bytes code, uint64_t address) {
  const auto byte = [&](size_t at) { return peek<uint8_t>(code, at); };
  const size_t prefix = byte(0) == 0xc5 ? 2 : byte(0) == 0xc4 ? 3 : byte(0) == 0x62 ? 4 : 0;
  if (prefix == 0) return std::nullopt;
  const unsigned map = prefix == 2 ? 1 : byte(1) & 7;
  const uint8_t opcode = byte(prefix);
  const unsigned mode = bits(byte(prefix + 1), 7, 6);
  const unsigned memory = bits(byte(prefix + 1), 2, 0);
  const bool has_index = mode != 3 && memory == 4;
  const bool has_no_base = mode == 0 && (has_index ? byte(prefix + 2) & 7 : memory) == 5;
  const bool has_immediate =
      map == 3 ||
      (map == 1 && ((opcode & 0xfc) == 0x70 || opcode == 0xc2 || (opcode >= 0xc4 && opcode <= 0xc6)));
  const size_t field = prefix + 2 + (has_index ? 1 : 0);
  const size_t size = field + (mode == 1 ? 1 : mode == 2 || has_no_base ? 4 : 0) + (has_immediate ? 1 : 0);
  if (map == 0 || map == 4 || map == 7 || size > code.size()) return std::nullopt;

  Instruction instruction;
  instruction.address = address;
  instruction.size = static_cast<uint8_t>(size);
  instruction.reads = registers_between(rax, r15);
  if (mode == 3) instruction.writes = instruction.reads & ~set_of(rsp, rbp);
  if (has_no_base && !has_index) {
    instruction.operand = relative_target(code, address, field) + (has_immediate ? 1 : 0);
    instruction.operand_field = static_cast<uint8_t>(field);
  }
  return instruction;
}

/// `rdssp` and `incssp`, which come with `__builtin_setjmp` under -fcf-protection. Capstone 4 lacks them.
std::optional<Instruction> decode_shadow_stack(Bytes code, uint64_t address) {
  const bool has_rex = (peek<uint8_t>(code, 1) & 0xf0) == 0x40;
  const size_t opcode_at = has_rex ? 2 : 1;
  const uint8_t operand = peek<uint8_t>(code, opcode_at + 2);
  const uint32_t form = peek<uint16_t>(code, opcode_at) | (operand & 0xf8) << 16;
  const bool is_read = form == 0xc81e0f;
  if (peek<uint8_t>(code, 0) != 0xf3 || (!is_read && form != 0xe8ae0f)) return std::nullopt;

  Instruction instruction;
  instruction.address = address;
  instruction.size = static_cast<uint8_t>(opcode_at + 3);
  instruction.reads = set_of(by_encoding[(has_rex && bit(code[1], 0) ? 8 : 0) + (operand & 7)]);
  if (is_read) instruction.writes = instruction.reads;
  return instruction;
}

/// `rdpkru` and `wrpkru`. Capstone 4 lacks them, and Capstone 5 lacks their registers.
std::optional<Instruction> decode_protection_keys(Bytes code, uint64_t address) {
  const auto last = peek<uint8_t>(code, 2);
  if (peek<uint16_t>(code, 0) != 0x010f || (last != 0xee && last != 0xef)) return std::nullopt;

  Instruction instruction;
  instruction.address = address;
  instruction.size = 3;
  instruction.reads = set_of(rcx);
  (last == 0xee ? instruction.writes : instruction.reads) |= set_of(rax, rdx);
  return instruction;
}

class Translator {
public:
  Translator(const cs_insn& source, Disassembler::Access access)
      : source_(source), operands_(source.detail->x86.operands, source.detail->x86.op_count) {
    out_.address = source.address;
    out_.size = static_cast<uint8_t>(source.size);
    for (const uint16_t number : access.read) out_.reads |= set_of(general(number));
    for (const uint16_t number : access.written) out_.writes |= set_of(general(number));
  }

  Instruction run() {
    note_operands();
    if (!translate_flow() && !translate_stack() && !translate_arithmetic()) note_memory();
    return std::move(out_);
  }

private:
  bool is_in(uint8_t group) const {
    const cs_detail& detail = *source_.detail;
    return std::memchr(detail.groups, group, detail.groups_count) != nullptr;
  }

  bool is(size_t index, x86_op_type type) const {
    return index < operands_.size() && operands_[index].type == type;
  }
  bool is_whole_register(size_t index) const { return is(index, X86_OP_REG) && operands_[index].size == 8; }
  Register reg(size_t index) const { return general(operands_[index].reg); }

  /// It follows the operand byte, and only a constant can follow it.
  uint8_t find_distance(int32_t distance) const {
    for (const int constant_size : {0, 1, 2, 4}) {
      const int at = source_.size - constant_size - 4;
      if (at >= 2 && (source_.bytes[at - 1] & 0xc7) == 0x05 &&
          peek<int32_t>(source_.bytes, static_cast<size_t>(at)) == distance)
        return static_cast<uint8_t>(at);
    }
    return 0;
  }

  void note_operands() {
    const unsigned id = source_.id;
    const bool keeps_first = id == X86_INS_CMP || id == X86_INS_TEST || id == X86_INS_PUSH ||
                             id == X86_INS_BT || id == X86_INS_CALL || id == X86_INS_JMP;
    for (size_t i = 0; i < operands_.size(); i++) {
      if (is(i, X86_OP_REG)) (i == 0 && !keeps_first ? out_.writes : out_.reads) |= set_of(reg(i));
      if (!is(i, X86_OP_MEM)) continue;
      const x86_op_mem& memory = operands_[i].mem;
      out_.reads |= set_of(general(memory.base), general(memory.index));
      if (memory.base != X86_REG_RIP && memory.base != X86_REG_EIP) continue;
      out_.operand = out_.end() + static_cast<uint64_t>(memory.disp);
      out_.operand_field = find_distance(static_cast<int32_t>(memory.disp));
    }
    if (is_in(X86_GRP_CMOV)) out_.reads |= set_of(reg(0));
    if (id == X86_INS_XOR && is(0, X86_OP_REG) && is(1, X86_OP_REG) && reg(0) == reg(1)) out_.reads = 0;
    if (id == X86_INS_TEST) out_.writes = 0; // Capstone 4 has `test al, 1` write to al.
    if (id == X86_INS_SYSCALL) {
      out_.reads |= set_of(rax, rdi, rsi, rdx, r10, r8, r9);
      out_.writes |= set_of(rax, rcx, r11);
    }
  }

  /// An address that an `Operation` can't express gets `temporary`, which is unknown, as its index.
  Operation at_operand(Operation::Kind kind, Register subject, size_t index) const {
    const x86_op_mem& memory = operands_[index].mem;
    const bool is_plain =
        memory.segment != X86_REG_FS && memory.segment != X86_REG_GS && source_.detail->x86.addr_size == 8 &&
        (memory.index == X86_REG_INVALID || (memory.scale == 1 && general(memory.index) != no_register));
    return {kind,
            subject,
            general(memory.base),
            out_.operand ? static_cast<int64_t>(*out_.operand) : memory.disp,
            operands_[index].size,
            is_plain ? general(memory.index) : temporary};
  }

  void read_operand(Register subject, size_t index) {
    if (is(index, X86_OP_MEM)) out_.append(at_operand(Operation::load, subject, index));
    if (is(index, X86_OP_IMM)) out_.append({Operation::add, subject, no_register, operands_[index].imm});
    if (is_whole_register(index) && reg(index) != no_register)
      out_.append({Operation::add, subject, reg(index)});
  }

  void pop(Register subject) {
    out_.append({Operation::load, subject, rsp, 0, 8});
    if (subject != rsp) out_.append({Operation::add, rsp, rsp, 8});
  }

  /// Capstone lets size prefixes cut the address short, which in 64-bit mode they don't.
  uint64_t direct_target() const {
    if (out_.size < 5) return out_.end() + sign_extend(source_.bytes[out_.size - 1], 8);
    return relative_target(source_.bytes, out_.address, out_.size - 4U);
  }

  bool translate_flow() {
    const unsigned id = source_.id;
    // ud0, ud1 and ud2. Capstone 4 calls the second ud2b.
    const bool is_undefined = std::string_view(source_.mnemonic).starts_with("ud");
    out_.is_nop = id == X86_INS_NOP;
    if (out_.is_nop) {
      out_.reads = out_.writes = 0;
    } else if (id == X86_INS_RET) {
      out_.flow = Flow::ret;
      pop(destination);
    } else if (is_undefined || id == X86_INS_HLT || id == X86_INS_INT3 || id == X86_INS_LJMP ||
               id == X86_INS_LCALL || is_in(X86_GRP_RET) || is_in(X86_GRP_IRET)) {
      out_.flow = Flow::trap;
    } else if (id == X86_INS_CALL || is_in(X86_GRP_JUMP) || is_in(X86_GRP_BRANCH_RELATIVE)) {
      out_.flow = id == X86_INS_CALL ? Flow::call : Flow::jump;
      out_.is_conditional = id != X86_INS_CALL && id != X86_INS_JMP;
      out_.writes &= ~set_of(rsp);
      if (is(0, X86_OP_IMM))
        out_.target = direct_target();
      else
        read_operand(destination, 0);
    } else {
      return false;
    }
    return true;
  }

  bool translate_stack() {
    const unsigned id = source_.id;
    if (source_.detail->x86.prefix[2] != 0) return false; // 16 bits at a time
    if (id == X86_INS_PUSH || id == X86_INS_PUSHFQ) {
      // Memory is not read: when gcc realigns the stack, it pushes a copy of the return address.
      out_.append({Operation::store, is(0, X86_OP_REG) ? reg(0) : temporary, rsp, -8, 8});
      out_.append({Operation::add, rsp, rsp, -8});
    } else if (id == X86_INS_POP || id == X86_INS_POPFQ) {
      pop(is(0, X86_OP_REG) ? reg(0) : temporary);
    } else if (id == X86_INS_LEAVE) {
      out_.append({Operation::add, rsp, rbp});
      pop(rbp);
    } else {
      if (id == X86_INS_ENTER) out_.writes |= set_of(rsp, rbp);
      return false;
    }
    return true;
  }

  bool translate_arithmetic() {
    const unsigned id = source_.id;
    if (operands_.size() != 2) return false;
    const bool is_move = id == X86_INS_MOV || id == X86_INS_MOVABS;
    if (is_move && is(0, X86_OP_MEM)) {
      out_.append(at_operand(Operation::store, is(1, X86_OP_REG) ? reg(1) : temporary, 0));
    } else if (is_move && is(0, X86_OP_REG) && operands_[0].size == 4 && is(1, X86_OP_IMM)) {
      out_.append({Operation::add, reg(0), no_register, operands_[1].imm & 0xffffffff});
    } else if (!is_whole_register(0)) {
      // `or $0` probes the stack or is a fence, and leaves the word as it is.
      return id == X86_INS_LEA || (id == X86_INS_OR && is(1, X86_OP_IMM) && operands_[1].imm == 0);
    } else if (is_move) {
      read_operand(reg(0), 1);
    } else if (id == X86_INS_LEA) {
      out_.append(at_operand(Operation::add, reg(0), 1));
    } else if ((id == X86_INS_ADD || id == X86_INS_SUB) && is(1, X86_OP_IMM)) {
      const int64_t amount = static_cast<int32_t>(operands_[1].imm);
      out_.append({Operation::add, reg(0), reg(0), id == X86_INS_ADD ? amount : -amount});
    } else if ((id == X86_INS_ADD || id == X86_INS_SUB) && is_whole_register(1)) {
      out_.append({id == X86_INS_ADD ? Operation::add : Operation::subtract, reg(0), reg(0), 0, 0, reg(1)});
    } else {
      return false;
    }
    return true;
  }

  /// Whatever else touches memory counts as reading it.
  void note_memory() {
    for (size_t i = 0; i < operands_.size(); i++)
      if (is(i, X86_OP_MEM)) read_operand(temporary, i);
  }

  const cs_insn& source_;
  std::span<const cs_x86_op> operands_;
  Instruction out_;
};

} // namespace

Register general(unsigned number) {
  static const auto table = [] {
    constexpr x86_reg names[][5] = {{X86_REG_RAX, X86_REG_EAX, X86_REG_AX, X86_REG_AL, X86_REG_AH},
                                    {X86_REG_RDX, X86_REG_EDX, X86_REG_DX, X86_REG_DL, X86_REG_DH},
                                    {X86_REG_RCX, X86_REG_ECX, X86_REG_CX, X86_REG_CL, X86_REG_CH},
                                    {X86_REG_RBX, X86_REG_EBX, X86_REG_BX, X86_REG_BL, X86_REG_BH},
                                    {X86_REG_RSI, X86_REG_ESI, X86_REG_SI, X86_REG_SIL},
                                    {X86_REG_RDI, X86_REG_EDI, X86_REG_DI, X86_REG_DIL},
                                    {X86_REG_RBP, X86_REG_EBP, X86_REG_BP, X86_REG_BPL},
                                    {X86_REG_RSP, X86_REG_ESP, X86_REG_SP, X86_REG_SPL}};
    std::array<Register, X86_REG_ENDING> registers{};
    registers.fill(no_register);
    for (Register i = 0; i < r8; i++) {
      for (const x86_reg name : names[i]) registers[name] = i;
      for (const x86_reg first : {X86_REG_R8, X86_REG_R8D, X86_REG_R8W, X86_REG_R8B})
        registers[first + i] = r8 + i;
    }
    registers[X86_REG_INVALID] = no_register;
    return registers;
  }();
  return number < table.size() ? table[number] : no_register;
}

std::optional<Instruction> Isa::decode(Bytes code, uint64_t address) {
  if (const Instruction* known = known_.find(code)) return moved_to(*known, code, address);
  if (auto instruction = decode_shadow_stack(code, address)) return instruction;
  if (auto instruction = decode_protection_keys(code, address)) return instruction;
  const cs_insn* source = is_evex(code) ? nullptr : disassembler_.decode(code, address);
  if (source == nullptr) return decode_vector(code, address);
  Instruction instruction = Translator(*source, disassembler_.access()).run();
  known_.add(code, instruction);
  return instruction;
}

} // namespace tracer::arch::x86_64
