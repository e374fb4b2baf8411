// Numbers and text, written as source code would have them. Bytes are little-endian.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace tracer::values {

/// Of up to 16 bytes.
void append_integer(std::string& out, std::string_view bytes, bool is_signed);

double as_double(std::string_view bytes, bool is_x87);

/// The shortest digits that tell it from its neighbours. One wider than a double is rounded to that.
void append_real(std::string& out, std::string_view bytes, bool is_x87);

void append_character(std::string& out, uint64_t code, bool is_byte);

/// In quotes, with escapes for control characters and for bytes that aren't UTF-8.
void append_string(std::string& out, std::string_view text, bool is_cut);

} // namespace tracer::values
