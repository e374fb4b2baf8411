#include "recorder/modules/value_attachments.h"

#include "utils/byte_reader.h"

namespace tracer::recorder {

uint32_t ValueAttachments::add_program(values::CallValues values, values::CaptureProgram program) {
  values::Layout all{word_size_, {}, values.arguments};
  if (values.result) all.values.push_back(*values.result);
  needs_names_ = needs_names_ || has_pointers(all);
  captures_.push_back({std::move(values), std::move(program)});
  return static_cast<uint32_t>(captures_.size());
}

ValueAttachments::Capture* ValueAttachments::find(uint32_t program) {
  return program - 1 < captures_.size() ? &captures_[program - 1] : nullptr;
}

UsualLayout ValueAttachments::write(values::Layout layout) {
  if (layout.values.empty() && !layout.is_variadic && !layout.has_future()) return {UsualLayout::unwanted};
  const uint32_t id = layout_writer_.id_of(layout);
  if (id >= layouts_.size()) layouts_.resize(size_t{id} + 1);
  values::Pointers pointers(layout);
  may_have_pointers_[id < 0x80 ? id : id % 0x80 + 0x80] |= !pointers.empty();
  layouts_[id] = {std::move(layout), std::move(pointers)};
  return {id};
}

UsualLayout ValueAttachments::layout_for(const CapturedValues& captured, uint32_t own_program) {
  Capture* own = find(own_program);
  if (own && !captured.is_result) {
    if (!own->arguments)
      own->arguments =
          write({word_size_, own->program.entry, own->values.arguments, own->values.is_variadic});
    return *own->arguments;
  }
  const Capture* copier = find(captured.program);
  if (!own || !copier || !own->program.wants_result) return {UsualLayout::unwanted};
  const auto [entry, is_new] = own->results.try_emplace(captured.program);
  if (is_new) {
    values::Layout layout{word_size_, copier->program.exit};
    if (own->values.result) layout.values.push_back(*own->values.result);
    entry->second = write(std::move(layout));
  }
  return entry->second;
}

ValueAttachments::Attachment ValueAttachments::attachment_of(const CapturedValues& captured,
                                                             uint32_t own_program,
                                                             const AddressNames& names) {
  const UsualLayout layout = layout_for(captured, own_program);
  if (layout.id == UsualLayout::unwanted) return {{}, layout};
  attachment_.clear();
  trace::put_varint(attachment_, layout.id);
  attachment_.append(captured.bytes).append(names_for(layouts_[layout.id], captured.bytes, names));
  return {attachment_, layout};
}

trace::ValueRun ValueAttachments::with_names(const trace::ValueRun& run, const AddressNames& names) {
  size_t count = 0;
  for (const trace::ValueRun::Values& values : run.values) {
    if (!may_have_pointers_[static_cast<uint8_t>(*values.bytes)]) continue;
    ByteReader in(as_bytes(std::string_view(values.bytes, values.size)));
    const Written& written = layouts_[in.varint()];
    const std::string_view found = names_for(written, as_text(in.rest()), names);
    if (found.empty()) continue;
    if (count == 0) named_run_.assign(run.values.begin(), run.values.end());
    if (count == named_attachments_.size()) named_attachments_.emplace_back();
    std::string& named = named_attachments_[count++].assign(values.bytes, values.size).append(found);
    named.append(trace::ValueRun::slack, '\0');
    named_run_[&values - run.values.data()] = {values.event, named.data(), values.size + found.size()};
  }
  return count == 0 ? run : trace::ValueRun{run.calls, named_run_, run.sites};
}

/// Only now is it known what lies at an address.
std::string_view ValueAttachments::names_for(const Written& written, std::string_view output,
                                             const AddressNames& names) {
  constexpr size_t most_bytes = 4096;
  found_names_.clear();
  written.pointers.for_each(written.layout, output, [&](uint64_t address) {
    const std::string_view name = names.name_at(address);
    if (name.empty() || found_names_.size() + name.size() > most_bytes) return;
    trace::put_varint(found_names_, address);
    trace::put_field(found_names_, name);
  });
  return found_names_;
}

} // namespace tracer::recorder
