#include "views/text/graph_columns.h"

#include "views/text/duration_text.h"

namespace tracer::views {

void GraphColumns::write_heading(std::string_view last_column) {
  if (fields_.empty()) return;
  const std::string_view headings[] = {"TOTAL TIME", " SELF TIME", id_heading()};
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
    else
      write_time(field == GraphField::total ? values.total : values.self);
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
