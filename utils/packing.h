// Values as bytes, for another process of the same build, which may run on another architecture.
//
// Numbers go as LEB128, containers after their size, and plain structs member by member. So a struct that
// gains a member needs no change here, and one that can't be packed doesn't compile.
#pragma once

#include "utils/byte_reader.h"

#include <deque>
#include <map>
#include <string>
#include <vector>

namespace tracer {

enum class Packing : uint8_t {
  by_parts,
  whole,   ///< As it lies, so it must be alike on every architecture. For unions, C arrays and bit fields.
  omitted, ///< It arrives with its default value.
};

template <typename Value>
inline constexpr Packing packing_of = Packing::by_parts;

namespace packing {

struct Anything {
  template <typename Value>
  operator Value() const;
};

template <typename Struct, typename... Members>
constexpr size_t count_members() {
  if constexpr (requires { Struct{Members()..., Anything()}; })
    return count_members<Struct, Members..., Anything>();
  else
    return sizeof...(Members);
}

/// A struct with constructors has to state it.
template <typename Struct>
inline constexpr size_t member_count = count_members<Struct>();

template <typename Struct, typename Visitor>
void visit_members(Struct& value, Visitor& visit) {
  constexpr size_t count = member_count<std::remove_const_t<Struct>>;
  static_assert(count >= 1 && count <= 24);
#define TRACER_VISIT(number, ...)                                                                            \
  if constexpr (count == (number)) {                                                                         \
    auto& [__VA_ARGS__] = value;                                                                             \
    visit(__VA_ARGS__);                                                                                      \
  }
  TRACER_VISIT(1, a)
  TRACER_VISIT(2, a, b)
  TRACER_VISIT(3, a, b, c)
  TRACER_VISIT(4, a, b, c, d)
  TRACER_VISIT(5, a, b, c, d, e)
  TRACER_VISIT(6, a, b, c, d, e, f)
  TRACER_VISIT(7, a, b, c, d, e, f, g)
  TRACER_VISIT(8, a, b, c, d, e, f, g, h)
  TRACER_VISIT(9, a, b, c, d, e, f, g, h, i)
  TRACER_VISIT(10, a, b, c, d, e, f, g, h, i, j)
  TRACER_VISIT(11, a, b, c, d, e, f, g, h, i, j, k)
  TRACER_VISIT(12, a, b, c, d, e, f, g, h, i, j, k, l)
  TRACER_VISIT(13, a, b, c, d, e, f, g, h, i, j, k, l, m)
  TRACER_VISIT(14, a, b, c, d, e, f, g, h, i, j, k, l, m, n)
  TRACER_VISIT(15, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o)
  TRACER_VISIT(16, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p)
  TRACER_VISIT(17, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q)
  TRACER_VISIT(18, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r)
  TRACER_VISIT(19, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s)
  TRACER_VISIT(20, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t)
  TRACER_VISIT(21, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t, u)
  TRACER_VISIT(22, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t, u, v)
  TRACER_VISIT(23, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t, u, v, w)
  TRACER_VISIT(24, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t, u, v, w, x)
#undef TRACER_VISIT
}

template <typename Value>
concept Number = std::is_integral_v<Value> || std::is_enum_v<Value>;
template <typename Value>
concept Text = std::is_same_v<Value, std::string> || std::is_same_v<Value, std::string_view>;
template <typename Value>
concept Shared = requires(Value value) {
  value.use_count();
};
template <typename Value>
concept Optional = requires(Value value) {
  value.has_value();
};
template <typename Value>
concept Container = requires(Value value) {
  value.begin();
};
template <typename Value>
concept Pair = requires {
  typename Value::first_type;
};

} // namespace packing

class Packer {
public:
  template <typename... Values>
  void operator()(const Values&... values) {
    (put(values), ...);
  }

  std::string bytes;

private:
  [[gnu::noinline]] void put_number(uint64_t number) {
    for (; number >= 0x80; number >>= 7) bytes.push_back(static_cast<char>(number | 0x80));
    bytes.push_back(static_cast<char>(number));
  }

