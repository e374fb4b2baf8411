// How the runtime copies a call's arguments and result. The recorder compiles a program for each site:
//
//    | CaptureProgram | the steps for the entry | the steps for the exit |
//
// Each step copies some bytes. They are the data of an `enter_with_values` or `leave_with_values` event:
//
//    | count | the first step's bytes | count | the second step's bytes | ...
//
// Only a step that reads memory has a count. That is one byte, and is less than the step's size if the memory
// or the string ended early. Traces hold the steps and their output as they are.
#pragma once

#include <stdint.h>

namespace tracer::abi {

enum class Source : uint8_t {
  general_registers, ///< One word for each, in DWARF's order.
  /// x86-64: as FXSAVE stores them. ARM: d0 to d15. AArch64: q0 to q15.
  vector_registers,
  frame, ///< The memory around `Recipe::frame_top`.
  stack, ///< The memory above the stack pointer.
  /// What the entry's steps left in `result_address_variable`, and then what `length_variable` was by then.
  result_address,
  pointee,        ///< The memory that a variable points to.
  string,         ///< The same, up to and including a zero byte.
  counted_string, ///< The same, for as many bytes as `length_variable` says.
  /// The arguments for the printf format that a variable points to: see `FormatArgument`. They follow
  /// `offset` words of others.
  format_arguments,
  listed_arguments, ///< The same from a `va_list`, which is in the next variable.
  error_number,     ///< The low byte of errno, or zero if the runtime doesn't know where that is.
  // These two copy nothing, and change `length_variable`.
  multiply_length, ///< By a variable.
  limit_length,    ///< To a variable, and to zero if it is negative.
};

/// Each of a format's arguments is one of these, a byte with its size, and its bytes.
enum class FormatArgument : uint8_t {
  rest, ///< The remaining ones had no room, or weren't understood.
  signed_integer,
  unsigned_integer,
  hexadecimal,
  octal,
  character,
  pointer,
  real,
  x87_real,
  string,     ///< Without its zero byte.
  cut_string, ///< Its start.
  bad_string, ///< Its address.
};

/// Strings are cut after this many bytes.
inline constexpr uint8_t max_string_size = 128;

/// A step leaves its first word in a variable. The others hold the pointers that are being followed.
enum Variable : uint8_t {
  unused_variable,
  length_variable,
  result_address_variable,
  first_pointer_variable,
  variable_count = 8
};

struct Step {
  Source source;
  uint8_t size;
  uint8_t pointer; ///< The variable that it reads, such as the one that `pointee` starts from.
  uint8_t target;  ///< The variable that it sets.
  int32_t offset;

  constexpr bool has_count() const {
    return source > Source::vector_registers && source != Source::result_address &&
           source < Source::error_number;
  }
  /// It copies the address of a future: see trace/futures.h. That is kept apart from a result's address.
  constexpr bool is_of_future() const { return source < Source::pointee && pointer == future_mark; }
  bool operator==(const Step&) const = default;

  static constexpr uint8_t future_mark = 1; ///< As `pointer`, which those sources have no other use for.
};

struct CaptureProgram {
  uint32_t id;
  uint16_t entry_steps;
  uint16_t exit_steps;
  uint32_t wants_result; ///< Even with no steps.
};

/// The runtime shows what values cost by this many calls of an empty function for each of these, in turn.
inline constexpr uint32_t value_probe_calls = 40;
enum ValueProbe : uint32_t {
  register_argument,
  register_result,
  short_string,
  long_string,
  value_probe_count
};
/// The bytes that a string's call has beside its pointer.
inline constexpr uint32_t short_string_probe_size = 8;
inline constexpr uint32_t long_string_probe_size = 128;

static_assert(sizeof(Step) == 8 && sizeof(CaptureProgram) == 12);

} // namespace tracer::abi
