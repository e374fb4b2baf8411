#include "trace/value_layout_writer.h"

namespace tracer::trace {
namespace {

template <typename... Fields>
void put_each(std::string& out, const Fields&... fields) {
  (put_field(out, fields), ...);
}

bool is_for_later_readers(const values::Layout& layout) {
  const auto has_later_place = [](const values::Value& value) {
    return std::ranges::count(value.bytes, values::Place::error_number, &values::Place::space) > 0;
  };
  return std::ranges::any_of(layout.values, has_later_place) ||
         std::ranges::any_of(layout.steps,
                             [](const abi::Step& step) { return step.source > abi::Source::counted_string; });
}

} // namespace

template <typename Record>
uint32_t ValueLayoutWriter::write_once(Ids& ids, std::string description) {
  const auto [entry, is_new] = ids.try_emplace(std::move(description), ids.size());
  if (is_new) writer_.write(Record{entry->second, entry->first});
  return entry->second;
}

void ValueLayoutWriter::put_member(std::string& out, const values::Member& member) {
  put_each(out, member.name, id_of(*member.type), member.offset, member.first_bit, member.bit_count,
           member.tag.has_value());
  if (member.tag) put_field(out, *member.tag);
}

uint32_t ValueLayoutWriter::id_of(const values::Type& type) {
  if (const auto known = known_types_.find(&type); known != known_types_.end()) return known->second;
  std::string out;
  put_each(out, type.kind, type.size, type.element != nullptr);
  if (type.element) put_field(out, id_of(*type.element));
  put_field(out, type.string.has_value());
  if (type.string) put_each(out, type.string->pointer_offset, type.string->length_offset);
  put_field(out, type.tag.has_value());
  if (type.tag) put_member(out, *type.tag);
  put_field(out, type.members.size());
  for (const values::Member& member : type.members) put_member(out, member);
  put_field(out, type.enumerators.size());
  for (const values::Enumerator& each : type.enumerators) put_each(out, each.name, each.value);
  if (type.string && type.string->third) put_field(out, type.string->third);
  return known_types_[&type] = write_once<ValueType>(type_ids_, std::move(out));
}

uint32_t ValueLayoutWriter::id_of(const values::Layout& layout) {
  std::string out;
  put_each(out, layout.word_size, layout.is_variadic, layout.steps.size());
  for (const abi::Step& step : layout.steps)
    put_each(out, step.source, step.size, step.pointer, step.target, static_cast<uint32_t>(step.offset));
  put_field(out, layout.values.size());
  for (const values::Value& value : layout.values) {
    put_each(out, id_of(*value.type), value.is_indirect, value.bytes.size());
    for (const values::Place place : value.bytes)
      put_each(out, place.space, static_cast<uint32_t>(place.index), place.is_lowest_bit);
  }
  for (const values::Value& value : layout.values) put_field(out, value.name);
  return is_for_later_readers(layout) ? write_once<LaterValueLayout>(layout_ids_, std::move(out))
                                      : write_once<ValueLayout>(layout_ids_, std::move(out));
}

} // namespace tracer::trace
