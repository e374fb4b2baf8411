// Reads numbers and strings as a condition has them, and as `replay` writes them.
#pragma once

#include "binary/values/lookup.h"

namespace tracer::select {

inline constexpr std::string_view word_letters =
    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_";

/// The size of the string or character in quotes that `text` starts with. Zero if there is none.
size_t quoted_size(std::string_view text);

/// A number, a character or a string. Nothing of it is there for any other text.
values::Found read_literal(std::string_view text);

/// For values that a trace holds as text: those of marks, counters and uftrace's traces.
values::Found look_up_in_text(const values::Operand& operand, std::string_view text);

} // namespace tracer::select
