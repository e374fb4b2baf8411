// What each arch/ISA/runtime/machine.h is told about a call, to say whether its assembly can take the next
// one from the same site. Each has these:
//
//   suits_assembly(call)   whether the frame is as the assembly assumes. If so:
//   site_key(call)         what the assembly compares the site with. `site_in_key` gives the site back
//   sp_in_entry(call)      what the assembly records as the entry's sp
//   frame_base(call)       the register's value from which it finds the frame of a call to drop
//   registers_for_values   a bit for each register that the assembly can copy. x86-64's takes any values
//   hash(site, caller)     the assembly's hash of an edge, or of a site alone
//   stub_entry             where C++ points a return address, within a stub
//
// For the arguments of variadic functions, each has `argument_registers`, `vector_arguments`, `long_double`
// and `read_va_list`.
#pragma once

#include "abi/layout.h"
#include "abi/recipe.h"

#include <signal.h>

namespace tracer::runtime::machine {

struct Call {
  uintptr_t site;
  abi::Hook hook;
  const abi::Recipe& recipe;
  const uintptr_t* registers; ///< By their DWARF numbers.
  uintptr_t return_slot;
  uintptr_t frame_top;
};

/// Where a signal has come.
struct Interruption {
  uintptr_t sp;
  stack_t alternate_stack;

  bool is_on_alternate_stack() const {
    return sp - reinterpret_cast<uintptr_t>(alternate_stack.ss_sp) < alternate_stack.ss_size;
  }
};

/// Where the variadic arguments are that haven't been taken yet. A vector register has 16 bytes here.
struct VariadicAreas {
  uintptr_t general, general_end;
  uintptr_t vector, vector_end;
  uintptr_t stack;
};

/// The bytes of `VectorRegisters` that hold variadic arguments.
struct VectorArguments {
  uint32_t offset, size;
};

enum class LongDouble { is_double, x87_on_stack, quad };

// The return paths in hooks.S, which stubs call.
extern "C" [[gnu::visibility("hidden")]] void tracer_return();
extern "C" [[gnu::visibility("hidden")]] void tracer_return_with_result();

} // namespace tracer::runtime::machine
