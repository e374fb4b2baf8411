#include "arch/arm/host/isa.h"

#include <capstone/capstone.h>

#include <algorithm>
#include <bit>

namespace tracer::arch::arm {
namespace {

/// Capstone 5 calls `nop` a HINT, and has a number of its own for Thumb's short `movs`.
unsigned id_of(const cs_insn& source) {
#if CS_API_MAJOR >= 5
  if (source.id == ARM_INS_MOVS) return ARM_INS_MOV;
#endif
  return std::string_view(source.mnemonic).starts_with("nop") ? unsigned{ARM_INS_NOP} : source.id;
}

class Translator {
public:
  Translator(const cs_insn& source, Disassembler::Access access, uint64_t address)
      : source_(source), id_(id_of(source)), detail_(source.detail->arm),
        operands_(detail_.operands, detail_.op_count) {
    out_.address = address;
    out_.size = static_cast<uint8_t>(source.size);
    out_.is_conditional = detail_.cc != ARM_CC_AL && detail_.cc != ARM_CC_INVALID;
    for (const uint16_t number : access.read) out_.reads |= set_of(general(number));
    for (const uint16_t number : access.written) out_.writes |= set_of(general(number));
  }

  Instruction run() {
    if (translate_flow()) return std::move(out_);
    if (!translate_list() && !translate_memory()) translate_arithmetic();
    if ((out_.writes & set_of(pc, destination)) != 0) {
      const bool is_copy_of_lr = out_.destination_register() == lr;
      out_.flow = is_copy_of_lr || bit(out_.writes, sp) || is_load_from_frame_ ? Flow::ret : Flow::jump;
      out_.writes &= ~set_of(pc);
    }
    return std::move(out_);
  }

private:
  bool is_one_of(std::initializer_list<arm_insn> ids) const { return std::ranges::count(ids, id_) > 0; }
  bool is(size_t index, arm_op_type type) const {
    return index < operands_.size() && operands_[index].type == type;
  }
  bool is_plain_register(size_t index) const {
    return is(index, ARM_OP_REG) && operands_[index].shift.type == ARM_SFT_INVALID;
  }
  Register reg(size_t index) const {
    return is(index, ARM_OP_REG) ? general(operands_[index].reg) : no_register;
  }
  Register written(size_t index) const { return reg(index) == pc ? destination : reg(index); }
  int64_t aligned_pc() const { return static_cast<int64_t>(pc_at(out_.address) & ~uint64_t{3}); }

  /// Appends a sum or an access, with the pc as the constant that it is.
  void append(Operation operation, bool aligns_pc) {
    for (Register* source : {&operation.base, &operation.index}) {
      if (*source != pc) continue;
      *source = no_register;
      operation.offset += aligns_pc ? aligned_pc() : static_cast<int64_t>(pc_at(out_.address));
      out_.reads |= set_of(pc);
      if (operation.base == no_register && operation.index == no_register)
        out_.operand = bits(static_cast<uint64_t>(operation.offset), 31, 0);
    }
    out_.append(operation);
  }

  bool translate_flow() {
    if (const auto branch = decode_branch({source_.bytes, source_.size}, out_.address)) {
      out_.flow = branch->is_call ? Flow::call : Flow::jump;
      out_.target = branch->target;
      out_.is_conditional |= is_one_of({ARM_INS_CBZ, ARM_INS_CBNZ});
      out_.reads = set_of(reg(0));
      out_.writes = 0;
    } else if (is_one_of({ARM_INS_BX, ARM_INS_BLX})) {
      out_.flow = id_ == ARM_INS_BLX ? Flow::call : reg(0) == lr ? Flow::ret : Flow::jump;
      out_.reads = out_.writes = 0;
      append({Operation::add, destination, reg(0)}, false);
    } else if (is_one_of({ARM_INS_TBB, ARM_INS_TBH})) {
      out_.flow = Flow::jump;
      out_.reads |= set_of(general(operands_[0].mem.base), general(operands_[0].mem.index));
    } else if (is_one_of({ARM_INS_UDF, ARM_INS_TRAP, ARM_INS_BKPT})) {
      out_.flow = Flow::trap;
    } else {
      return false;
    }
    return true;
  }

