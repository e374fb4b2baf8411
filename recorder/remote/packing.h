// Values as bytes. Plain ones go as they are, strings and lists after their size, and others field by field.
#pragma once

#include "recorder/remote/protocol.h"

namespace tracer::recorder::remote {

template <typename Value>
void put(std::string& out, const Value& value) {
  if constexpr (std::is_trivially_copyable_v<Value>) {
    out.append(reinterpret_cast<const char*>(&value), sizeof value);
  } else if constexpr (std::is_same_v<Value, std::string>) {
    put(out, static_cast<uint32_t>(value.size()));
    out += value;
  } else if constexpr (requires { value.size(); }) {
    put(out, static_cast<uint32_t>(value.size()));
    for (const auto& item : value) put(out, item);
  } else {
    std::apply([&](const auto&... field) { (put(out, field), ...); }, fields(const_cast<Value&>(value)));
  }
}

template <typename Value>
Value take(ByteReader& in) {
  Value value{};
  if constexpr (std::is_same_v<Value, bool>) {
    value = in.u8() != 0;
  } else if constexpr (std::is_trivially_copyable_v<Value>) {
    value = in.read<Value>();
  } else if constexpr (std::is_same_v<Value, std::string>) {
    value = in.text(in.u32());
  } else if constexpr (requires { value.size(); }) {
    for (uint32_t left = in.u32(); left; left--) value.push_back(take<typename Value::value_type>(in));
  } else {
    std::apply([&]<typename... Field>(Field&... field) { ((field = take<Field>(in)), ...); }, fields(value));
  }
  return value;
}

} // namespace tracer::recorder::remote
