// In Microsoft's convention each argument has a slot, and the address of a large result takes the first. The
// first four slots have a register of each kind, and every slot has a word in the caller's frame.
#include "arch/x86_64/host/ms_abi.h"

#include "arch/x86_64/host/value_rules.h"

namespace tracer::arch::x86_64 {
namespace {

using values::Piece;

bool belongs_to_slot(Place place, size_t slot) {
  constexpr Register integers[] = {rcx, rdx, r8, r9};
  if (place.space == Place::frame) return place.index == static_cast<int32_t>(8 * slot);
  return slot < std::size(integers) &&
         (place == place_of(integers[slot]) || place == xmm(static_cast<unsigned>(slot)));
}

/// Where DWARF has a parameter, or its address, at the function's first instruction.
Place first_place(const values::Parameter& parameter, const binary::Function& function) {
  if (parameter.locations.empty()) return {};
  const auto& [code, pieces] = parameter.locations.front();
  if (code.begin != function.address || pieces.empty()) return {};
  const Piece& piece = pieces.front();
  if (piece.kind == Piece::missing || piece.kind == Piece::constant) return {};
  if (piece.base == Piece::frame_top) return Place{Place::frame, 0} + piece.offset;
  if (piece.offset != 0) return {};
  if (piece.base <= r15) return place_of(static_cast<Register>(piece.base));
  return piece.base >= dwarf_xmm0 && piece.base < dwarf_xmm0 + 16 ? xmm(piece.base - dwarf_xmm0) : Place();
}

/// Whether the prologue copies what came in rcx. DWARF says nothing of a result's address, and unoptimised
/// code copies a struct before DWARF tells of it.
bool keeps_rcx(CodeReader& code, const binary::Function& function, uint64_t hook_site) {
  constexpr int max_steps = 32;
  const auto copies_rcx = [](const Operation& step) {
    return step.kind == Operation::store ? step.subject == rcx
                                         : step.kind == Operation::add && step.base == rcx;
  };
  uint64_t address = function.address;
  for (int step = 0; step < max_steps; step++) {
    const Instruction* next = code.at(address);
    if (next == nullptr) return false;
    // A push may be only for the room that it makes.
    if (!bit(next->writes, rsp) && std::ranges::any_of(next->operations, copies_rcx)) return true;
    address = next->end();
    if (bit(next->writes, rcx) || (next->flow != Flow::next && address != hook_site)) return false;
  }
  return false;
}

} // namespace

bool looks_like_ms_abi(CodeReader& code, const binary::Function& function, uint64_t hook_site,
                       const values::Signature& signature, const values::CallValues& system_v) {
  bool may_use_rcx = signature.is_variadic;
  for (size_t i = 0; i < signature.parameters.size(); i++) {
    const std::vector<Place>& usual = system_v.arguments[i].bytes;
    may_use_rcx |= usual.empty() || std::ranges::count(usual, place_of(rcx)) > 0;
    const Place place = first_place(signature.parameters[i], function);
    const bool is_unusual = !usual.empty() && usual.front() && place != usual.front();
    if (is_unusual && (belongs_to_slot(place, i) || belongs_to_slot(place, i + 1))) return true;
  }
  return !may_use_rcx && keeps_rcx(code, function, hook_site);
}

} // namespace tracer::arch::x86_64
