#include "arch/common/value_tracker.h"

namespace tracer::arch {
namespace {

using Cell = ValueTracker::Cell;

/// Enough for an unoptimised function to store dozens of arguments twice.
constexpr size_t max_steps = 1024;

bool is_access(const Operation& operation) {
  return operation.kind == Operation::load || operation.kind == Operation::store;
}

bool serves_for(Place held, Place wanted) {
  return held.space == wanted.space && held.index == wanted.index &&
         held.is_lowest_bit <= wanted.is_lowest_bit;
}

} // namespace

ValueTracker::ValueTracker(CodeReader& code, ValueRules& rules, const binary::Function& function,
                           uint64_t hook_site)
    : code_(code), rules_(rules), convention_(code.convention()), bounds_(function.range()),
      hook_site_(hook_site), next_(code.at(entry_of(function))), state_(code) {
  first_addresses_[convention_.stack_pointer] = Cell{Cell::stack, -convention_.pushed_by_call()};
  for (int32_t byte = 0; byte < destination * convention_.word_size; byte++)
    if (bit(convention_.arguments, byte / convention_.word_size))
      origins_.push_back({{Cell::general, byte}, {Place::general, byte}});
  const Span vectors = rules.vector_arguments();
  for (uint32_t i = 0; i < vectors.size; i++)
    origins_.push_back({cell_of(vectors.first + i), vectors.first + i});
}

std::vector<ValueTracker::Holding>::const_iterator ValueTracker::first_from(Cell cell) const {
  return std::ranges::lower_bound(origins_, cell, {}, &Holding::cell);
}

void ValueTracker::set_origin(Cell cell, Place origin) {
  const auto at = first_from(cell);
  if (at != origins_.end() && at->cell == cell)
    origins_[at - origins_.begin()].origin = origin;
  else
    origins_.insert(at, {cell, origin});
}

Cell ValueTracker::cell_of(Place register_byte) {
  return {register_byte.space == Place::general ? Cell::general : Cell::vector, register_byte.index};
}

Place ValueTracker::origin_in(Cell cell) const {
  if (const auto found = first_from(cell); found != origins_.end() && found->cell == cell)
    return found->origin;
  const bool is_argument = cell.area == Cell::stack && cell.offset >= 0 && cell.offset <= INT32_MAX;
  return is_argument ? Place{Place::frame, static_cast<int32_t>(cell.offset)} : Place();
}

std::optional<Cell> ValueTracker::address_of(const Value& value) const {
  if (value.kind != Value::sum || value.origin >= destination) return std::nullopt;
  const std::optional<Cell>& base = first_addresses_[value.origin];
  return base ? std::optional(*base + static_cast<int32_t>(value.offset)) : std::nullopt;
}

std::optional<Cell> ValueTracker::address_in(Register number) const { return address_of(state_[number]); }

std::optional<Cell> ValueTracker::address_of(const Operation& access, const MachineState& after) const {
  const Value& index = state_[access.index];
  const auto base = address_of(access.base == temporary ? after[temporary] : state_[access.base]);
  if (!base || access.index == temporary || !index.is_constant()) return std::nullopt;
  return *base + static_cast<int32_t>(access.offset + index.offset);
}

bool ValueTracker::is_at_hook() const {
  return next_ && next_->flow == Flow::call && code_.isa().without_mode(next_->end()) == hook_site_;
}

void ValueTracker::step() {
  const Instruction& instruction = *next_;
  const Register stack_pointer = convention_.stack_pointer;
  // A push may only be making room on the stack.
  for (Register number = 0; number < destination && !bit(instruction.writes, stack_pointer); number++)
    if (const Place origin = bit(instruction.reads, number) ? origin_in(cell_of(number)) : Place())
      used_.insert(origin);

  if (is_at_hook()) {
    // Whatever the compiler expects of it, the hook keeps the arguments and the stack.
    const auto top = address_in(stack_pointer);
    state_.execute(instruction);
    if (const uint32_t popped = previous_ ? rules_.popped_by_hook(*previous_) : 0; popped && top)
      restart_from(*top + popped);
  } else if (instruction.flow == Flow::next) {
    MachineState after = state_;
    after.execute(instruction);
    move_data(instruction, after);
    if (instruction.is_conditional) after.merge(state_);
    state_ = after;
    if (bit(instruction.writes, stack_pointer)) last_stack_move_ = instruction.address;
    if (!address_in(stack_pointer)) restart_from(std::nullopt);
  }
  choose_next(instruction);
  previous_ = &instruction;
}

void ValueTracker::choose_next(const Instruction& last) {
  const bool goes_back = last.flow == Flow::jump && last.target && *last.target <= last.address;
  const bool leaves_loop = goes_back && std::ranges::count(passed_targets_, last.end()) > 0;
  // A loop that probes the stack.
  if (goes_back && *last.target <= last_stack_move_) restart_from(std::nullopt);
  if (last.is_conditional && last.target) passed_targets_.push_back(*last.target);

  std::optional<uint64_t> address;
  if (last.flow == Flow::call ? is_at_hook() : last.falls_through() || leaves_loop)
    address = last.end();
  else if (last.flow == Flow::jump && !goes_back)
    address = last.target;
  next_ = address && bounds_.contains(*address) && ++steps_ < max_steps ? code_.at(*address) : nullptr;
}

void ValueTracker::restart_from(std::optional<Cell> stack_pointer) {
  decltype(first_addresses_) addresses;
  for (Register number = 0; number < destination; number++) addresses[number] = address_in(number);
  addresses[convention_.stack_pointer] = stack_pointer ? *stack_pointer : Cell{++last_area_, 0};
  first_addresses_ = addresses;
  state_ = MachineState(code_);
}

DataFlow ValueTracker::complete_flow(const Instruction& instruction) {
  DataFlow flow =
      rules_.data_flow(code_.file().bytes_at(code_.isa().without_mode(instruction.address)), instruction);
  const auto place_of = [&](Register number) {
    return number < destination ? Place{Place::general, number * convention_.word_size} : Place();
  };
  const bool has_accesses = !flow.accesses.empty();
  const auto first = std::ranges::find_if(instruction.operations, is_access);
  for (const Operation& operation : instruction.operations) {
    const bool is_copy = operation.kind == Operation::add && operation.offset == 0 &&
                         operation.index == no_register && instruction.operations.size() == 1;
    if (is_copy && place_of(operation.subject) && place_of(operation.base))
      flow.copies.push_back({place_of(operation.subject), {place_of(operation.base), convention_.word_size}});
    if (is_access(operation) && !has_accesses)
      flow.accesses.push_back({{place_of(operation.subject), operation.size},
                               static_cast<uint32_t>(operation.offset - first->offset),
                               operation.kind == Operation::store});
  }
  return flow;
}

void ValueTracker::move_data(const Instruction& instruction, const MachineState& after) {
  const DataFlow flow = complete_flow(instruction);
  std::vector<std::pair<Cell, Place>> changes;
  const auto copy = [&](Cell to, std::optional<Cell> from, uint32_t size, bool is_lowest_bit) {
    for (uint32_t i = 0; i < size; i++) {
      Place origin = from && !instruction.is_conditional ? origin_in(*from + i) : Place();
      if (origin && origin.space != Place::general) used_.insert(origin);
      origin.is_lowest_bit |= is_lowest_bit;
      changes.emplace_back(to + i, origin);
    }
  };
  for (const auto& [to, from] : flow.copies)
    copy(cell_of(to), cell_of(from.first), from.size, from.first.is_lowest_bit);

  const auto first = std::ranges::find_if(instruction.operations, is_access);
  if (first != instruction.operations.end())
    if (const auto address = address_of(*first, after))
      for (const auto& [data, offset, is_store] : flow.accesses) {
        const Cell in_memory = *address + offset;
        if (is_store && !data.first) copy(in_memory, std::nullopt, data.size, false);
        if (is_store && data.first) copy(in_memory, cell_of(data.first), data.size, false);
        if (!is_store && data.first) copy(cell_of(data.first), in_memory, data.size, false);
      }

  if (flow.is_opaque) forget_frame_and_vectors();
  for (const Span& span : flow.overwritten) forget(cell_of(span.first), span.size);
  for (Register number = 0; number < destination; number++)
    if (bit(instruction.writes, number)) forget(cell_of(number), convention_.word_size);
  for (const auto& [cell, origin] : changes) set_origin(cell, origin);
}

void ValueTracker::forget(Cell first, uint32_t size) {
  origins_.erase(first_from(first), first_from(first + size));
}

void ValueTracker::forget_frame_and_vectors() {
  for (auto& [cell, origin] : origins_)
    if (cell.area != Cell::general) origin = {};
}

/// `nowhere` for what the dynamic linker or the hook may overwrite, or can't find.
Place ValueTracker::place_for_hook(Cell cell) const {
  const auto index = static_cast<int32_t>(cell.offset);
  if (cell.area == Cell::general) {
    const RegisterSet lost = convention_.call_clobbered & ~convention_.arguments;
    return bit(lost, index / convention_.word_size) ? Place() : Place{Place::general, index};
  }
  if (cell.area == Cell::vector) {
    const Place place{Place::vector, index};
    const Span arguments = rules_.vector_arguments();
    const bool is_argument = place >= arguments.first && place < arguments.first + arguments.size;
    return is_argument || rules_.is_kept_by_calls(place) ? place : Place();
  }
  const Cell top = *address_in(convention_.stack_pointer);
  if (cell.area == top.area && cell < top) return {};
  if (cell.area == Cell::stack) return {Place::frame, index};
  return cell.area == top.area ? Place{Place::stack, static_cast<int32_t>(cell.offset - top.offset)}
                               : Place();
}

std::vector<Place> ValueTracker::find(std::span<const Place> origins) const {
  std::vector<Place> found;
  while (found.size() < origins.size()) {
    // The copy that goes on for longest, so that a pointer is found in one piece.
    const std::span<const Place> rest = origins.subspan(found.size());
    std::vector<Place> best;
    const auto consider = [&](Cell cell) {
      std::vector<Place> run;
      for (; run.size() < rest.size() && serves_for(origin_in(cell), rest[run.size()]); cell = cell + 1) {
        const Place place = place_for_hook(cell);
        if (!place || !rest[run.size()]) break;
        run.push_back({place.space, place.index, rest[run.size()].is_lowest_bit});
      }
      if (run.size() > best.size()) best = std::move(run);
    };
    if (rest.front().space == Place::frame) consider({Cell::stack, rest.front().index});
    for (const auto& [cell, origin] : origins_)
      if (origin && serves_for(origin, rest.front())) consider(cell);
    if (best.empty()) best.push_back(rest.front().space == Place::constant ? rest.front() : Place());
    found.insert(found.end(), best.begin(), best.end());
  }
  return found;
}

} // namespace tracer::arch
