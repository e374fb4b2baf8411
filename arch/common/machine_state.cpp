#include "arch/common/machine_state.h"

#include <algorithm>
#include <bit>

namespace tracer::arch {

MachineState::MachineState(const CodeReader& code) : file_(&code.file()), convention_(&code.convention()) {
  for (Register number = 0; number < destination; number++) registers_[number] = {Value::sum, number};
  registers_[no_register] = Value::constant(0);
  if (convention_->link_register == no_register) return_slot_ = registers_[convention_->stack_pointer];
}

bool MachineState::is_return_address(const Value& value) const {
  if (value.offset != 0) return false;
  if (convention_->link_register != no_register) return value.is_relative_to(convention_->link_register);
  return value.kind == Value::word && value.origin == convention_->stack_pointer;
}

std::optional<Register> MachineState::frame_pointer() const {
  Value record = return_slot_;
  record.offset -= convention_->word_size - frame_bias_;
  for (const Register candidate : convention_->frame_pointers)
    if (record.kind == Value::sum && registers_[candidate] == record) return candidate;
  return std::nullopt;
}

void MachineState::note_frame_bias() {
  constexpr Register arm_frame_pointer = 11;
  if (convention_->word_size == 4 && return_slot_.kind == Value::sum &&
      registers_[arm_frame_pointer] == return_slot_)
    frame_bias_ = 4;
}

void MachineState::keep_frame_variable(const Value& address, const Value& content) {
  auto variable = std::ranges::find(frame_variables_, address, &FrameVariable::address);
  const auto pointer = frame_pointer();
  const bool is_frame = content.kind == Value::frame || (pointer && content == registers_[*pointer]);
  if (variable == frame_variables_.end() && is_frame)
    variable = std::ranges::find(frame_variables_, Value{}, &FrameVariable::address);
  if (variable != frame_variables_.end()) *variable = {address, is_frame ? content : Value{}};
}

/// On a 32-bit machine, constants are unsigned and offsets are signed.
Value MachineState::wrapped(Value value) const {
  if (convention_->word_size == 4)
    value.offset = value.is_constant() ? bits(value.offset, 31, 0) : sign_extend(value.offset, 32);
  return value;
}

Value MachineState::sum_of(const Operation& operation) const {
  Value base = registers_[operation.base];
  Value index = registers_[operation.index];
  if (operation.index == no_register && operation.offset == 0) return base;
  if (base.is_constant()) std::swap(base, index);
  if ((base.kind != Value::sum && base.kind != Value::frame) || !index.is_constant()) return {};
  base.offset += index.offset + static_cast<uint64_t>(operation.offset);
  return wrapped(base);
}

Value MachineState::loaded(const Operation& load) const {
  Value address = sum_of(load);
  // Counted from the frame record.
  const uint64_t offset = address.offset + frame_bias_;
  if (address.kind == Value::frame && offset == 0)
    return {.kind = Value::frame, .level = static_cast<uint8_t>(address.level + 1)};
  if (address.kind == Value::frame && offset == convention_->word_size)
    return {.kind = Value::outer_return, .level = address.level};
  if (address.kind != Value::sum) return {};
  if (const auto pointer = frame_pointer(); pointer && address.is_relative_to(convention_->stack_pointer) &&
                                            offset == registers_[*pointer].offset &&
                                            load.subject != *pointer && load.size == convention_->word_size)
    return {.kind = Value::frame, .level = 1};
  for (const FrameVariable& variable : frame_variables_)
    if (variable.address == address) return variable.content;
  if (address == return_slot_ && convention_->link_register != no_register)
    return {Value::sum, convention_->link_register, return_signature_};
  if (address.is_constant() && load.size == convention_->word_size &&
      code_around(*file_, address.offset).size() > 0) {
    const Bytes literal = file_->bytes_at(address.offset, load.size);
    return Value::constant(load.size == 4 ? peek<uint32_t>(literal, 0) : peek<uint64_t>(literal, 0));
  }
  if (load.size != convention_->word_size && address != return_slot_) return {};
  address.kind = Value::word;
  return address;
}

Value MachineState::result_of(const Operation& operation) const {
  Value value = registers_[operation.subject];
  switch (operation.kind) {
  case Operation::add: return sum_of(operation);
  case Operation::load: return loaded(operation);
  case Operation::subtract:
    value = registers_[operation.base];
    if (value.kind != Value::sum || !registers_[operation.index].is_constant()) return {};
    value.offset -= registers_[operation.index].offset;
    return wrapped(value);
  case Operation::insert:
    if (!value.is_constant()) return {};
    return Value::constant((value.offset & ~(uint64_t{0xffff} << operation.size)) |
                           static_cast<uint64_t>(operation.offset) << operation.size);
  case Operation::sign:
    // A recipe knows no other modifier than the stack pointer at entry.
    if (operation.offset != 0 && registers_[operation.base] != Value{Value::sum, convention_->stack_pointer})
      return {};
    value.signature = static_cast<uint8_t>(operation.offset);
    return value;
  default: return {};
  }
}

void MachineState::store(const Operation& store) {
  const Value address = sum_of(store);
  const Value& value = registers_[store.subject];
  const bool is_on_stack = address.is_relative_to(convention_->stack_pointer);
  const bool is_saved = return_slot_.kind != Value::unknown;
  if (is_on_stack && value == Value{Value::sum, store.subject}) saved_ |= set_of(store.subject);
  if (is_on_stack && is_saved) keep_frame_variable(address, value);
  if (is_return_address(value)) {
    if (is_saved) {
      if (address != return_slot_) misuse_ |= copied;
    } else if (is_on_stack) {
      return_slot_ = address;
      return_signature_ = value.signature;
    } else {
      misuse_ |= kept_off_stack;
    }
  } else if (is_saved && is_on_stack && return_slot_.offset - address.offset < store.size) {
    misuse_ |= replaced;
  }
}

void MachineState::forget(RegisterSet registers) {
  for (registers &= ~set_of(no_register); registers != 0; registers &= registers - 1)
    registers_[static_cast<size_t>(std::countr_zero(registers))] = {};
}

void MachineState::execute(const Instruction& instruction) {
  RegisterSet unexplained = instruction.writes;
  compared_ = {no_register, no_register};
  forget(set_of(destination, temporary));
  for (const Operation& operation : instruction.operations) {
    if (operation.kind == Operation::store) {
      store(operation);
    } else if (operation.kind == Operation::compare) {
      compared_ = {operation.base, operation.index};
    } else if (operation.subject != no_register) {
      registers_[operation.subject] = result_of(operation);
      unexplained &= ~set_of(operation.subject);
      if (is_return_address(registers_[operation.subject]) && operation.subject != destination &&
          operation.subject != convention_->link_register)
        misuse_ |= copied;
    }
  }
  forget(unexplained | (instruction.flow == Flow::call ? convention_->call_clobbered : 0));
  note_frame_bias();

  const Value& stack = registers_[convention_->stack_pointer];
  if (convention_->link_register != no_register && stack.is_relative_to(return_slot_.origin) &&
      static_cast<int64_t>(stack.offset - return_slot_.offset) > 0)
    return_slot_ = {};
}

bool MachineState::assume_equal() {
  Value& left = registers_[compared_[0]];
  const Value& right = registers_[compared_[1]];
  if (right.kind != Value::sum) return true;
  if (left.is_relative_to(right.origin)) return left == right;
  if (left.kind == Value::unknown) left = right;
  return true;
}

bool MachineState::merge(const MachineState& other) {
  bool has_changed = (other.misuse_ & ~misuse_) != 0 || (other.saved_ & ~saved_) != 0;
  misuse_ |= other.misuse_;
  saved_ |= other.saved_;
  const auto keep_if = [&](Value& value, bool agrees) {
    if (agrees || value.kind == Value::unknown) return;
    value = {};
    has_changed = true;
  };
  for (size_t i = 0; i < destination; i++) keep_if(registers_[i], registers_[i] == other.registers_[i]);
  keep_if(return_slot_, return_slot_ == other.return_slot_ && return_signature_ == other.return_signature_);
  for (size_t i = 0; i < frame_variables_.size(); i++)
    keep_if(frame_variables_[i].content,
            frame_variables_[i].address == other.frame_variables_[i].address &&
                frame_variables_[i].content == other.frame_variables_[i].content);
  compared_ = {no_register, no_register};
  return has_changed;
}

} // namespace tracer::arch
