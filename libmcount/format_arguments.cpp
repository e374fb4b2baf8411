#include "libmcount/format_arguments.h"

#include "abi/values.h"
#include "libmcount/safe_reads.h"

namespace tracer::runtime {
namespace {

using Kind = abi::FormatArgument;

constexpr uint32_t word = sizeof(uintptr_t);
constexpr uint32_t header_size = 2;

constexpr auto read_object = [](uintptr_t address, auto& object) {
  uint8_t bytes[sizeof object + word];
  if (read_safely(bytes, address, sizeof object, Until::size) != sizeof object) return false;
  __builtin_memcpy(&object, bytes, sizeof object);
  return true;
};

/// Does what `va_arg` does, but gives each argument's address.
class Arguments {
public:
  explicit Arguments(const machine::VariadicAreas& areas) : areas_(areas) {}

  uintptr_t take_integer(uint32_t size) {
    const uint32_t slot = size < word ? word : size;
    const uintptr_t address = take(areas_.general, slot);
    return areas_.general <= areas_.general_end ? address : take_from_stack(slot);
  }

  uintptr_t take_real(uint32_t size) {
    if (machine::vector_arguments.size == 0) return take_integer(size);
    return areas_.vector < areas_.vector_end ? (areas_.vector += 16) - 16 : take_from_stack(size);
  }

  uintptr_t take_from_stack(uint32_t size) { return take(areas_.stack, size); }

private:
  static uintptr_t take(uintptr_t& next, uintptr_t size) {
    next = ((next + size - 1) & -size) + size;
    return next - size;
  }

  machine::VariadicAreas areas_;
};

/// A format, one character at a time.
class Format {
public:
  explicit Format(uintptr_t address) : address_(address) {}

  /// Zero at its end, and where it can be read no further.
  char peek() {
    constexpr uint32_t longest = 4096;
    if (next_ == size_) {
      done_ += size_;
      next_ = 0;
      size_ = done_ < longest ? read_safely(piece_, address_ + done_, piece_size, Until::zero_byte) : 0;
    }
    return is_cut() ? 0 : piece_[next_];
  }
  bool is_cut() const { return size_ == 0; }

  char take() {
    const char letter = peek();
    next_ += letter != 0;
    return letter;
  }

  bool take(const char* any_of) {
    for (const char letter = peek(); *any_of; any_of++)
      if (letter == *any_of) return take();
    return false;
  }

  bool is_at_digit() { return peek() >= '0' && peek() <= '9'; }

  uint32_t take_number() {
    constexpr uint32_t large = 1 << 20;
    uint32_t number = 0;
    while (is_at_digit()) number = (number < large ? number : large) * 10 + (take() - '0');
    return number;
  }

private:
  static constexpr uint32_t piece_size = 64;

  uintptr_t address_;
  uint32_t done_ = 0;
  uint32_t next_ = 0;
  uint32_t size_ = 0;
  uint8_t piece_[piece_size + word];
};

/// Each `copy_` returns false if no further argument can be told or has room.
class Copier {
public:
  Copier(uint8_t* output, uint32_t room, uintptr_t format, const machine::VariadicAreas& areas)
      : output_(output), room_(room - header_size), format_(format), arguments_(areas) {}

  uint32_t copy_all() {
    while (const char letter = format_.take())
      if (letter == '%' && !copy_conversion()) return give_up();
    return format_.is_cut() ? give_up() : used_;
  }

  uint32_t give_up() {
    add(Kind::rest, 0);
    return used_;
  }

private:
  static constexpr uint32_t no_precision = INT32_MAX;

  /// %[flags][width][.precision][length]letter. Numbered arguments, as in %2$s, end at the dollar sign.
  bool copy_conversion() {
    while (format_.take("-+ #0'I")) continue;
    uint32_t width = 0;
    uint32_t precision = no_precision;
    if (!copy_number(width) || (format_.take(".") && !copy_number(precision))) return false;

    uint32_t size = sizeof(int);
    bool is_long = false;
    bool is_longest = false;
    if (format_.take("h")) {
      size = format_.take("h") ? 1 : 2;
    } else if ((is_long = format_.take("l")) || format_.take("zZt")) {
      size = word;
    } else if (format_.take("j")) {
      size = sizeof(intmax_t);
    }
    if ((is_longest = format_.take("lLq"))) size = sizeof(long long);

    if (format_.take("di")) return copy_integer(Kind::signed_integer, size);
    if (format_.take("u")) return copy_integer(Kind::unsigned_integer, size);
    if (format_.take("xX")) return copy_integer(Kind::hexadecimal, size);
    if (format_.take("o")) return copy_integer(Kind::octal, size);
    if (format_.take("c")) return copy_integer(Kind::character, is_long ? sizeof(wchar_t) : 1);
    if (!is_long && format_.take("s")) return copy_string(precision);
    if (format_.take("pnsS")) return copy_integer(Kind::pointer, word);
    if (format_.take("fFeEgGaA")) return copy_real(is_longest);
    return format_.take("%m");
  }

