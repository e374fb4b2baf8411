#include "trace/value_text.h"

#include "binary/values/printer.h"
#include "trace/decoding.h"
#include "trace/futures.h"
#include "trace/value_layouts.h"
#include "utils/error.h"

namespace tracer::trace {
namespace {

/// `names` has an address and a name for each function or variable that the values point to.
std::string_view name_at(std::string_view names, uint64_t address) {
  for (ByteReader in(as_bytes(names)); !in.at_end();) {
    const bool is_found = in.varint() == address;
    const std::string_view name = get_text(in);
    if (is_found) return name;
  }
  return {};
}

} // namespace

uint64_t call_site_id(std::string_view bytes) {
  try {
    return ByteReader(as_bytes(bytes)).varint();
  } catch (const Error&) {
    return UINT64_MAX;
  }
}

struct ValueText::Buffers {
  values::Snapshot snapshot;
  std::string text;
};

ValueText::ValueText(const Catalog& catalog)
    : layouts_(catalog.value_layouts.get()), has_times_(catalog.has_times()) {}
ValueText::ValueText(ValueText&&) noexcept = default;
ValueText::~ValueText() = default;

std::string_view ValueText::of(StoredValues values) {
  if (values.kind == format::arguments || values.kind == format::result) return values.bytes;
  if (!buffers_) buffers_ = std::make_unique<Buffers>();
  if (format::is_about_future(values.kind)) return buffers_->text = describe_future(values, has_times_);
  try {
    ByteReader in(as_bytes(values.bytes));
    const values::Layout* layout = layouts_ ? layouts_->find(in.varint()) : nullptr;
    if (!layout) return values::unavailable;
    if (layout->values.empty() && layout->has_future()) return {};
    const std::string_view names = buffers_->snapshot.load(*layout, as_text(in.rest()));
    buffers_->text.clear();
    values::print(buffers_->text, *layout, buffers_->snapshot,
                  [&](uint64_t address) { return name_at(names, address); });
    return buffers_->text;
  } catch (const Error&) { // They were cut short.
    return values::unavailable;
  }
}

} // namespace tracer::trace
