// Traces for tests, written by the real writer.
#pragma once

#include "analysis/trace_view.h"
#include "trace/chunk_encoder.h"

#include <map>
#include <sstream>

namespace tracer::test {

class ScriptedTrace {
public:
  trace::Writer& writer() { return writer_; }

  /// The name of a pseudo function makes one.
  trace::FunctionId function(const std::string& name) {
    const auto [entry, is_new] = ids_.try_emplace(name, 0);
    if (!is_new) return entry->second;
    if (const auto kind = trace::pseudo_kind_named(name); kind != trace::PseudoKind::unknown)
      return entry->second = writer_.add_pseudo_function(kind, pseudo_label(kind, name));
    entry->second = writer_.add_function(module_, 0x1000 + 16 * ids_.size());
    writer_.write(trace::FunctionName{entry->second, name, "/src/" + name.substr(0, 1) + ".c", 1});
    return entry->second;
  }

  trace::ChunkEncoder new_thread() { return {writer_, writer_.add_thread(next_tid_++, 100, 1, "prog")}; }

  /// Each word takes a microsecond: `f(` enters f, `)` leaves, `f` does both, `<1,2` gives arguments and `>3`
  /// a result. `+N` waits for N more, and `|` ends a chunk.
  ScriptedTrace& thread(const std::string& script) {
    trace::ChunkEncoder encoder = new_thread();
    std::istringstream words(script);
    uint64_t time = 1'000'000;
    for (std::string word; words >> word;) {
      if (word == "|") {
        encoder.flush();
      } else if (word[0] == '+') {
        time += 1000 * std::stoull(word);
      } else if (word[0] == '<') {
        encoder.attach(trace::format::Attachment::arguments, time, word.substr(1));
      } else if (word[0] == '>') {
        encoder.attach(trace::format::Attachment::result, time + 1000, word.substr(1));
      } else {
        if (word != ")") encoder.enter(function(word.substr(0, word.find('('))), time += 1000);
        if (!word.ends_with('(')) encoder.leave(time += 1000);
      }
    }
    encoder.flush();
    return *this;
  }

  std::string finish() {
    writer_.finish({});
    return bytes_;
  }

private:
  std::string bytes_;
  trace::Writer writer_{[this](std::string_view more) { bytes_ += more; }};
  trace::ModuleId module_ = writer_.add_module("/bin/prog", "");
  std::map<std::string, trace::FunctionId> ids_;
  uint32_t next_tid_ = 100;
};

inline analysis::TraceView view_of(ScriptedTrace& trace, const analysis::ViewOptions& options = {}) {
  return {trace::open_source_in_memory(trace.finish(), "t"), options};
}

} // namespace tracer::test
