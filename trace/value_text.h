// The one place where a trace's arguments and results become text.
#pragma once

#include "trace/source.h"

namespace tracer::trace {

/// A call's arguments or its result, as the trace holds them.
struct StoredValues {
  uint8_t kind; ///< A `format::Attachment`.
  std::string_view bytes;
};

/// From the bytes of a `format::call_site`. No site has the id that damaged ones give.
uint64_t call_site_id(std::string_view bytes);

class ValueText {
public:
  explicit ValueText(const Catalog& catalog);
  ValueText(ValueText&&) noexcept;
  ~ValueText();

  /// As `replay` shows them. Valid until the next call, and no longer than `values` are.
  std::string_view of(StoredValues values);

private:
  struct Buffers;

  const ValueLayouts* layouts_;
  bool has_times_;
  std::unique_ptr<Buffers> buffers_; ///< Made when they are first needed.
};

} // namespace tracer::trace
