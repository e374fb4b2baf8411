#include "views/web/serve/server.h"

#include "trace/file_state.h"
#include "trace/skimmer.h"
#include "utils/error.h"
#include "utils/process.h"
#include "utils/units.h"
#include "views/web/page.h"
#include "views/web/page_data.h"
#include "views/web/serve/overview.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <chrono>

namespace tracer::views::web {
namespace {

using Clock = std::chrono::steady_clock;

constexpr const char* json_type = "application/json";
/// Enough to fill a screen, and few enough for a browser to take in at once.
constexpr analysis::TimelineLimits stretch_limits = {.long_calls = 15'000,
                                                     .notable_calls = 5000,
                                                     .bursts = 30'000,
                                                     .value_bytes = 2'000'000,
                                                     .counters = 1000,
                                                     .counter_steps = 10'000};

/// It changes when the file grows or is replaced.
std::string stamp_of(const std::string& path) {
  struct stat status = {};
  if (stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return "";
  return fmt::format("{} {} {} {}", status.st_ino, status.st_size, status.st_mtim.tv_sec,
                     status.st_mtim.tv_nsec);
}

/// Under these options, what is shown of one call depends on the times or values of many others.
bool needs_every_event(const analysis::TraceView& view) {
  using select::Actions;
  return view.options().compensate ||
         view.selection().uses(Actions::caller | Actions::trace | Actions::sets_time | Actions::conditional);
}

/// Only for the threads that weren't read from end to end.
void write_coverage(Output& out, const std::vector<trace::Coverage>& coverage, uint64_t origin) {
  const auto elapsed = [&](uint64_t time) { return time - std::min(time, origin); };
  Comma between_threads;
  for (size_t thread = 0; thread < coverage.size(); ++thread) {
    const auto& [first, last, blocks] = coverage[thread];
    if (first == 0 && last == UINT64_MAX) continue;
    out.print(R"({}"{}":{{"first":{},"last":{},"blocks":[)", between_threads(), thread, elapsed(first),
              elapsed(last));
    Comma comma;
    for (const trace::Coverage::Block& block : blocks)
      out.print("{}[{},{},{}]", comma(), elapsed(block.start), elapsed(block.end), block.calls);
    out.write("]}");
  }
}

class TraceServer {
public:
  explicit TraceServer(const ServeOptions& options)
      : options_(options), files_(options.source_folders),
        overviews_(std::make_shared<OverviewMaker>(options)) {
    open();
    if (!options.other_path.empty())
      options.open(options.other_path); // Now, so that a failure ends the command.
    overviews_->latest(version_);
  }

  std::optional<Response> answer(const Request& request) {
    if (request.path.empty()) return Response{"text/html; charset=utf-8", make_served_page()};
    if (request.path == "status") return Response{json_type, status()};
    if (request.path == "stretch")
      return Response{json_type,
                      stretch(parse_count(request.field("from")), parse_count(request.field("to")))};
    const Overview overview = overviews_->latest(version_);
    if (request.path == "overview") return Response{json_type, overview.data ? *overview.data : "null"};
    if (request.path != "source") return {};
    if (!overview.sources) return Response{json_type, "null"};
    return Response{json_type,
                    overview.sources->listings(request.field("name"), request.field("source"), files_)};
  }

private:
  void open() {
    constexpr int rest_per_opening = 4;
    const auto start = Clock::now();
    stamp_ = stamp_of(options_.path);
    OpenedTrace opened = options_.open(options_.path);
    skimmer_.emplace(*opened.source);
    view_ = std::move(opened.view);
    ++version_;
    next_opening_ = Clock::now() + rest_per_opening * (Clock::now() - start);
  }

  void follow() {
    const std::string stamp = stamp_of(options_.path);
    if (stamp.empty() || stamp == stamp_ || Clock::now() < next_opening_) return;
    try {
      open();
      failure_.clear();
    } catch (const Error& error) {
      failure_ = error.what(); // The trace as it was is still open.
    }
  }

  std::string status() {
    const Fd file = try_open_file(options_.path, O_RDONLY | O_NONBLOCK);
    const bool is_recording = file && trace::find_recorder(file.get());
    follow();
    const trace::Catalog& catalog = view_->catalog();
    const analysis::TimeSpan range = view_->options().range.resolve(catalog);
    const auto elapsed = [&](uint64_t time) {
      return std::clamp(time, catalog.first_time, catalog.last_time) - catalog.first_time;
    };
    const Overview overview = overviews_->latest(version_);
    std::string paths = shown_text(shell_quoted({options_.path}));
    if (!options_.other_path.empty()) paths += "," + shown_text(shell_quoted({options_.other_path}));
    return fmt::format(R"({{"program":{},"paths":[{}],"origin":"{}","start":{},"end":{},"isRecording":{},)"
                       R"("version":{},"overviewVersion":{},"sourcesVersion":{},"failure":{}}})",
                       shown_text(program_name(catalog)), paths, catalog.first_time, elapsed(range.first),
                       elapsed(range.last), is_recording, version_, overview.version,
                       overview.sources_version, shown_text(failure_.empty() ? overview.failure : failure_));
  }

  std::string stretch(uint64_t from, uint64_t to) {
    if (from > to || to > trace::format::max_time) fail("there is no stretch from {} to {}", from, to);
    const uint64_t origin = view_->catalog().first_time;
    const analysis::TimeSpan span = {origin + from, origin + to};
    analysis::Timeline timeline;
    const auto read = [&] { timeline = build_timeline(*view_, span, stretch_limits); };
    std::vector<trace::Coverage> coverage;
    if (needs_every_event(*view_))
      read();
    else
      coverage = skimmer_->skim(view_->threads(), span.first, span.last, read);

    std::string json;
    Output out(json);
    out.print(R"({{"from":{},"to":{},"version":{},"coverage":{{)", from, to, version_);
    write_coverage(out, coverage, origin);
    out.write("},");
    write_stretch(out, *view_, timeline);
    out.put('}');
    out.flush();
    return json;
  }

  const ServeOptions& options_;
  SourceFiles files_;
  std::shared_ptr<OverviewMaker> overviews_;
  std::unique_ptr<analysis::TraceView> view_;
  std::optional<trace::Skimmer> skimmer_;
  std::string stamp_;
  uint64_t version_ = 0; ///< Counts the openings.
  Clock::time_point next_opening_;
  std::string failure_;
};

} // namespace

void serve(HttpServer& http, const ServeOptions& options, const std::function<void()>& announce) {
  TraceServer server(options);
  announce();
  http.run([&](const Request& request) { return server.answer(request); });
}

} // namespace tracer::views::web
