#include "arch/common/described_parameters.h"

#include "arch/common/explorer.h"

namespace tracer::arch {
namespace {

using Cell = ValueTracker::Cell;
using values::Piece;
using Addresses = std::array<std::optional<Cell>, destination>;

constexpr size_t max_explored_steps = 1 << 14;

bool never_moves_stack(CodeReader& code, const binary::Function& function) {
  bool moves = false;
  Explorer explorer(code, function.range(), max_explored_steps);
  explorer.add_path(entry_of(function), MachineState(code));
  const bool is_whole = explorer.run([&](const Instruction& instruction, const auto&, const auto&) {
    moves |= instruction.flow == Flow::next && bit(instruction.writes, code.convention().stack_pointer);
    return !moves;
  });
  return is_whole && !moves;
}

/// Where the prologue leaves each register that points into the frame.
Addresses addresses_after_prologue(ValueTracker tracker, CodeReader& code, const binary::Function& function) {
  const Convention& convention = code.convention();
  const Register stack_pointer = convention.stack_pointer;
  const std::optional<Cell> at_entry = tracker.address_in(stack_pointer);
  Addresses addresses;
  std::optional<Cell>& deepest = addresses[stack_pointer] = at_entry;
  std::optional<Cell> before_last_step = deepest;
  while (tracker.next()) {
    const bool is_hook = tracker.is_at_hook();
    tracker.step();
    if (is_hook) deepest = before_last_step; // It may take back what was pushed for it.
    before_last_step = deepest;
    for (Register number = 0; number < destination; number++)
      if (!addresses[number]) addresses[number] = tracker.address_in(number);
    // x86-64 code goes on to push arguments for its calls.
    const bool is_over =
        convention.link_register == no_register && !tracker.used().empty() && deepest != at_entry;
    const Cell now = *tracker.address_in(stack_pointer);
    if (!is_over && (now.area > deepest->area || (now.area == deepest->area && now < *deepest)))
      deepest = now;
  }
  // The prologue may be on another path.
  if (deepest == at_entry && !never_moves_stack(code, function)) deepest.reset();
  return addresses;
}

class ParameterSearch {
public:
  ParameterSearch(const ValueTracker& tracker, const ValueRules& rules, const Addresses& after_prologue,
                  uint32_t word_size)
      : tracker_(tracker), rules_(rules), after_prologue_(after_prologue), word_size_(word_size) {}

  /// Fills in the bytes that are still missing.
  void take(const values::Parameter& parameter, std::vector<Piece> pieces, bool is_at_entry,
            values::Value& value) const {
    if (value.is_indirect) return;
    if (parameter.is_never_on_stack && pieces.size() == 1 && pieces[0].kind == Piece::in_memory &&
        pieces[0].size == value.type->size && is_in_callers_frame(pieces[0]))
      pieces[0].kind = Piece::indirect;
    if (pieces.size() == 1 && !value.is_anywhere() && take_address(pieces.front(), value)) return;
    size_t offset = 0;
    for (const Piece& piece : pieces)
      for (uint32_t i = 0; i < piece.size && offset < value.bytes.size(); i++, offset++)
        if (!value.bytes[offset]) value.bytes[offset] = origin_of(piece, i, is_at_entry);
  }

private:
  std::optional<Cell> address_of(const Piece& piece) const {
    const auto base = piece.base == Piece::frame_top ? Cell{Cell::stack, 0}
                      : piece.base >= destination    ? std::nullopt
                      : piece.is_after_prologue      ? after_prologue_[piece.base]
                                                     : tracker_.address_in(static_cast<Register>(piece.base));
    return base ? std::optional(*base + static_cast<int32_t>(piece.offset)) : std::nullopt;
  }

  bool is_in_callers_frame(const Piece& piece) const {
    const auto address = address_of(piece);
    return address && address->area == Cell::stack && address->offset >= 0;
  }

