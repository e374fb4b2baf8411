#include "recorder/modules/value_attachments.h"

#include "binary/values/printer.h"

namespace tracer::recorder {
namespace {

bool holds_function_pointer(const values::Value& value) {
  return std::ranges::any_of(leaves_of(*value.type), [](const values::Member& leaf) {
    return leaf.type->kind == values::Type::function_pointer;
  });
}

} // namespace

uint32_t ValueAttachments::add_program(values::CallValues values, values::CaptureProgram program) {
  needs_names_ |= std::ranges::any_of(values.arguments, holds_function_pointer) ||
                  (values.result && holds_function_pointer(*values.result));
  captures_.push_back({std::move(values), std::move(program)});
  return static_cast<uint32_t>(captures_.size());
}

ValueAttachments::Capture* ValueAttachments::find(uint32_t program) {
  return program - 1 < captures_.size() ? &captures_[program - 1] : nullptr;
}

ValueAttachments::Written ValueAttachments::write(values::Layout layout) {
  const bool is_wanted = !layout.values.empty() || layout.is_variadic || layout.has_future();
  const uint32_t id = is_wanted ? layout_writer_.id_of(layout) : UsualLayout::unwanted;
  std::erase_if(layout.values, std::not_fn(holds_function_pointer));
  return {id, std::move(layout)};
}

const ValueAttachments::Written* ValueAttachments::layout_for(const CapturedValues& captured,
                                                              uint32_t own_program) {
  Capture* own = find(own_program);
  if (!own) return nullptr;
  if (!captured.is_result) {
    if (!own->arguments)
      own->arguments =
          write({word_size_, own->program.entry, own->values.arguments, own->values.is_variadic});
    return &*own->arguments;
  }
  const Capture* copier = find(captured.program);
  if (!copier || !own->program.wants_result) return nullptr;
  const auto [entry, is_new] = own->results.try_emplace(captured.program);
  if (is_new) {
    values::Layout layout{word_size_, copier->program.exit};
    if (own->values.result) layout.values.push_back(*own->values.result);
    entry->second = write(std::move(layout));
  }
  return &entry->second;
}

ValueAttachments::Attachment ValueAttachments::attachment_of(const CapturedValues& captured,
                                                             uint32_t own_program,
                                                             const AddressNames& names) {
  const Written* layout = layout_for(captured, own_program);
  if (!layout || layout->id == UsualLayout::unwanted) return {{}, {UsualLayout::unwanted}};
  attachment_.clear();
  trace::put_varint(attachment_, layout->id);
  attachment_.append(captured.bytes);
  if (layout->to_name.values.empty()) return {attachment_, {layout->id}};

  // Only now is it known what lies at an address. The printer knows which pointers will show.
  attachment_.resize(attachment_.size() - snapshot_.load(layout->to_name, captured.bytes).size());
  std::string unused_text;
  values::print(unused_text, layout->to_name, snapshot_, [&](uint64_t address) {
    const std::string_view name = names.name_at(address);
    if (name.empty()) return name;
    trace::put_varint(attachment_, address);
    trace::put_field(attachment_, name);
    return name;
  });
  return {attachment_, {}};
}

} // namespace tracer::recorder
