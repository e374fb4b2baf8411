#include "views/text/graph_columns.h"

#include "views/text/duration_text.h"

namespace tracer::views {
namespace {

std::optional<uint64_t> time_in(const GraphColumns::Values& values, GraphField field) {
  using enum GraphField;
  if (field == total || field == self) return field == total ? values.total : values.self;
  if (field == busy) return values.samples.polls > 0 ? std::optional(values.samples.busy_time) : std::nullopt;
  if (values.samples.count == 0) return std::nullopt;
  const auto& times = field < self_avg ? values.samples.total : values.samples.self;
  if (field == total_avg || field == self_avg) return times.sum / values.samples.count;
  return field == total_min || field == self_min ? times.min : times.max;
}

} // namespace

void GraphColumns::write_heading(std::string_view last_column) {
  if (fields_.empty()) return;
  const std::string_view headings[] = {"TOTAL TIME", " SELF TIME", id_heading(), " TOTAL AVG",
                                       " TOTAL MIN", " TOTAL MAX", "  SELF AVG", "  SELF MIN",
                                       "  SELF MAX", " BUSY TIME", "     POLLS"};
  std::string_view margin = "# ";
  for (const GraphField field : fields_) {
    out_.print("{}{}", margin, headings[static_cast<size_t>(field)]);
    margin = "  ";
  }
  out_.print("   {}\n", last_column);
}

void GraphColumns::write(const Values& values) {
  for (const GraphField field : fields_) {
    out_.write("  ");
    if (field == GraphField::id)
      write_id(values.id);
    else if (field == GraphField::polls)
      out_.print("{:>{}}", values.samples.polls > 0 ? std::to_string(values.samples.polls) : "",
                 duration_column_width);
    else
      write_time(time_in(values, field));
  }
  if (!fields_.empty()) out_.write(" : ");
}

void GraphColumns::write_time(std::optional<uint64_t> time) {
  if (time)
    write_duration(out_, *time, color_);
  else
    out_.fill(duration_column_width, ' ');
}

void GraphColumns::write_id(std::optional<uint64_t> id) {
  if (!id)
    out_.fill(id_heading().size(), ' ');
  else if (id_ == Id::address)
    out_.print("{:12x}", *id);
  else
    out_.print("[{:6}]", *id);
}

} // namespace tracer::views
