#include "binary/values/spec.h"

#include "utils/error.h"

#include <charconv>
#include <tuple>
#include <utility>

namespace tracer::values {
namespace {

constexpr uint32_t max_number = 100;
constexpr uint32_t x87_bits = 80;

class SpecReader {
public:
  explicit SpecReader(std::string_view text) : text_(text), rest_(text) {}

  std::optional<Spec> read() {
    if (take("retval"))
      spec_.kind = Spec::result;
    else if (take("fparg"))
      spec_ = {.kind = Spec::real_argument, .number = position("fparg"), .format = 'f'};
    else if (take("arg"))
      spec_.number = position("arg");
    else
      return std::nullopt;
    if (take("/")) read_format();
    if (spec_.kind != Spec::result && take("%")) read_place();
    if (!rest_.empty()) fail("'{}' can't end with '{}'", text_, rest_);
    spec_.text = text_;
    return spec_;
  }

private:
  bool take(std::string_view start) {
    if (!rest_.starts_with(start)) return false;
    rest_.remove_prefix(start.size());
    return true;
  }

  std::optional<uint32_t> take_number() {
    uint32_t number = UINT32_MAX;
    const char* end = std::from_chars(rest_.data(), rest_.data() + rest_.size(), number).ptr;
    if (end == rest_.data()) return std::nullopt;
    rest_.remove_prefix(static_cast<size_t>(end - rest_.data()));
    return number;
  }

  uint32_t position(std::string_view after) {
    const uint32_t number = take_number().value_or(0);
    if (number == 0 || number > max_number)
      fail("'{}' needs a number from 1 to {} after '{}'", text_, max_number, after);
    return number;
  }

  void read_format() {
    if (spec_.kind != Spec::real_argument) {
      if (rest_.empty() || std::string_view("diuxocsSpf").find(rest_.front()) == std::string_view::npos)
        fail("'{}' has no known format after the /: there are d, i, u, x, o, c, s, S, p and f", text_);
      spec_.format = rest_.front();
      rest_.remove_prefix(1);
    }
    const auto bits = take_number();
    if (!bits) return;
    spec_.bits = *bits;
    if (spec_.format == 'f' && bits != 32 && bits != 64 && bits != x87_bits)
      fail("the size in '{}' must be 32, 64 or 80", text_);
    if (spec_.format != 'f' && bits != 8 && bits != 16 && bits != 32 && bits != 64)
      fail("the size in '{}' must be 8, 16, 32 or 64", text_);
  }

  void read_place() {
    if (take("stack")) {
      take("+");
      spec_.stack_word = position("stack+");
    } else if (rest_.empty()) {
      fail("'{}' needs a register, or stack+N, after the %", text_);
    } else {
      spec_.register_name = std::exchange(rest_, {});
    }
  }

  std::string_view text_;
  std::string_view rest_;
  Spec spec_;
};

} // namespace

const Type& Spec::type(uint32_t word_size) const {
  const uint32_t size = bits ? bits / 8 : word_size;
  switch (format) {
  case 'i': return scalar_type(Type::signed_integer, size);
  case 'u': return scalar_type(Type::unsigned_integer, size);
  case 'x': return scalar_type(Type::hexadecimal, size);
  case 'o': return scalar_type(Type::octal, size);
  case 'c': return scalar_type(Type::character, bits ? size : 1);
  case 's': return scalar_type(Type::c_string, word_size);
  case 'S': return kind == result ? cxx_string_type(word_size) : cxx_string_reference_type(word_size);
  case 'p': return scalar_type(Type::function_pointer, word_size);
  case 'f':
    return bits == x87_bits ? scalar_type(Type::x87_real, 16) : scalar_type(Type::real, bits ? size : 8);
  default: return scalar_type(Type::number_or_address, size);
  }
}

std::string Spec::value_name() const {
  return fmt::format("@{}arg{}", kind == real_argument ? "fp" : "", number);
}

bool Spec::is_same_value(const Spec& other) const {
  return std::tie(kind, number, register_name, stack_word) ==
         std::tie(other.kind, other.number, other.register_name, other.stack_word);
}

std::optional<Spec> parse_spec(std::string_view text) { return SpecReader(text).read(); }

} // namespace tracer::values