  /// push, pop, and the other instructions with a list of registers.
  bool translate_list() {
    const bool has_implicit_base = is_one_of({ARM_INS_PUSH, ARM_INS_POP, ARM_INS_VPUSH, ARM_INS_VPOP});
    const bool is_store = is_one_of({ARM_INS_PUSH, ARM_INS_VPUSH, ARM_INS_STM, ARM_INS_STMDA, ARM_INS_STMDB,
                                     ARM_INS_STMIB, ARM_INS_VSTMIA, ARM_INS_VSTMDB});
    const bool is_load = is_one_of({ARM_INS_POP, ARM_INS_VPOP, ARM_INS_LDM, ARM_INS_LDMDA, ARM_INS_LDMDB,
                                    ARM_INS_LDMIB, ARM_INS_VLDMIA, ARM_INS_VLDMDB});
    const size_t first = has_implicit_base ? 0 : 1;
    if ((!is_store && !is_load) || operands_.size() <= first) return false;

    const Register base = has_implicit_base ? Register{sp} : reg(0);
    const int64_t width = operands_[first].reg >= ARM_REG_D0 && operands_[first].reg <= ARM_REG_D31 ? 8 : 4;
    const int64_t total = width * static_cast<int64_t>(operands_.size() - first);
    const bool descends = is_one_of({ARM_INS_PUSH, ARM_INS_VPUSH, ARM_INS_STMDA, ARM_INS_STMDB, ARM_INS_LDMDA,
                                     ARM_INS_LDMDB, ARM_INS_VSTMDB, ARM_INS_VLDMDB});
    const bool skips_a_word = is_one_of({ARM_INS_STMIB, ARM_INS_LDMIB, ARM_INS_STMDA, ARM_INS_LDMDA});
    out_.reads = out_.writes = 0;
    append({Operation::add, temporary, base, (descends ? -total : 0) + (skips_a_word ? 4 : 0)}, false);
    if (has_implicit_base || detail_.writeback)
      out_.append({Operation::add, base, base, descends ? -total : total});
    for (size_t i = first; i < operands_.size(); i++)
      out_.append({is_store ? Operation::store : Operation::load, is_store ? reg(i) : written(i), temporary,
                   width * static_cast<int64_t>(i - first), static_cast<uint8_t>(width)});
    is_load_from_frame_ = base == sp || base == fp;
    return true;
  }

  uint8_t access_size() const {
    if (is_one_of({ARM_INS_LDR, ARM_INS_STR, ARM_INS_LDRD, ARM_INS_STRD})) return 4;
    if (is_one_of({ARM_INS_VLDR, ARM_INS_VSTR}))
      return operands_[0].reg >= ARM_REG_D0 && operands_[0].reg <= ARM_REG_D31 ? 8 : 4;
    return is_one_of({ARM_INS_LDRH, ARM_INS_LDRSH, ARM_INS_STRH}) ? 2 : 1;
  }

  bool translate_memory() {
    const auto found = std::ranges::find(operands_, ARM_OP_MEM, &cs_arm_op::type);
    if (found == operands_.end()) return false;
    const auto count = static_cast<size_t>(found - operands_.begin());
    const Register base = general(found->mem.base);
    const Register index = general(found->mem.index);
    const std::string_view name = source_.mnemonic;
    const bool is_store = name.starts_with("st") || name.starts_with("vst");
    const bool is_post_indexed = count + 1 < operands_.size();
    const bool is_plain =
        index == no_register || (!found->subtracted && found->shift.type == ARM_SFT_INVALID &&
                                 found->mem.scale == 1 && found->mem.lshift == 0);
    out_.reads |= set_of(base, index, reg(count + 1));
    append({Operation::add, temporary, base, found->mem.disp, 0, is_plain ? index : temporary}, true);

    if (is(count + 1, ARM_OP_IMM)) {
      const int64_t amount = operands_[count + 1].imm;
      out_.append({Operation::add, base, base, operands_[count + 1].subtracted ? -std::abs(amount) : amount});
    } else if (is_post_indexed || (detail_.writeback && name.starts_with('v'))) {
      out_.writes |= set_of(base);
    } else if (detail_.writeback) {
      out_.append({Operation::add, base, temporary});
    }

    const uint8_t size = access_size();
    const size_t first = name.starts_with("strex") ? 1 : 0;
    if (first == 1) out_.writes |= set_of(reg(0));
    for (size_t i = first; i < count; i++)
      out_.append({is_store ? Operation::store : Operation::load, is_store ? reg(i) : written(i), temporary,
                   static_cast<int64_t>(size * (i - first)), size});
    is_load_from_frame_ = base == sp;
    return true;
  }

