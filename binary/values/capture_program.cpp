#include "binary/values/capture_program.h"

#include "abi/ring.h"

#include <functional>
#include <span>

namespace tracer::values {
namespace {

using abi::Source;
using abi::Step;

/// The step that copies the word at an offset within some value, if it is in one piece.
using WordAt = std::function<std::optional<Step>(uint32_t offset)>;

/// How many of the places, from the first on, lie side by side.
uint8_t run_length(std::span<const Place> places) {
  uint8_t count = 1;
  while (count < places.size() && places[count] == places.front() + count) count++;
  return count;
}

bool holds_string(const Type& type) {
  return type.string || type.kind == Type::c_string || type.kind == Type::string_reference ||
         std::ranges::any_of(type.members, [](const Member& member) { return holds_string(*member.type); });
}

class Compiler {
public:
  Compiler(std::vector<Step>& steps, uint32_t word_size)
      : steps_(steps), word_size_(static_cast<uint8_t>(word_size)) {}

  void copy(const Value& value) {
    for (std::span<const Place> rest = value.bytes; !rest.empty();) {
      const Place first = rest.front();
      const uint8_t count = run_length(rest);
      rest = rest.subspan(count);
      if (first.space < Place::general) continue;
      // A whole register also serves a tail caller with a wider result.
      const bool is_widened = first.space == Place::general && first.index % word_size_ == 0;
      add({{source_of(first.space), is_widened ? std::max(count, word_size_) : count, 0, 0, first.index}});
    }
    if (!value.is_indirect || value.type->size > max_value_size) return;
    if (const auto address = word_in(value, 0))
      add({into(*address, abi::first_pointer_variable),
           {Source::pointee, static_cast<uint8_t>(value.type->size), abi::first_pointer_variable, 0, 0}});
  }

  void copy_pointees(const Value& value) {
    const WordAt words = [&](uint32_t offset) { return word_in(value, offset); };
    if (value.is_indirect)
      follow_into(*value.type, words(0), abi::first_pointer_variable);
    else
      follow(*value.type, 0, words, abi::first_pointer_variable);
  }

  void copy_format_arguments(const CallValues& call) {
    constexpr uint8_t variable = abi::first_pointer_variable;
    const auto format = word_in(call.arguments.back(), 0);
    if (!format) return;
    const auto named = static_cast<int32_t>(call.arguments.size());
    if (const auto list = word_in(call.format_list, 0))
      add({into(*format, variable),
           into(*list, variable + 1),
           {Source::listed_arguments, UINT8_MAX, variable, 0, 0}});
    else
      add({into(*format, variable), {Source::format_arguments, UINT8_MAX, variable, 0, named}});
  }

  void keep_result_address(const Value& address) {
    if (const auto length = word_in(address, word_size_)) add({into(*length, abi::length_variable)});
    if (const auto word = word_in(address, 0)) add({into(*word, abi::result_address_variable)});
  }

private:
  static Step into(Step step, uint8_t variable) {
    step.target = variable;
    return step;
  }

  std::optional<Step> word_in(const Value& value, uint32_t offset) const {
    if (offset >= value.bytes.size()) return std::nullopt;
    const Place first = value.bytes[offset];
    if (first.space < Place::general || run_length(std::span(value.bytes).subspan(offset)) < word_size_)
      return std::nullopt;
    return Step{source_of(first.space), word_size_, 0, 0, first.index};
  }

  /// All or none. Once an attachment is full, what remains shows as unavailable.
  bool add(std::initializer_list<Step> steps) {
    size_t size = size_;
    for (const Step& step : steps) size += 1 + step.size;
    if (size > abi::max_data_size) return false;
    size_ = size;
    for (const Step& step : steps) {
      // A step that sets a variable copies too, so an earlier plain copy of that word is of no use.
      if (step.source < Source::pointee) std::erase(steps_, into(step, abi::unused_variable));
      steps_.push_back(step);
    }
    return true;
  }

  void follow_into(const Type& type, std::optional<Step> address, uint8_t variable) {
    if (!address || !holds_string(type) || variable + 1 >= abi::variable_count) return;
    if (!add({into(*address, variable)})) return;
    follow(type, 0, words_behind(variable), variable + 1);
  }

  WordAt words_behind(uint8_t variable) const {
    return [=, this](uint32_t offset) {
      return Step{Source::pointee, word_size_, variable, 0, static_cast<int32_t>(offset)};
    };
  }

  void follow_pointer(const Type& pointee, std::optional<Step> address, uint8_t variable) {
    if (pointee.string) return follow_into(pointee, address, variable);
    if (address && add({into(*address, variable),
                        {Source::pointee, static_cast<uint8_t>(pointee.size), variable, 0, 0}}))
      follow(pointee, 0, words_behind(variable), variable + 1);
  }

  void follow_string(const CountedString& string, uint32_t offset, const WordAt& words, uint8_t variable) {
    const auto pointer = words(offset + string.pointer_offset);
    const auto length = words(offset + string.length_offset);
    if (!pointer || !length) return;
    const Step text{Source::counted_string, max_string_size, variable, 0, 0};
    if (string.third == CountedString::none) {
      add({into(*pointer, variable), into(*length, abi::length_variable), text});
    } else if (const auto third = words(offset + string.length_offset + word_size_)) {
      const Source change =
          string.third == CountedString::item_size ? Source::multiply_length : Source::limit_length;
      const auto operand = static_cast<uint8_t>(variable + 1);
      add({into(*pointer, variable),
           into(*length, abi::length_variable),
           into(*third, operand),
           {change, 0, operand, 0, 0},
           text});
    }
  }

  void follow(const Type& type, uint32_t offset, const WordAt& words, uint8_t variable) {
    if (type.string) {
      follow_string(*type.string, offset, words, variable);
    } else if (type.kind == Type::pointer && type.element) {
      follow_pointer(*type.element, words(offset), variable);
    } else if (type.kind == Type::c_string) {
      if (const auto pointer = words(offset))
        add({into(*pointer, variable), {Source::string, max_string_size + 1, variable, 0, 0}});
    } else if (type.kind == Type::string_reference) {
      follow_into(*type.element, words(offset), variable);
    } else if (type.kind != Type::overlay) {
      for (const Member& member : type.members) follow(*member.type, offset + member.offset, words, variable);
    }
  }

  std::vector<Step>& steps_;
  uint8_t word_size_;
  size_t size_ = 0;
};

} // namespace

CaptureProgram::CaptureProgram(const CallValues& values, uint32_t word_size)
    : wants_result(values.result.has_value()) {
  Compiler at_entry(entry, word_size);
  at_entry.keep_result_address(values.result_address);
  for (const Value& argument : values.arguments) at_entry.copy(argument);
  for (const Value& argument : values.arguments) at_entry.copy_pointees(argument);
  if (values.ends_in_format) at_entry.copy_format_arguments(values);
  if (!values.result) return;
  Compiler at_exit(exit, word_size);
  at_exit.copy(*values.result);
  at_exit.copy_pointees(*values.result);
}

std::string CaptureProgram::encode(uint32_t id) const {
  const abi::CaptureProgram header{id, static_cast<uint16_t>(entry.size()),
                                   static_cast<uint16_t>(exit.size()), wants_result};
  std::string bytes(reinterpret_cast<const char*>(&header), sizeof header);
  for (const std::vector<Step>* steps : {&entry, &exit})
    for (const Step& step : *steps) bytes.append(reinterpret_cast<const char*>(&step), sizeof step);
  return bytes;
}

} // namespace tracer::values
