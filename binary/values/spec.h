// A value as -A and -R describe it: `arg2/x32`, `fparg1%xmm3`, `retval/s`.
#pragma once

#include "binary/values/type.h"

#include <string>

namespace tracer::values {

struct Spec {
  enum Kind : uint8_t { argument, real_argument, result };

  Kind kind = argument;
  uint32_t number = 0; ///< From 1. Integer and floating-point arguments are counted apart.
  char format = 'd';
  uint32_t bits = 0; ///< Zero for the format's usual size.
  std::string register_name = {};
  uint32_t stack_word = 0; ///< From 1.
  std::string text = {};   ///< As it was typed.

  const Type& type(uint32_t word_size) const;
  /// As `Value::name`.
  std::string value_name() const;
  bool is_same_value(const Spec& other) const;
};

/// Nothing if `text` doesn't start as one does. Fails if it goes on wrongly.
std::optional<Spec> parse_spec(std::string_view text);

} // namespace tracer::values
