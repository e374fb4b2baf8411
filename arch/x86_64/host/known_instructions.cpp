#include "arch/x86_64/host/known_instructions.h"

#include "arch/x86_64/host/isa.h"

#include <bit>
#include <utility>

namespace tracer::arch::x86_64 {
namespace {

/// How many of its last bytes are a distance. Nothing if it has one that `moved_to` couldn't put in.
std::optional<size_t> final_distance_size(Bytes code, const Instruction& instruction) {
  constexpr uint64_t small_number = 8; // An operation's offset could be mistaken for such an operand.
  if (instruction.operand) {
    const bool is_plain = instruction.operand_field != 0 &&
                          instruction.operand_field + 4 == instruction.size &&
                          *instruction.operand + small_number > 2 * small_number;
    return is_plain && !instruction.target ? std::optional<size_t>(4) : std::nullopt;
  }
  if (!instruction.target) return 0;
  if (instruction.size == 2) return 1;
  const bool has_no_prefix =
      instruction.size == 5 ? (code[0] & 0xfe) == 0xe8 : instruction.size == 6 && code[0] == 0x0f;
  return has_no_prefix ? std::optional<size_t>(4) : std::nullopt;
}

/// `start` has the first 8 bytes.
uint64_t key_of(uint64_t start, size_t size) { return (start << (64 - 8 * size)) | size; }

size_t hint_of(uint64_t start) { return bits(start, 7, 0) << 4 | (bits(start, 15, 12) ^ bits(start, 11, 8)); }

} // namespace

size_t KnownInstructions::index_of(uint64_t key) const {
  constexpr uint64_t golden_ratio = 0x9e3779b97f4a7c15;
  auto index = static_cast<size_t>((key ^ key >> 32) * golden_ratio >> 40);
  while (places_[index &= places_.size() - 1].instruction && places_[index].key != key) index++;
  return index;
}

void KnownInstructions::grow() {
  for (const Place& place : std::exchange(places_, std::vector<Place>(4 * places_.size())))
    if (place.instruction) places_[index_of(place.key)] = place;
}

const Instruction* KnownInstructions::find(Bytes code) const {
  if (code.size() < sizeof(uint64_t)) return nullptr;
  const auto start = peek<uint64_t>(code, 0);
  for (unsigned sizes = key_sizes_[hint_of(start)]; sizes != 0; sizes &= sizes - 1) {
    const Place& place = places_[index_of(key_of(start, static_cast<size_t>(std::countr_zero(sizes))))];
    if (place.instruction) return place.instruction->size <= code.size() ? place.instruction : nullptr;
  }
  return nullptr;
}

std::optional<Instruction> moved_to(const Instruction& known, Bytes code, uint64_t address) {
  std::optional<Instruction> found = known;
  found->address = address;
  if (found->target)
    found->target = found->size == 2 ? found->end() + sign_extend(code[1], 8)
                                     : relative_target(code, address, found->size - 4U);
  if (found->operand) {
    const uint64_t operand = relative_target(code, address, found->operand_field);
    for (Operation& operation : found->operations)
      if (static_cast<uint64_t>(operation.offset) == *found->operand)
        operation.offset = static_cast<int64_t>(operand);
    found->operand = operand;
  }
  return found;
}

void KnownInstructions::add(Bytes code, const Instruction& instruction) {
  constexpr size_t most = 1 << 16;
  const std::optional<size_t> distance_size = final_distance_size(code, instruction);
  if (!distance_size || instruction.size - *distance_size > max_key_size) return;
  // Whether a prefix counts as an instruction of its own may depend on what follows.
  if (instruction.size == 1 && (code[0] & 0xfc) == 0xf0) return;
  if (instructions_.size() == most || code.size() < sizeof(uint64_t)) return;
  if (2 * instructions_.size() == places_.size()) grow();
  const size_t size = instruction.size - *distance_size;
  const auto start = peek<uint64_t>(code, 0);
  const uint64_t key = key_of(start, size);
  Place& place = places_[index_of(key)];
  if (!place.instruction) place = {key, &instructions_.emplace_back(instruction)};
  key_sizes_[hint_of(start)] |= static_cast<uint8_t>(1 << size);
}

} // namespace tracer::arch::x86_64
