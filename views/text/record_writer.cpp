#include "views/text/record_writer.h"

#include "utils/text.h"
#include "views/common/quoting.h"

namespace tracer::views {

RecordWriter::RecordWriter(Output& out, TableFormat format, std::vector<std::string> keys)
    : out_(out), is_json_(format == TableFormat::json), keys_(std::move(keys)) {
  out_.write(is_json_ ? "[" : join(keys_, ",") + "\n");
}

void RecordWriter::text(std::string_view value) { put(is_json_ ? json_string(value) : csv_field(value)); }

void RecordWriter::number(std::string_view digits) { put(is_json_ && digits.empty() ? "null" : digits); }

void RecordWriter::put(std::string_view value) {
  const size_t column = values_ % keys_.size();
  const bool is_last = column + 1 == keys_.size();
  if (is_json_) {
    const std::string_view before = column > 0 ? ", " : values_ > 0 ? ",\n{" : "\n{";
    out_.print("{}\"{}\": {}{}", before, keys_[column], value, is_last ? "}" : "");
  } else {
    out_.print("{}{}", value, is_last ? '\n' : ',');
  }
  ++values_;
}

void RecordWriter::finish() {
  if (is_json_) out_.write("\n]\n");
}

} // namespace tracer::views
