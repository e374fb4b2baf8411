#include "arch/x86_64/host/value_rules.h"

#include <capstone/capstone.h>

namespace tracer::arch::x86_64 {
namespace {

Place place_of_operand(const cs_x86_op& operand) {
  if (operand.type != X86_OP_REG) return {};
  for (const x86_reg first : {X86_REG_XMM0, X86_REG_YMM0})
    if (const unsigned number = operand.reg - first; number < 16) return xmm(number);
  const Register number = general(operand.reg);
  const bool is_high_byte = operand.reg == X86_REG_AH || operand.reg == X86_REG_BH ||
                            operand.reg == X86_REG_CH || operand.reg == X86_REG_DH;
  return number == no_register ? Place() : place_of(number) + is_high_byte;
}

/// How many bytes go unchanged from the start of the second operand to the start of the first.
uint32_t bytes_moved(unsigned id, const cs_x86_op& to, const cs_x86_op& from) {
  switch (id) {
  case X86_INS_MOVSS:
  case X86_INS_VMOVSS: return 4;
  case X86_INS_MOVSD:
  case X86_INS_VMOVSD:
  case X86_INS_MOVLPS:
  case X86_INS_VMOVLPS:
  case X86_INS_MOVLPD:
  case X86_INS_VMOVLPD:
  case X86_INS_MOVQ:
  case X86_INS_VMOVQ: return 8;
  case X86_INS_MOV:
  case X86_INS_MOVZX:
  case X86_INS_MOVSX:
  case X86_INS_MOVSXD:
  case X86_INS_MOVD:
  case X86_INS_VMOVD:
  case X86_INS_MOVAPS:
  case X86_INS_VMOVAPS:
  case X86_INS_MOVAPD:
  case X86_INS_VMOVAPD:
  case X86_INS_MOVUPS:
  case X86_INS_VMOVUPS:
  case X86_INS_MOVUPD:
  case X86_INS_VMOVUPD:
  case X86_INS_MOVDQA:
  case X86_INS_VMOVDQA:
  case X86_INS_MOVDQU:
  case X86_INS_VMOVDQU: return std::min({to.size, from.size, uint8_t{16}});
  default: return 0;
  }
}

uint32_t bytes_shifted_out(unsigned id, const cs_x86_op& subject, const cs_x86_op& count) {
  const bool is_right_shift = (id == X86_INS_SHR || id == X86_INS_SAR) && count.type == X86_OP_IMM;
  return is_right_shift && count.imm % 8 == 0 && count.imm / 8 < subject.size
             ? static_cast<uint32_t>(count.imm / 8)
             : 0;
}

bool keeps_first_operand(unsigned id) {
  return id == X86_INS_PUSH || id == X86_INS_CMP || id == X86_INS_TEST || id == X86_INS_FLD ||
         id == X86_INS_NOP;
}

} // namespace

DataFlow Rules::data_flow(Bytes code, const Instruction& instruction) {
  DataFlow flow;
  if (instruction.flow != Flow::next) return flow; // Also `rep ret`, which repeats nothing.
  const cs_insn* source = is_evex(code) ? nullptr : disassembler_.decode(code, instruction.address);
  flow.is_opaque = source == nullptr || source->detail->x86.prefix[0] == X86_PREFIX_REP;
  if (source == nullptr || source->detail->x86.op_count == 0 || keeps_first_operand(source->id)) return flow;

  const cs_x86& detail = source->detail->x86;
  const cs_x86_op& first = detail.operands[0];
  const cs_x86_op& second = detail.operands[1];
  const Place to = place_of_operand(first);
  const Place from = place_of_operand(second);
  const uint32_t size = detail.op_count == 2 ? bytes_moved(source->id, first, second) : 0;
  if (to.space == Place::vector) flow.overwritten.push_back({to, 16});

  if (first.type == X86_OP_MEM)
    flow.accesses.push_back({size && from ? Span{from, size} : Span{{}, first.size}, 0, true});
  else if (size && to && second.type == X86_OP_MEM)
    flow.accesses.push_back({{to, size}, 0, false});
  else if (size && to && from)
    flow.copies.push_back({to, {from, size}});
  else if (const uint32_t shifted = bytes_shifted_out(source->id, first, second); shifted && to)
    flow.copies.push_back({to, {to + shifted, first.size - shifted}});
  else if (source->id == X86_INS_AND && to && second.type == X86_OP_IMM && second.imm == 1)
    flow.copies.push_back({to, {{to.space, to.index, true}, 1}});
  return flow;
}

} // namespace tracer::arch::x86_64
