// The input is a trace file. Its checksums are mended first, or no mutation would get past them.
#include "analysis/async/source.h"
#include "tests/fuzz/exercise_trace.h"
#include "trace/encoding.h"
#include "utils/error.h"

namespace {

using namespace tracer;
namespace format = trace::format;

/// Leaves alone a block whose body checksum is zero, so that damage is explored too.
void mend_block(std::string& file, size_t offset) {
  ByteReader header(as_bytes(file).subspan(offset));
  header.skip(format::block_marker.size());
  const auto type = static_cast<format::BlockType>(header.u16());
  const size_t summary_size = header.u16();
  const size_t body_size = header.u32();
  if (header.u32() == 0) return;
  header.u32();
  if (summary_size + body_size > header.remaining()) return;
  const std::string_view summary = header.text(summary_size);
  std::string block;
  trace::put_block(block, type, summary, header.text(body_size));
  file.replace(offset, block.size(), block);
}

void mend_checksums(std::string& file) {
  for (size_t at = 0; (at = file.find(format::block_marker, at)) != std::string::npos; ++at)
    if (file.size() - at >= format::block_header_size) mend_block(file, at);
}

/// These step over chunks, and hold calls back.
analysis::ViewOptions filtered() {
  analysis::ViewOptions options;
  options.filters.min_duration = 40;
  options.filters.hide_std = true;
  options.filters.functions = select::parse_rules("-T",
                                                  "puts@backtrace;worker@depth=2,trace_on;.@trace,if:arg1."
                                                  "path==\"a\"||*arg2<0||arg3&1||retval<0||errno==EIO",
                                                  0);
  options.range = analysis::TimeRange::parse("1us~2ms");
  options.naming.library_names = true;
  return options;
}

} // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  std::string file(as_text({data, size}));
  mend_checksums(file);
  analysis::ViewOptions compensated;
  compensated.compensate = true;
  analysis::ViewOptions async;
  async.follows_futures = true;
  for (const analysis::ViewOptions& options : {analysis::ViewOptions(), filtered(), compensated, async}) {
    try {
      auto source = trace::open_source_in_memory(file, "input");
      if (options.follows_futures) source = follow_futures(std::move(source), options);
      analysis::TraceView view(std::move(source), options);
      fuzz::exercise(view);
    } catch (const Error&) { // A refusal is a fine answer.
    }
  }
  return 0;
}
