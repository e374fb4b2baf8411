#pragma once

#include "abi/recipe.h"
#include "arch/common/instruction.h"
#include "binary/elf_file.h"

#include <cstring>
#include <functional>

namespace tracer::arch {

/// The calling convention.
struct Convention {
  uint8_t word_size = 8;
  Register stack_pointer = no_register;
  Register link_register = no_register; ///< None where a call pushes its return address.
  RegisterSet arguments = 0;
  RegisterSet results = 0;
  RegisterSet call_clobbered = 0;
  /// What the dynamic linker may change on the way to a function that is not bound yet.
  RegisterSet binding_clobbered = 0;
  /// What the return stub changes, unless the function's prologue saves any of it.
  RegisterSet return_clobbered = 0;
  /// The registers that a recipe may start from, the best first.
  std::vector<Register> frame_bases;
  std::vector<Register> frame_pointers;

  /// The bytes that a call itself puts on the stack.
  int64_t pushed_by_call() const { return link_register == no_register ? word_size : 0; }
};

/// Bytes that would be a direct jump or call, if they are an instruction.
struct Branch {
  uint64_t address = 0;
  uint64_t end = 0;
  uint64_t target = 0;
  bool is_call = false;
  bool is_through_slot = false; ///< `target` is a word that holds the destination.
};

using BranchVisitor = std::function<void(const Branch&)>;

/// Reads one machine's code.
class InstructionSet {
public:
  virtual ~InstructionSet() = default;

  /// Fails if the file is for an unsupported machine.
  static std::unique_ptr<InstructionSet> of(const binary::ElfFile& file);

  virtual const Convention& convention() const = 0;

  /// Whether the file marks this function as counting on registers that the runtime's system calls change.
  virtual bool has_own_convention(uint64_t /*function*/) const { return false; }

  /// Where an instruction's bytes are.
  virtual uint64_t without_mode(uint64_t address) const { return address; }

  /// `code` starts with the instruction.
  virtual std::optional<Instruction> decode(Bytes code, uint64_t address) = 0;

  /// Tries every position in every mode, which is far quicker than decoding and misses nothing.
  virtual void scan_branches(Bytes code, uint64_t address, const BranchVisitor& visit) const = 0;

  /// The same for calls alone, in any order.
  virtual void scan_calls(Bytes code, uint64_t address, const BranchVisitor& visit) const {
    scan_branches(code, address, [&](const Branch& branch) {
      if (branch.is_call) visit(branch);
    });
  }

  /// For a function with no known start: an address from which on its code tells for certain where the return
  /// address is. `before` is the code that ends at `site`, where the hook returns to.
  virtual std::optional<uint64_t> find_prologue(Bytes before, uint64_t site, abi::Hook hook) const = 0;

  /// Whether a function's bytes hold anything like the ways in which compilers fetch the return address. This
  /// spares nearly all functions a decoding.
  virtual bool may_fetch_return_address(Bytes function) const = 0;
  /// The same for the caller's frame pointer, from the frame record.
  virtual bool may_follow_frames(Bytes function) const = 0;

  /// How many words below the frame pointer the prologue, which is `before`, has pushed a register. Or zero.
  virtual uint32_t spill_depth(Bytes /*before*/, Register /*pushed*/) const { return 0; }

  /// `site` with the mode of the call that ends there.
  virtual uint64_t with_mode_of_call(Bytes /*before*/, uint64_t site) const { return site; }
};

/// The number at `offset`, or zero if it is not all there.
template <typename T>
T peek(Bytes code, size_t offset) {
  T value{};
  if (offset <= code.size() && sizeof value <= code.size() - offset)
    std::memcpy(&value, code.data() + offset, sizeof value);
  return value;
}

} // namespace tracer::arch
