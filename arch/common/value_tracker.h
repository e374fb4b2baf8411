#pragma once

#include "arch/common/machine_state.h"
#include "arch/common/value_rules.h"

#include <set>

namespace tracer::arch {

/// Follows a function from its first instruction, and keeps track of where the bytes of its arguments go.
/// A byte's *origin* is its place at the start.
///
/// It takes one path: past every conditional branch, and up to the first call that is not the hook's.
class ValueTracker {
public:
  /// A byte of a register or of the stack.
  struct Cell {
    /// From `stack` on: one area for each time that the stack pointer has moved by an unknown distance. In
    /// the first, offsets count from the top of the frame.
    enum Area : uint32_t { general, vector, stack };

    uint32_t area = general;
    int64_t offset = 0;

    Cell operator+(int64_t distance) const { return {area, offset + distance}; }
    // NOLINTNEXTLINE(modernize-use-nullptr): clang-tidy 14 misreads a defaulted <=>
    auto operator<=>(const Cell&) const = default;
  };

  /// `hook_site` is where the hook returns to, or zero.
  ValueTracker(CodeReader& code, ValueRules& rules, const binary::Function& function, uint64_t hook_site);

  /// Null at the end of the path.
  const Instruction* next() const { return next_; }
  bool is_at_hook() const;
  void step();

  static Cell cell_of(Place register_byte);
  Place origin_in(Cell cell) const;
  /// Where in the stack a register points.
  std::optional<Cell> address_in(Register number) const;
  /// Origins of the values that have been read so far: at least each one's first byte.
  const std::set<Place>& used() const { return used_; }

  /// Where a hook that is called now finds these bytes.
  std::vector<Place> find(std::span<const Place> origins) const;

private:
  struct Holding {
    Cell cell;
    Place origin;
  };

  std::vector<Holding>::const_iterator first_from(Cell cell) const;
  void set_origin(Cell cell, Place origin);
  std::optional<Cell> address_of(const Value& value) const;
  std::optional<Cell> address_of(const Operation& access, const MachineState& after) const;
  Cell cell_of(Register number) const { return {Cell::general, number * convention_.word_size}; }
  DataFlow complete_flow(const Instruction& instruction);
  void move_data(const Instruction& instruction, const MachineState& after);
  void forget(Cell first, uint32_t size);
  void forget_frame_and_vectors();
  void restart_from(std::optional<Cell> stack_pointer);
  void choose_next(const Instruction& last);
  Place place_for_hook(Cell cell) const;

  CodeReader& code_;
  ValueRules& rules_;
  const Convention& convention_;
  binary::AddressRange bounds_;
  uint64_t hook_site_;
  const Instruction* next_;
  const Instruction* previous_ = nullptr;
  size_t steps_ = 0;
  uint64_t last_stack_move_ = 0;
  std::vector<uint64_t> passed_targets_;

  MachineState state_;
  std::array<std::optional<Cell>, destination> first_addresses_; ///< In the registers, when `state_` began.
  uint32_t last_area_ = Cell::stack;
  /// Sorted. An argument on the stack is not listed while it is untouched.
  std::vector<Holding> origins_;
  std::set<Place> used_;
};

} // namespace tracer::arch
