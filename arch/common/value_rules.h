// Where one machine's calling convention puts arguments and results, and how its instructions move them.
#pragma once

#include "arch/common/instruction_set.h"
#include "binary/values/value.h"

#include <span>

namespace tracer::arch {

using values::Place;
using values::Type;

/// Registers that are numbered alike, such as xmm0 to xmm15.
struct RegisterGroup {
  std::string_view name; ///< Their names' common start, or the whole name if there is only one.
  uint32_t first_number; ///< In DWARF.
  uint32_t count;
  Place first;
  uint32_t size;
};

struct Span {
  Place first;
  uint32_t size = 0;
};

/// How an instruction moves bytes, beyond what its `Operation`s say. Those know whole general registers only.
struct DataFlow {
  struct Copy {
    Place to;
    Span from;
  };
  struct Access {
    Span data; ///< Is `nowhere` for a store of something unknown.
    uint32_t offset;
    bool is_store;
  };

  std::vector<Copy> copies;
  /// If there are any, these stand for its loads and stores. Their offsets count from the first of those.
  std::vector<Access> accesses;
  std::vector<Span> overwritten; ///< Vector registers.
  bool is_opaque = false;        ///< It may write to any vector register, and anywhere in the stack frame.
};

/// Gives one call's result and arguments their places at the function's first instruction, in that order.
/// Nothing stands for a value whose place is uncertain, and then so are those of the arguments after it.
class Placer {
public:
  virtual ~Placer() = default;
  /// An indirect one has the place of its address at the entry.
  virtual std::optional<values::Value> result(const Type& type) = 0;
  virtual std::optional<values::Value> argument(const Type& type) = 0;

protected:
  /// The next stack slot.
  Place push(uint32_t size, uint32_t alignment) {
    const uint32_t start = (stack_size_ + alignment - 1) / alignment * alignment;
    stack_size_ = start + size;
    return {Place::frame, static_cast<int32_t>(start)};
  }
  bool has_pushed() const { return stack_size_ > 0; }

private:
  uint32_t stack_size_ = 0;
};

class ValueRules {
public:
  virtual ~ValueRules() = default;

  /// Fails for an unsupported machine.
  static std::unique_ptr<ValueRules> of(binary::Machine machine, bool is_soft_float);

  virtual std::unique_ptr<Placer> start_call(bool is_variadic) const = 0;
  virtual std::span<const RegisterGroup> registers() const = 0;
  /// The vector registers that take arguments. A hook finds them as its caller left them...
  virtual Span vector_arguments() const = 0;
  /// ...and so it does those that any call keeps.
  virtual bool is_kept_by_calls(Place vector_byte) const = 0;
  /// Where LLVM returns the first or second of some floating-point numbers.
  virtual Place real_result(uint32_t number, uint32_t size) const = 0;

  /// `code` starts with the instruction.
  virtual DataFlow data_flow(Bytes code, const Instruction& instruction) = 0;
  /// How much the hook takes off the stack, when its call follows this instruction.
  virtual uint32_t popped_by_hook(const Instruction& /*previous*/) const { return 0; }

  std::optional<Span> register_numbered(uint32_t dwarf_number) const;
  std::optional<Span> register_named(std::string_view name) const;
};

/// A value that lies in one piece, or whose address does.
values::Value value_at(const Type& type, Place first, uint32_t size, bool is_indirect = false);

/// For both ARM conventions: a floating-point number or vector, or up to four that are alike.
struct Homogeneous {
  uint32_t part_size;
  uint32_t count;
};
std::optional<Homogeneous> as_homogeneous(const Type& type);

/// Both ARM conventions pass over an alignment that is stated for a struct as a whole.
uint32_t natural_alignment(const Type& type);

} // namespace tracer::arch