  /// A width or a precision. A negative one comes out larger than `no_precision`.
  bool copy_number(uint32_t& number) {
    if (!format_.take("*")) {
      number = format_.take_number();
      return true;
    }
    if (format_.is_at_digit() || !copy_integer(Kind::signed_integer, sizeof number)) return false;
    __builtin_memcpy(&number, output_ + used_ - sizeof number, sizeof number);
    return true;
  }

  bool copy_integer(Kind kind, uint32_t size) { return copy(kind, arguments_.take_integer(size), size); }

  bool copy_real(bool is_long_double) {
    using enum machine::LongDouble;
    if (!is_long_double || machine::long_double == is_double)
      return copy(Kind::real, arguments_.take_real(8), 8);
    return machine::long_double == quad ? copy(Kind::real, arguments_.take_real(16), 16)
                                        : copy(Kind::x87_real, arguments_.take_from_stack(16), 10);
  }

  bool copy_string(uint32_t precision) {
    const uintptr_t slot = arguments_.take_integer(word);
    uintptr_t address = 0;
    if (!has_room(word) || !read_object(slot, address)) return false;
    const uint32_t most = least(abi::max_string_size, room_ - used_ - header_size - 1);
    const uint32_t size = read_safely(next_bytes(), address, least(precision, most + 1), Until::zero_byte);
    if (!address || (size == 0 && precision != 0)) return copy(Kind::bad_string, slot, word);
    if (size > 0 && next_bytes()[size - 1] == 0)
      add(Kind::string, size - 1);
    else
      add(size == precision && size <= most ? Kind::string : Kind::cut_string, least(size, most));
    return true;
  }

  bool copy(Kind kind, uintptr_t address, uint32_t size) {
    if (!has_room(size) || read_safely(next_bytes(), address, size, Until::size) != size) return false;
    add(kind, size);
    return true;
  }

  static uint32_t least(uint32_t a, uint32_t b) { return a < b ? a : b; }
  bool has_room(uint32_t size) const { return used_ + header_size + size <= room_; }
  uint8_t* next_bytes() const { return output_ + used_ + header_size; }

  /// Its bytes are in place already.
  void add(Kind kind, uint32_t size) {
    output_[used_] = static_cast<uint8_t>(kind);
    output_[used_ + 1] = size;
    used_ += header_size + size;
  }

  uint8_t* output_;
  uint32_t room_; ///< Without what `give_up` needs.
  uint32_t used_ = 0;
  Format format_;
  Arguments arguments_;
};

} // namespace

uint32_t copy_format_arguments(uint8_t* output, uint32_t room, uintptr_t format, const uintptr_t* registers,
                               uintptr_t frame_top, uint32_t named) {
  constexpr uint32_t count = sizeof machine::argument_registers;
  alignas(8) uintptr_t general[count];
  for (uint32_t i = 0; i < count; i++) general[i] = registers[machine::argument_registers[i]];
  machine::VectorRegisters vectors;
  if (machine::vector_arguments.size) machine::read_vectors(vectors, machine::vector_arguments.offset);
  const uintptr_t first_vector = address_of(vectors.bytes + machine::vector_arguments.offset);
  const uint32_t on_stack = named > count ? named - count : 0;
  return Copier(output, room, format,
                {address_of(general + (named - on_stack)), address_of(general + count), first_vector,
                 first_vector + machine::vector_arguments.size, frame_top + on_stack * word})
      .copy_all();
}

uint32_t copy_listed_arguments(uint8_t* output, uint32_t room, uintptr_t format, uintptr_t list) {
  machine::VariadicAreas areas{};
  const bool is_readable = machine::read_va_list(list, read_object, areas);
  Copier copier(output, room, format, areas);
  return is_readable ? copier.copy_all() : copier.give_up();
}

} // namespace tracer::runtime
