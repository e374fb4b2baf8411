#include "binary/values/related_values.h"

#include "binary/values/library_constants.h"

#include <deque>
#include <mutex>

namespace tracer::values {
namespace {

/// One copy of each, so that there are only a few dozen.
const Type* lasting(Type type) {
  static std::mutex mutex;
  static std::deque<Type> types;
  const auto is_same = [&](const Type& other) {
    const auto is_same_member = [](const Member& a, const Member& b) {
      return a.type == b.type && a.tag == b.tag;
    };
    return other.kind == type.kind && other.size == type.size && other.string == type.string &&
           std::ranges::equal(other.members, type.members, is_same_member);
  };
  const std::lock_guard lock(mutex);
  const auto found = std::ranges::find_if(types, is_same);
  return found != types.end() ? &*found : &types.emplace_back(std::move(type));
}

/// Puts `part` behind what `whole` has, and returns its offset.
uint32_t append_part(Value& whole, const Value& part) {
  const auto offset = static_cast<uint32_t>(whole.bytes.size());
  whole.bytes.insert(whole.bytes.end(), part.bytes.begin(), part.bytes.end());
  whole.bytes.resize(offset + part.type->size);
  return offset;
}

struct Part {
  Value value;
  std::optional<uint64_t> tag = {};
};

Value join_parts(Type::Kind kind, const std::vector<Part>& parts) {
  Value whole;
  Type type{.kind = kind};
  for (const auto& [value, tag] : parts)
    type.members.push_back({.name = {}, .type = value.type, .offset = append_part(whole, value), .tag = tag});
  type.size = static_cast<uint32_t>(whole.bytes.size());
  whole.type = lasting(std::move(type));
  return whole;
}

Value in_space(const Type& type, Place first) {
  Value value{&type};
  value.put(0, first, type.size);
  return value;
}

} // namespace

Value buffer(const Value& address, const Value& length, CountedString::Third third, const Value& third_word) {
  Value whole;
  const CountedString string{append_part(whole, address), append_part(whole, length), third};
  append_part(whole, third_word);
  whole.type =
      lasting({.kind = Type::record, .size = static_cast<uint32_t>(whole.bytes.size()), .string = string});
  return whole;
}

Value filled_buffer(CallValues& call, const Value& address, CountedString::Third third,
                    const Value& third_word) {
  const Place kept{Place::result_address, static_cast<int32_t>(append_part(call.result_address, address))};
  const Place kept_word{Place::result_address,
                        static_cast<int32_t>(append_part(call.result_address, third_word))};
  return buffer(in_space(*address.type, kept), call.result.value_or(Value()), third,
                in_space(*third_word.type, kept_word));
}

Value mode_for_open(const Value& flags, const Value& mode) {
  constexpr uint64_t create = 0100, temporary_file = 020000000;
  return join_parts(Type::optional_argument, {{flags}, {mode, create | temporary_file}});
}

Value outcome(const Value& result, std::optional<uint64_t> failure, bool has_errno,
              const std::optional<Value>& bytes_read) {
  std::vector<Part> parts{{result}};
  if (failure)
    parts.push_back(
        {has_errno ? in_space(error_byte_type(), {Place::error_number}) : Value{&error_byte_type()},
         failure});
  if (bytes_read) parts.push_back({*bytes_read});
  return join_parts(Type::outcome, parts);
}

} // namespace tracer::values