  Place origin_of(const Piece& piece, uint32_t byte, bool is_at_entry) const {
    if (piece.kind == Piece::constant && is_at_entry && piece.size <= sizeof piece.offset)
      return {Place::constant, static_cast<uint8_t>(piece.offset >> (8 * byte))};
    if (piece.kind == Piece::in_register) {
      const auto span = rules_.register_numbered(piece.base);
      return span && byte < span->size ? tracker_.origin_in(ValueTracker::cell_of(span->first + byte))
                                       : Place();
    }
    const auto address = piece.kind == Piece::in_memory ? address_of(piece) : std::nullopt;
    return address ? tracker_.origin_in(*address + byte) : Place();
  }

  /// For a parameter that is where an argument points.
  bool take_address(Piece pointer, values::Value& value) const {
    const bool is_at_register = pointer.kind == Piece::in_memory && pointer.offset == 0;
    if ((!is_at_register && pointer.kind != Piece::indirect) || pointer.size != value.type->size)
      return false;
    pointer.kind = is_at_register ? Piece::in_register : Piece::in_memory;
    std::vector<Place> bytes;
    for (uint32_t i = 0; i < word_size_; i++) bytes.push_back(origin_of(pointer, i, false));
    if (std::ranges::count(bytes, Place::nowhere, &Place::space) > 0) return false;
    value = {value.type, bytes, true};
    return true;
  }

  const ValueTracker& tracker_;
  const ValueRules& rules_;
  const Addresses& after_prologue_;
  uint32_t word_size_;
};

bool share_a_byte(const values::Value& a, const values::Value& b) {
  return std::ranges::any_of(a.bytes, [&](Place place) {
    return place.space >= Place::general && std::ranges::count(b.bytes, place) > 0;
  });
}

/// If two parameters share a byte, one was assigned the other before DWARF first told of it.
void drop_look_alikes(std::vector<values::Value>& values) {
  const std::vector<values::Value> found = values;
  for (size_t i = 0; i < found.size(); i++)
    for (size_t other = 0; other < found.size(); other++)
      if (other != i && share_a_byte(found[i], found[other])) values[i] = {found[i].type};
}

} // namespace

std::set<Place> loaded_stack_arguments(CodeReader& code, const binary::Function& function) {
  const Convention& convention = code.convention();
  std::set<Place> loaded;
  Explorer explorer(code, function.range(), max_explored_steps);
  explorer.add_path(entry_of(function), MachineState(code));
  explorer.run([&](const Instruction& instruction, const MachineState& before, const MachineState& after) {
    for (const Operation& load : instruction.operations) {
      const Value& base = load.base == temporary ? after[temporary] : before[load.base];
      if (load.kind == Operation::load && load.index == no_register &&
          base.is_relative_to(convention.stack_pointer))
        loaded.insert(Place{Place::frame, 0} +
                      (static_cast<int32_t>(base.offset) + load.offset - convention.pushed_by_call()));
    }
    return true;
  });
  return loaded;
}

DescribedParameters find_described_parameters(CodeReader& code, ValueRules& rules,
                                              const binary::Function& function, uint64_t hook_site,
                                              std::span<const values::Parameter> parameters) {
  ValueTracker tracker(code, rules, function, hook_site);
  const Addresses after_prologue = addresses_after_prologue(tracker, code, function);
  const ParameterSearch search(tracker, rules, after_prologue, code.convention().word_size);

  DescribedParameters found;
  for (const values::Parameter& parameter : parameters)
    found.values.push_back(
        {parameter.type, std::vector<Place>(std::min(parameter.type->size, values::max_value_size))});
  std::vector<bool> has_changed(parameters.size());
  for (; tracker.next(); tracker.step()) {
    const uint64_t address = code.isa().without_mode(tracker.next()->address);
    for (size_t i = 0; i < parameters.size(); i++)
      for (const auto& [range, pieces] : parameters[i].locations) {
        if (!range.contains(address) && range.begin != address) continue;
        has_changed[i] = has_changed[i] || pieces.empty();
        if (!has_changed[i])
          search.take(parameters[i], pieces, range.begin == function.address, found.values[i]);
      }
  }
  drop_look_alikes(found.values);
  found.used = tracker.used();
  return found;
}

} // namespace tracer::arch
