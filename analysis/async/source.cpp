#include "analysis/async/source.h"

#include "analysis/async/poll_follower.h"
#include "trace/thread_reader.h"
#include "utils/error.h"
#include "utils/file.h"
#include "utils/text.h"

namespace tracer::analysis {
namespace {

class AsyncSource : public trace::StoredSource {
public:
  explicit AsyncSource(TraceView& recorded)
      : catalog_(recorded.catalog()),
        file_(trace::temporary_input([&](int fd) { write_tracks(recorded, fd); }, catalog_.name),
              catalog_.name) {
    catalog_.threads = file_.index.catalog.threads;
    catalog_.waits = nullptr; // They are of threads.
    catalog_.is_async = true;
  }

  trace::OpenFile& file() override { return file_; }
  const trace::Catalog& catalog() const override { return catalog_; }

  trace::FunctionId add_pseudo_function(trace::PseudoKind kind) override {
    return trace::add_pseudo_function(catalog_, kind);
  }

  std::unique_ptr<trace::EventReader> read_thread(trace::ThreadId thread,
                                                  const trace::ReadHints& hints) override {
    return std::make_unique<trace::ThreadReader>(file_, thread, hints);
  }

  std::vector<std::string> problems() const override { return problems_; }

private:
  void write_tracks(TraceView& recorded, int fd) {
    trace::Writer writer(
        [fd](std::string_view bytes) { write_all(fd, bytes, "a temporary file in $TMPDIR or /tmp"); });
    FutureNames names(recorded, catalog_.functions, writer);
    Tracks tracks(writer);
    Progress progress("Following the futures", recorded.unfiltered_calls());
    catalog_.run_starts.clear();
    recorded.for_each_run([&] {
      catalog_.run_starts.push_back(tracks.begin_run());
      PollFollower follower(recorded, names, tracks);
      walk_in_time_order(recorded, follower, {.progress = &progress});
      follower.finish();
    });
    tracks.flush();
    writer.finish({.time = catalog_.last_time});

    problems_ = recorded.problems();
    for (std::string& warning : names.warnings()) problems_.push_back(std::move(warning));
    for (const trace::Property& property : catalog_.properties)
      if (property.name == "filters" && may_hide_polls(property.value))
        problems_.push_back(fmt::format("it was recorded with {}. If that has left out polls, futures are "
                                        "missing or in parts; filter when reading instead",
                                        property.value));
  }

  /// Those that begin with --no- leave out library calls or events.
  static bool may_hide_polls(std::string_view filters) {
    return filters != "none" &&
           !std::ranges::all_of(split(filters, ' '), [](auto word) { return word.starts_with("--no-"); });
  }

  trace::Catalog catalog_;
  std::vector<std::string> problems_;
  trace::OpenFile file_;
};

} // namespace

std::unique_ptr<trace::Source> follow_futures(std::unique_ptr<trace::Source> recorded,
                                              const ViewOptions& options) {
  if (options.compensate) fail("--compensate works on threads, so it can't be combined with --async");
  if (!has_futures(recorded->catalog()))
    fail("--async: {} has no futures or coroutines. Their functions must be traced, by `tracer cargo`, -pg "
         "or -P, and the program must have its symbols",
         recorded->catalog().name);
  ViewOptions unfiltered;
  unfiltered.naming = options.naming;
  unfiltered.naming.source_lines = false;
  TraceView view(std::move(recorded), unfiltered);
  return std::make_unique<AsyncSource>(view);
}

} // namespace tracer::analysis
