#include "arch/aarch64/host/value_rules.h"

namespace tracer::arch::aarch64 {
namespace {

/// Copies from the zero register, or to it, are of no interest.
std::optional<DataFlow::Copy> general_copy(uint32_t word) {
  const bool is_move = (word & 0xffe0ffe0) == 0x2a0003e0; // mov w, w
  const unsigned to = bits(word, 4, 0);
  const unsigned from = is_move ? bits(word, 20, 16) : bits(word, 9, 5);
  const unsigned rotation = bits(word, 21, 16);
  const unsigned last_bit = bits(word, 15, 10);
  if (to == sp || from == sp) return std::nullopt;
  if (is_move) return {{x(to), {x(from), 4}}};

  const bool masks = (word & 0x7f800000) == 0x12000000 && rotation == 0 && last_bit < 32; // and
  const bool extracts = (word & 0x3f800000) == 0x13000000 && last_bit >= rotation;        // sbfm, ubfm
  if (masks && last_bit == 0) return {{x(to), {{Place::general, x(from).index, true}, 1}}};
  if ((!masks && !extracts) || rotation % 8 != 0) return std::nullopt;
  return {{x(to), {x(from) + rotation / 8, (last_bit + 1 - rotation) / 8}}};
}

std::optional<DataFlow::Copy> vector_copy(uint32_t word) {
  const unsigned to = bits(word, 4, 0);
  const unsigned from = bits(word, 9, 5);
  const uint32_t size = bit(word, 22) ? 8 : 4;
  if ((word & 0xffbffc00) == 0x1e204000) return {{v(to), {v(from), size}}}; // fmov
  if ((word & 0xbfe0fc00) == 0x0ea01c00 && bits(word, 20, 16) == from)      // mov v, v
    return {{v(to), {v(from), bit(word, 30) ? 16U : 8U}}};
  if ((word & 0x7fbffc00) == 0x1e260000 && to != sp) return {{x(to), {v(from), size}}};
  if ((word & 0x7fbffc00) == 0x1e270000 && from != sp) return {{v(to), {x(from), size}}};
  return std::nullopt;
}

/// `ins`, `dup` and `umov`, which name one element of a vector.
std::optional<DataFlow::Copy> element_copy(uint32_t word) {
  const unsigned to = bits(word, 4, 0);
  const unsigned from = bits(word, 9, 5);
  const uint32_t selector = bits(word, 20, 16);
  const uint32_t size = selector & -selector;
  const uint32_t offset = (selector - size) / 2;
  if (size == 0 || size > 8) return std::nullopt;
  if ((word & 0xffe0fc00) == 0x4e001c00 && from != sp) return {{v(to) + offset, {x(from), size}}};
  if ((word & 0xffe08400) == 0x6e000400)
    return {{v(to) + offset, {v(from) + (bits(word, 14, 11) & -size), size}}};
  if ((word & 0xffe0fc00) == 0x5e000400) return {{v(to), {v(from) + offset, size}}};
  if ((word & 0xbfe0fc00) == 0x0e003c00 && to != sp) return {{x(to), {v(from) + offset, size}}};
  return std::nullopt;
}

void add_vector_accesses(uint32_t word, const Instruction& instruction, DataFlow& flow) {
  const unsigned numbers[] = {bits(word, 4, 0), bits(word, 14, 10)};
  for (const Operation& access : instruction.operations) {
    if (access.kind != Operation::load && access.kind != Operation::store) continue;
    const auto index = static_cast<uint32_t>(flow.accesses.size());
    const bool is_store = access.kind == Operation::store;
    flow.accesses.push_back({{v(numbers[index % 2]), access.size}, index * access.size, is_store});
    if (!is_store) flow.overwritten.push_back({v(numbers[index % 2]), 16});
  }
  flow.is_opaque = flow.accesses.empty(); // ld1, st1 and the like
}

} // namespace

DataFlow Rules::data_flow(Bytes code, const Instruction& instruction) {
  const auto word = peek<uint32_t>(code, 0);
  DataFlow flow;
  if (bits(word, 27, 25) == 0b110) {
    add_vector_accesses(word, instruction, flow);
  } else if (bits(word, 27, 25) == 0b111) {
    const bool compares = (word & 0x5f203c00) == 0x1e202000;
    const auto element = element_copy(word);
    const bool inserts = element && !bit(word, 28);
    if ((instruction.writes & ~set_of(no_register)) == 0 && !compares && !inserts)
      flow.overwritten.push_back({v(bits(word, 4, 0)), 16});
    if (const auto copy = element ? element : vector_copy(word)) flow.copies.push_back(*copy);
  } else if (const auto copy = general_copy(word)) {
    flow.copies.push_back(*copy);
  } else {
    flow.is_opaque = bits(word, 28, 25) == 0b0010; // SVE
  }
  return flow;
}

} // namespace tracer::arch::aarch64
