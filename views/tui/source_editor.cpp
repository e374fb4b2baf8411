#include "views/tui/source_editor.h"

#include "utils/error.h"
#include "utils/file.h"
#include "utils/process.h"

namespace tracer::views::tui {

std::string SourceEditor::command_for(trace::FunctionId function) {
  if (!located_) located_.emplace(view_.catalog(), view_.options().naming, true);
  const auto& [file, line] = located_->source(function);
  if (file.empty()) fail("No source for {}: build it with -g, or use --with-syms", located_->name(function));
  if (!is_regular_file(file)) fail("The source is not on this machine: {}", file);
  // The name comes from the trace, and must not pass for an option.
  const std::string path = file.starts_with('/') ? file : "./" + file;
  return "${VISUAL:-${EDITOR:-vi}} " + shell_quoted({fmt::format("+{}", line), path});
}

} // namespace tracer::views::tui
