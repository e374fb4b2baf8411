#pragma once

#include "binary/values/layout.h"
#include "trace/writer.h"

#include <unordered_map>

namespace tracer::trace {

/// Writes the records that value_layouts.h reads. Those that read the same are written once.
class ValueLayoutWriter {
public:
  explicit ValueLayoutWriter(Writer& writer) : writer_(writer) {}

  /// Its types must live as long as this does.
  uint32_t id_of(const values::Layout& layout);

private:
  using Ids = Numbering::Ids;

  uint32_t id_of(const values::Type& type);
  void put_member(std::string& out, const values::Member& member);
  template <typename Record>
  uint32_t write_once(Ids& ids, std::string description);

  Writer& writer_;
  std::unordered_map<const values::Type*, uint32_t> known_types_;
  Ids& type_ids_ = writer_.numbering().value_types;
  Ids& layout_ids_ = writer_.numbering().value_layouts;
};

} // namespace tracer::trace
