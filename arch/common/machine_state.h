// What is known about the registers at some point, in terms of their values where the analysis began.
#pragma once

#include "arch/common/code_reader.h"

#include <array>

namespace tracer::arch {

struct Value {
  enum Kind : uint8_t {
    unknown,
    sum,          ///< The first value of `origin`, plus `offset`. A constant has no origin.
    word,         ///< What the memory at that sum held at first.
    frame,        ///< The frame pointer of the caller that is `level` calls up, plus `offset`.
    outer_return, ///< That caller's return address.
  };

  Kind kind = unknown;
  Register origin = no_register;
  uint8_t signature = 0; ///< The `abi::RecipeFlag` of the key that signed it.
  uint8_t level = 0;
  uint64_t offset = 0;

  static Value constant(uint64_t number) { return {.kind = sum, .offset = number}; }
  bool is_constant() const { return kind == sum && origin == no_register; }
  bool is_relative_to(Register base) const { return kind == sum && origin == base; }
  /// The fixed address that it was loaded from, such as a GOT slot.
  std::optional<uint64_t> slot() const {
    return kind == word && origin == no_register ? std::optional(offset) : std::nullopt;
  }

  bool operator==(const Value&) const = default;
};

class MachineState {
public:
  /// What the code has done with its return address, other than to save it, restore it and return.
  enum Misuse : uint8_t { copied = 1, replaced = 2, kept_off_stack = 4 };

  /// At a function's first instruction.
  explicit MachineState(const CodeReader& code);

  const Value& operator[](Register number) const { return registers_[number]; }
  bool is_return_address(const Value& value) const;
  /// Where the return address was first put on the stack, if it is still there.
  const Value& return_slot() const { return return_slot_; }
  uint8_t return_signature() const { return return_signature_; }
  /// The frame pointer, if it points to a frame record: its caller's value, with the return address above.
  std::optional<Register> frame_pointer() const;
  /// How far above the record it points. For gcc's ARM code that is a word.
  uint8_t frame_bias() const { return frame_bias_; }
  uint8_t misuse() const { return misuse_; }
  /// The registers whose first values were put on the stack.
  RegisterSet saved() const { return saved_; }

  /// A call counts up to its return.
  void execute(const Instruction& instruction);
  /// Learns that the registers just compared are equal. False if they can't be.
  bool assume_equal();
  /// Keeps what holds in both states, and tells whether that changed anything.
  bool merge(const MachineState& other);

private:
  /// A word on the stack that has held a frame pointer, as a variable of unoptimised code does.
  struct FrameVariable {
    Value address;
    Value content;
  };

  void note_frame_bias();
  void keep_frame_variable(const Value& address, const Value& content);
  Value wrapped(Value value) const;
  Value sum_of(const Operation& operation) const;
  Value loaded(const Operation& load) const;
  Value result_of(const Operation& operation) const;
  void store(const Operation& store);
  void forget(RegisterSet registers);

  const binary::ElfFile* file_;
  const Convention* convention_;
  std::array<Value, no_register + 1> registers_;
  Value return_slot_;
  std::array<FrameVariable, 2> frame_variables_;
  uint8_t frame_bias_ = 0;
  uint8_t return_signature_ = 0;
  uint8_t misuse_ = 0;
  RegisterSet saved_ = 0;
  std::array<Register, 2> compared_{no_register, no_register};
};

} // namespace tracer::arch
