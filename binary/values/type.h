// The type of an argument or result: enough to tell where it travels, and how it reads.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace tracer::values {

/// The contents of a larger value are not recorded.
constexpr uint32_t max_value_size = 128;
constexpr uint32_t max_scalar_size = 16;
/// A type of this size or more is taken for damage.
constexpr uint32_t max_type_size = 1 << 24;

struct Type;

struct Member {
  std::string_view name; ///< Empty in a tuple or an array, and for a base class.
  const Type* type = nullptr;
  uint32_t offset = 0;
  uint8_t first_bit = 0; ///< A bit field starts this far into the byte at `offset`...
  uint8_t bit_count = 0; ///< ...and has this many bits.
  /// For a variant: the tag that chooses it. The one without stands for every other tag.
  std::optional<uint64_t> tag = {};

  bool fits_in(const Type& whole) const;
};

struct Enumerator {
  std::string_view name;
  uint64_t value = 0;
};

/// Where a string that knows its length keeps its two words.
struct CountedString {
  /// What a third word, right behind the length, is. Traces hold these numbers.
  enum Third : uint8_t { none, item_size, capacity };

  uint32_t pointer_offset = 0;
  uint32_t length_offset = 0;
  Third third = none;

  bool operator==(const CountedString&) const = default;
};

struct Type {
  /// Traces hold these numbers.
  enum Kind : uint8_t {
    unknown, ///< Not even its size, or how it is passed.
    signed_integer,
    unsigned_integer,
    hexadecimal,
    number_or_address, ///< Decimal if it is small.
    character,
    boolean,
    enumeration, ///< `element` is its integer type.
    pointer,     ///< What it points to is recorded if it has an `element`.
    function_pointer,
    c_string,
    string_reference, ///< Points to `element`, which has a `string`.
    real,
    x87_real,
    record,
    array,
    vector,   ///< An array that fits a vector register.
    overlay,  ///< A union.
    variants, ///< A Rust enum with data. Each member is a record that is as large as the whole.
    octal,
    record_start, ///< The members of a larger record that lie in its first `max_value_size` bytes.
    /// A library call's result, and then what tells more of it: errno, whose tag is the result that means
    /// failure, or the bytes that it has read.
    outcome,
    /// Flags, and an argument that is given only if they have a bit of its tag.
    optional_argument,
    kind_count,
  };

  Kind kind = unknown;
  uint32_t size = 0;
  uint32_t alignment = 1;
  /// It has a C++ destructor or copy constructor to call, so functions get its address.
  bool is_passed_by_address = false;
  bool is_rust_only = false;        ///< No `extern "C"` function would take it: a tuple or a slice, for one.
  bool is_volatile = false;         ///< In any part. It may be a device's registers, which reading changes.
  std::vector<Member> members = {}; ///< None if it is larger than `max_value_size`.
  std::vector<Enumerator> enumerators = {};
  const Type* element = nullptr;
  std::optional<Member> tag = {}; ///< Of `variants`.
  std::optional<CountedString> string = {};

  bool is_aggregate() const { return kind >= record && kind < kind_count && kind != octal; }
  bool is_real() const { return kind == real || kind == x87_real; }
};

/// Lives for ever. `size` is at most 16, and is also its alignment.
const Type& scalar_type(Type::Kind kind, uint32_t size);
inline const Type& unknown_type() { return scalar_type(Type::unknown, 0); }

/// libstdc++'s std::string, as far as its text goes.
const Type& cxx_string_type(uint32_t word_size);
const Type& cxx_string_reference_type(uint32_t word_size);

/// The scalars and vectors that a value is made of, with offsets from its start. A union's may overlap.
std::vector<Member> leaves_of(const Type& type);

} // namespace tracer::values
