#include "arch/common/register_uses.h"

#include <set>

namespace tracer::arch {
namespace {

constexpr size_t max_search_steps = 4096;

class UseSearch {
public:
  explicit UseSearch(CodeReader& code) : code_(code), convention_(code.convention()) {}

  RegisterUses run(uint64_t start, Register holder) {
    add(start, holder);
    while (!pending_.empty()) {
      const auto [address, next_holder] = pending_.back();
      pending_.pop_back();
      const Instruction* instruction = seen_.size() < max_search_steps ? code_.at(address) : nullptr;
      if (instruction == nullptr)
        uses_.may_escape = true;
      else
        visit({instruction, next_holder});
    }
    return std::move(uses_);
  }

private:
  using Point = std::pair<uint64_t, Register>;

  void add(uint64_t address, Register holder) {
    if (seen_.emplace(address, holder).second) pending_.emplace_back(address, holder);
  }

  void visit(RegisterUse use) {
    const Instruction& instruction = *use.instruction;
    if (bit(instruction.reads, use.holder)) uses_.readers.push_back(use);
    for (const Operation& copy : instruction.operations) {
      if (copy.kind != Operation::add || copy.subject >= destination || copy.offset != 0) continue;
      if (copy.base == use.holder && copy.index == no_register) add(instruction.end(), copy.subject);
    }
    if (bit(instruction.writes, use.holder)) return;

    if (instruction.flow == Flow::call) return visit_call(use);
    if (instruction.flow == Flow::ret) uses_.may_escape |= bit(convention_.results, use.holder);
    if (instruction.flow == Flow::jump && instruction.target) add(*instruction.target, use.holder);
    if (instruction.flow == Flow::jump && !instruction.target) uses_.may_escape |= !use.is_call();
    if (instruction.falls_through()) add(instruction.end(), use.holder);
  }

  void visit_call(RegisterUse use) {
    const Instruction& call = *use.instruction;
    uses_.may_escape |= !use.is_call() && bit(convention_.arguments, use.holder);
    // A compiler may know that a direct callee leaves more registers alone than it has to.
    if (!call.target && bit(convention_.call_clobbered, use.holder)) return;
    const auto function = code_.file().function_at(call.address);
    if (!function || function->range().contains(call.end())) add(call.end(), use.holder);
  }

  CodeReader& code_;
  const Convention& convention_;
  std::set<Point> seen_;
  std::vector<Point> pending_;
  RegisterUses uses_;
};

} // namespace

RegisterUses find_uses(CodeReader& code, const Instruction& definition, Register holder) {
  return UseSearch(code).run(definition.end(), holder);
}

} // namespace tracer::arch