  void translate_arithmetic() {
    const bool keeps_first = is_one_of({ARM_INS_CMP, ARM_INS_CMN, ARM_INS_TST, ARM_INS_TEQ});
    const bool has_two_results = is_one_of({ARM_INS_UMULL, ARM_INS_SMULL}) ||
                                 (id_ == ARM_INS_VMOV && reg(0) != no_register && operands_.size() > 2);
    const size_t results = keeps_first ? 0 : has_two_results ? 2 : 1;
    for (size_t i = 0; i < operands_.size(); i++) (i < results ? out_.writes : out_.reads) |= set_of(reg(i));
    out_.is_nop = id_ == ARM_INS_NOP || (id_ == ARM_INS_MOV && !detail_.update_flags &&
                                         is_plain_register(1) && reg(0) == reg(1) && reg(0) != pc);
    // This spreads the carry flag, whatever the register holds.
    if (id_ == ARM_INS_SBC && is_plain_register(operands_.size() - 1) &&
        reg(operands_.size() - 1) == reg(operands_.size() - 2))
      out_.reads = 0;
    if (id_ == ARM_INS_SVC) out_.writes |= set_of(r0);
    if (operands_.size() < 2 || operands_.size() > 4) return;

    const bool adds = is_one_of({ARM_INS_ADD, ARM_INS_ADDW});
    if (adds || is_one_of({ARM_INS_SUB, ARM_INS_SUBW})) return translate_sum(adds);
    if (id_ == ARM_INS_MOV && is_plain_register(1)) append({Operation::add, written(0), reg(1)}, false);
    if (operands_.size() != 2 || !is(1, ARM_OP_IMM)) return;
    const int64_t number = operands_[1].imm;
    if (is_one_of({ARM_INS_MOV, ARM_INS_MOVW}))
      out_.append({Operation::add, written(0), no_register, number});
    if (id_ == ARM_INS_MVN) out_.append({Operation::add, written(0), no_register, ~number});
    if (id_ == ARM_INS_MOVT) out_.append({Operation::insert, written(0), no_register, number, 16});
    if (id_ == ARM_INS_ADR) append({Operation::add, written(0), pc, number}, true);
  }

  void translate_sum(bool adds) {
    const size_t last = operands_.size() == 2 ? 1 : 2;
    const Register left = reg(last - 1);
    if (is(last, ARM_OP_IMM)) {
      // A fourth operand is the rotation of a constant that is not in its shortest form, as in the PLT.
      const int64_t amount =
          std::rotr(static_cast<uint32_t>(operands_[last].imm), is(3, ARM_OP_IMM) ? operands_[3].imm : 0);
      append({Operation::add, written(0), left, adds ? amount : -amount}, true);
    } else if (is_plain_register(last) && (adds || (left != pc && reg(last) != pc))) {
      append({adds ? Operation::add : Operation::subtract, written(0), left, 0, 0, reg(last)}, false);
    }
  }

  const cs_insn& source_;
  unsigned id_;
  const cs_arm& detail_;
  std::span<const cs_arm_op> operands_;
  Instruction out_;
  bool is_load_from_frame_ = false;
};

} // namespace

Register general(int number) {
  if (number >= ARM_REG_R0 && number <= ARM_REG_R12) return static_cast<Register>(number - ARM_REG_R0);
  if (number == ARM_REG_SP) return sp;
  if (number == ARM_REG_LR) return lr;
  return number == ARM_REG_PC ? Register{pc} : no_register;
}

std::optional<Instruction> Isa::decode(Bytes code, uint64_t address) {
  if (address % 4 == 2) return std::nullopt;
  if (is_thumb(address)) {
    const auto first = peek<uint16_t>(code, 0);
    Instruction narrow;
    narrow.address = address;
    narrow.size = 2;
    // Capstone would remember an IT instruction, and apply it to whatever it is given next.
    if (bits(first, 15, 8) == 0xbf && bits(first, 3, 0) != 0) {
      narrow.guarded_count = static_cast<uint8_t>(4 - std::countr_zero(first));
      return narrow;
    }
    if (bits(first, 15, 8) == 0xde) { // udf, of which Capstone 5 lacks one.
      narrow.flow = Flow::trap;
      return narrow;
    }
    // Only microcontrollers have bxns and blxns, which Capstone 5 decodes as if they didn't branch.
    if ((first & 0xff04) == 0x4704) return std::nullopt;
  }
  Disassembler& disassembler = is_thumb(address) ? thumb_ : arm_;
  const cs_insn* source = disassembler.decode(code, without_mode(address));
  if (source == nullptr) return std::nullopt;
  return Translator(*source, disassembler.access(), address).run();
}

} // namespace tracer::arch::arm