  template <typename Value>
  void put(const Value& value) {
    using namespace packing;
    if constexpr (packing_of<Value> == Packing::omitted) {
    } else if constexpr (packing_of<Value> == Packing::whole) {
      bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
    } else if constexpr (Number<Value>) {
      put_number(static_cast<uint64_t>(value));
    } else if constexpr (Text<Value>) {
      put_number(value.size());
      bytes += value;
    } else if constexpr (std::is_pointer_v<Value>) {
      // Each object goes once. Null is number zero.
      const auto [known, is_new] = objects_.try_emplace(value, objects_.size());
      put_number(known->second);
      if (is_new) put(*value);
    } else if constexpr (Shared<Value> || Optional<Value>) {
      put_number(static_cast<bool>(value));
      if (value) put(*value);
    } else if constexpr (Container<Value>) {
      put_number(value.size());
      for (const auto& item : value) put(item);
    } else if constexpr (Pair<Value>) {
      (*this)(value.first, value.second);
    } else {
      visit_members(value, *this);
    }
  }

  std::map<const void*, size_t> objects_{{nullptr, 0}};
};

/// What pointers and string views refer to is copied, and lives for ever. Throws an `Error` on bad bytes.
class Unpacker {
public:
  explicit Unpacker(std::string_view bytes) : in_(as_bytes(bytes), "a message") {}

  template <typename... Values>
  void operator()(Values&... values) {
    (get(values), ...);
  }

  template <typename Value>
  Value take() {
    Value value{};
    get(value);
    return value;
  }

private:
  template <typename Object>
  static Object& new_lasting() {
    static std::deque<Object> objects;
    return objects.emplace_back();
  }

  [[gnu::noinline]] uint64_t get_number() { return in_.varint(); }

  template <typename Value>
  void get(Value& value) {
    using namespace packing;
    if constexpr (packing_of<Value> == Packing::omitted) {
    } else if constexpr (packing_of<Value> == Packing::whole) {
      value = in_.read<Value>();
    } else if constexpr (Number<Value>) {
      value = static_cast<Value>(get_number());
    } else if constexpr (std::is_same_v<Value, std::string>) {
      value = in_.text(get_number());
    } else if constexpr (Text<Value>) {
      const std::string_view text = in_.text(get_number());
      value = text.empty() ? Value() : new_lasting<std::string>() = text;
    } else if constexpr (std::is_pointer_v<Value>) {
      get_pointer(value);
    } else if constexpr (Shared<Value>) {
      using Object = std::remove_const_t<typename Value::element_type>;
      value = get_number() ? Value(new Object(take<Object>())) : nullptr;
    } else if constexpr (Optional<Value>) {
      get_number() ? get(value.emplace()) : value.reset();
    } else if constexpr (Container<Value>) {
      get_items(value);
    } else {
      visit_members(value, *this);
    }
  }

  template <typename Object>
  void get_pointer(const Object*& pointer) {
    const uint64_t number = get_number();
    if (number > objects_.size()) in_.fail_here("it names an object that hasn't come");
    if (number == objects_.size()) {
      auto& object = new_lasting<Object>();
      objects_.push_back(&object);
      get(object);
    }
    pointer = static_cast<const Object*>(objects_[number]);
  }

  template <typename Items>
  void get_items(Items& items) {
    uint64_t count = get_number();
    if constexpr (requires { items.clear(); }) items.clear();
    if constexpr (requires { typename Items::mapped_type; }) {
      for (; count > 0; count--) get(items[take<typename Items::key_type>()]);
    } else if constexpr (requires { items.emplace_back(); }) {
      for (; count > 0; count--) get(items.emplace_back());
    } else {
      for (auto& item : items) get(item);
    }
  }

  ByteReader in_;
  std::vector<const void*> objects_{nullptr};
};

template <typename... Values>
std::string pack(const Values&... values) {
  Packer packer;
  packer(values...);
  return std::move(packer.bytes);
}

template <typename Value>
Value unpack(std::string_view bytes) {
  return Unpacker(bytes).take<Value>();
}

} // namespace tracer
