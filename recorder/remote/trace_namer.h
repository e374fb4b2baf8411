// A board knows its functions only by their addresses. This adds their names, as its trace arrives.
#pragma once

#include "trace/block_stream.h"
#include "trace/writer.h"

#include <map>

namespace tracer::recorder::remote {

struct Symbol {
  std::string name;
  uint32_t size = 0;
};

/// Of all functions that a recording may meet, by module and address.
using Symbols = std::map<trace::ModuleId, std::map<uint64_t, Symbol>>;

// For a trace that is collected later, they wait in the user's cache. `token` is as in `Launch`.
void keep_symbols(uint64_t token, const Symbols& symbols);
std::optional<Symbols> find_symbols(uint64_t token);

class TraceNamer {
public:
  /// `symbols` may still grow. After an earlier run, the trace has its header.
  TraceNamer(const Symbols& symbols, const trace::Sink& sink, uint32_t earlier_runs = 0);

  /// Takes the next bytes. Fails if they break the format.
  void add(std::string_view bytes);
  /// Writes these, and then the trace's end if that has come.
  void finish(const std::vector<trace::Property>& properties);

  bool has_calls() const { return has_calls_; }
  const std::optional<trace::SessionEnd>& end() const { return end_; }
  uint64_t bytes_written() const { return writer_.bytes_written() + passed_bytes_; }

private:
  void take_record(uint64_t type, std::string_view fields);

  const Symbols& symbols_;
  trace::Sink sink_;
  trace::Writer writer_;
  trace::BlockStream blocks_;
  std::optional<trace::SessionEnd> end_;
  uint64_t passed_bytes_ = 0; ///< Of the blocks that go on as they are.
  bool has_calls_ = false;
};

} // namespace tracer::recorder::remote
