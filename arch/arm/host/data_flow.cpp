#include "arch/arm/host/value_rules.h"

#include <capstone/capstone.h>

namespace tracer::arch::arm {
namespace {

Span span_of(const cs_arm_op& operand) {
  if (operand.type != ARM_OP_REG || operand.shift.type != ARM_SFT_INVALID) return {};
  const auto index = [&](arm_reg first) { return static_cast<unsigned>(operand.reg - first); };
  if (index(ARM_REG_S0) < 32) return {s(index(ARM_REG_S0)), 4};
  if (index(ARM_REG_D0) < 32) return {s(2 * index(ARM_REG_D0)), 8};
  if (index(ARM_REG_Q0) < 16) return {s(4 * index(ARM_REG_Q0)), 16};
  const Register number = general(operand.reg);
  return number == no_register ? Span() : Span{r(number), 4};
}

bool is_vector(const Span& span) { return span.first.space == Place::vector; }

class FlowReader {
public:
  explicit FlowReader(const cs_insn& source)
      : id_(source.id), name_(source.mnemonic),
        operands_(source.detail->arm.operands, source.detail->arm.op_count) {
    for (const cs_arm_op& operand : operands_) spans_.push_back(span_of(operand));
    // As in d0[1] or d0[]. An address's bracket follows a space.
    const std::string_view text = source.op_str;
    for (size_t i = 1; i < text.size(); i++) has_lane_ |= text[i] == '[' && text[i - 1] != ' ';
  }

  DataFlow read() {
    if (spans_.empty()) return {};
    if (id_ == ARM_INS_LSR || id_ == ARM_INS_ASR)
      read_shift();
    else if (!name_.starts_with('v'))
      read_narrowing();
    else if (name_.starts_with("vld") || name_.starts_with("vpop"))
      read_accesses(false);
    else if (name_.starts_with("vst") || name_.starts_with("vpush"))
      read_accesses(true);
    else if (!name_.starts_with("vcmp") && !read_move())
      read_arithmetic();
    return std::move(flow_);
  }

private:
  /// Capstone gives the count as an operand in Thumb code, and as part of the source in ARM code.
  void read_shift() {
    const cs_arm_op& last = operands_.back();
    const bool has_count = last.type == ARM_OP_IMM;
    const unsigned count = has_count ? last.imm : last.shift.value;
    const bool is_constant = has_count || last.shift.type == ARM_SFT_LSR || last.shift.type == ARM_SFT_ASR;
    if (!is_constant || operands_.size() < 2 || count % 8 != 0 || count >= 32) return;
    const Register from = general(operands_[operands_.size() - 1 - has_count].reg);
    if (from != no_register) flow_.copies.push_back({spans_[0].first, {r(from) + count / 8, 4 - count / 8}});
  }

  void read_narrowing() {
    const size_t last = operands_.size() - 1;
    const bool masks = id_ == ARM_INS_AND && last > 0 && last < 3 && operands_[last].type == ARM_OP_IMM;
    const int mask = masks ? operands_[last].imm : 0;
    const uint32_t size = id_ == ARM_INS_UXTH || id_ == ARM_INS_SXTH                                ? 2
                          : id_ == ARM_INS_UXTB || id_ == ARM_INS_SXTB || mask == 0xff || mask == 1 ? 1
                                                                                                    : 0;
    const Place from = spans_[masks ? last - 1 : last].first;
    if (size && from) flow_.copies.push_back({spans_[0].first, {{from.space, from.index, mask == 1}, size}});
  }

  void read_accesses(bool is_store) {
    const bool interleaves = name_[3] >= '2' && name_[3] <= '4';
    uint32_t offset = 0;
    for (const Span& span : spans_) {
      if (!is_vector(span)) continue;
      if (!is_store) flow_.overwritten.push_back(span);
      const bool is_plain = !has_lane_ && !interleaves;
      if (is_plain || is_store)
        flow_.accesses.push_back({is_plain ? span : Span{{}, span.size}, offset, is_store});
      offset += span.size;
    }
  }

  bool read_move() {
    const bool is_copy = id_ == ARM_INS_VORR && spans_.size() == 3 && spans_[1].first == spans_[2].first;
    if ((id_ != ARM_INS_VMOV && !is_copy) || has_lane_) return false;
    if (!std::ranges::all_of(spans_, [](const Span& span) { return span.size > 0; })) return false;
    const auto copy = [&](Place to, Place from, uint32_t size) {
      flow_.copies.push_back({to, {from, size}});
    };
    if (spans_.size() == 2 || is_copy) {
      copy(spans_[0].first, spans_[1].first, spans_[0].size);
    } else if (spans_.size() == 4) {
      copy(spans_[0].first, spans_[2].first, 4);
      copy(spans_[1].first, spans_[3].first, 4);
    } else if (spans_.size() == 3) {
      for (const uint32_t half : {0, 1})
        if (is_vector(spans_[0]))
          copy(spans_[0].first + 4 * half, spans_[1 + half].first, 4);
        else
          copy(spans_[half].first, spans_[2].first + 4 * half, 4);
    }
    return !flow_.copies.empty();
  }

  void read_arithmetic() {
    const bool writes_both =
        id_ == ARM_INS_VSWP || id_ == ARM_INS_VTRN || id_ == ARM_INS_VZIP || id_ == ARM_INS_VUZP;
    for (size_t i = 0; i < (writes_both ? spans_.size() : 1); i++)
      if (is_vector(spans_[i])) flow_.overwritten.push_back(spans_[i]);
  }

  unsigned id_;
  std::string_view name_;
  std::span<const cs_arm_op> operands_;
  std::vector<Span> spans_;
  bool has_lane_ = false;
  DataFlow flow_;
};

} // namespace

DataFlow Rules::data_flow(Bytes code, const Instruction& instruction) {
  if (instruction.guarded_count > 0) return {};
  Disassembler& disassembler = is_thumb(instruction.address) ? thumb_ : arm_;
  const cs_insn* source = disassembler.decode(code, instruction.address & ~thumb_bit);
  return source ? FlowReader(*source).read() : DataFlow{{}, {}, {}, true};
}

} // namespace tracer::arch::arm
