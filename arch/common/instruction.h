// An instruction of any machine, reduced to what it does to addresses and to the flow of control.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

namespace tracer::arch {

/// A general register's DWARF number, or one of the three below.
using Register = uint8_t;
constexpr Register destination = 32; ///< Where an indirect jump, call or return goes.
constexpr Register temporary = 33;   ///< Holds a value within one instruction.
constexpr Register no_register = 34; ///< Reads as zero.

using RegisterSet = uint64_t;

template <typename... Numbers>
constexpr RegisterSet set_of(Numbers... registers) {
  return ((RegisterSet{1} << registers) | ...);
}

constexpr RegisterSet registers_between(Register first, Register last) {
  return set_of(last + 1) - set_of(first);
}

struct Operation {
  enum Kind : uint8_t {
    add,      ///< subject = base + index + offset
    subtract, ///< subject = base - index
    insert,   ///< The 16 bits of subject from bit `size` on become `offset`.
    load,     ///< subject = the `size` bytes at base + index + offset
    store,    ///< The reverse.
    compare,  ///< Of base with index.
    sign,     ///< subject gets the signature that the `abi::RecipeFlag` in `offset` names, or loses its own.
  };

  Kind kind = add;
  Register subject = no_register;
  Register base = no_register;
  int64_t offset = 0;
  uint8_t size = 0;
  Register index = no_register;
};

/// A list that allocates only for the rare instruction with more than two.
class Operations {
public:
  const Operation* begin() const { return many_.empty() ? few_.data() : many_.data(); }
  const Operation* end() const { return begin() + size_; }
  Operation* begin() { return many_.empty() ? few_.data() : many_.data(); }
  Operation* end() { return begin() + size_; }
  size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  const Operation& operator[](size_t index) const { return begin()[index]; }
  const Operation& back() const { return end()[-1]; }

  void push_back(const Operation& operation) {
    if (size_ == few_.size()) many_.assign(few_.begin(), few_.end());
    if (size_ < few_.size())
      few_[size_] = operation;
    else
      many_.push_back(operation);
    size_++;
  }

private:
  std::array<Operation, 2> few_;
  std::vector<Operation> many_;
  size_t size_ = 0;
};

enum class Flow : uint8_t { next, jump, call, ret, trap };

/// The addresses of Thumb code are odd, here and wherever an address says what to decode.
struct Instruction {
  uint64_t address = 0;
  uint8_t size = 0;
  Flow flow = Flow::next;
  bool is_conditional = false;
  bool jumps_if_unequal = false;
  bool is_nop = false;
  uint8_t guarded_count = 0;       ///< Thumb's IT: how many of the next instructions are conditional.
  std::optional<uint64_t> target;  ///< Of a direct jump or call.
  std::optional<uint64_t> operand; ///< An address that it computes from its own.
  uint8_t operand_field = 0;       ///< x86-64: where in the instruction the distance to `operand` is.
  RegisterSet reads = 0;
  RegisterSet writes = 0; ///< Those that `operations` don't explain get an unknown value.
  Operations operations;

  uint64_t end() const { return address + size; }
  bool falls_through() const { return is_conditional || flow == Flow::next || flow == Flow::call; }

  void append(const Operation& operation) {
    operations.push_back(operation);
    reads |= set_of(operation.base, operation.index);
    if (operation.kind == Operation::store || operation.kind == Operation::insert)
      reads |= set_of(operation.subject);
    if (operation.kind != Operation::store) writes |= set_of(operation.subject);
  }

  /// The register that an indirect jump or call takes its destination from.
  std::optional<Register> destination_register() const {
    if (operations.size() != 1 || operations[0].kind != Operation::add) return std::nullopt;
    const Operation& copy = operations[0];
    if (copy.subject != destination || copy.index != no_register || copy.offset != 0) return std::nullopt;
    return copy.base;
  }
};

constexpr uint64_t thumb_bit = 1;

/// Bits `low` to `high` of `word`, inclusive.
constexpr uint32_t bits(uint64_t word, unsigned high, unsigned low) {
  return static_cast<uint32_t>((word >> low) & ((uint64_t{2} << (high - low)) - 1));
}

constexpr bool bit(uint64_t word, unsigned index) { return ((word >> index) & 1) != 0; }

/// The lowest `width` bits as a signed number, in the form that can be added to an address.
constexpr uint64_t sign_extend(uint64_t value, unsigned width) {
  return static_cast<uint64_t>(static_cast<int64_t>(value << (64 - width)) >> (64 - width));
}

} // namespace tracer::arch
