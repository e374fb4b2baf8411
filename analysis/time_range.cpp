#include "analysis/time_range.h"

#include "utils/checked.h"
#include "utils/text.h"
#include "utils/units.h"

namespace tracer::analysis {
namespace {

using trace::Event;

std::optional<TimeRange::Point> parse_point(std::string_view typed) {
  const std::string_view text = trim(typed);
  if (text.empty()) return {};
  const bool has_unit = text.find_first_not_of("0123456789.") != std::string_view::npos;
  return TimeRange::Point{parse_duration(std::string(text) + (has_unit ? "" : "s")), has_unit};
}

class ClippedReader : public trace::EventReader {
public:
  ClippedReader(std::unique_ptr<trace::EventReader> input, TimeSpan span)
      : input_(std::move(input)), span_(span), is_over_(span.first > span.last) {}

  std::span<const Event> next() override {
    passed_.clear();
    while (!is_over_ && passed_.empty()) {
      const auto events = input_->next();
      is_over_ = events.empty();
      for (size_t i = 0; !is_over_ && i < events.size(); ++i) is_over_ = !take(events[i]);
    }
    return passed_;
  }

  std::string_view bytes(const Event& value) const override { return input_->bytes(value); }

private:
  /// Returns false once the span is over.
  bool take(const Event& event) {
    if (event.time < span_.first) {
      if (event.kind == Event::Kind::entry) open_before_.push_back(event);
      if (event.kind == Event::Kind::exit) open_before_.pop_back();
      return true;
    }
    for (const Event& entry : open_before_) {
      const auto opening = is_new_call(entry.opening()) ? trace::Opening::start_unknown : entry.opening();
      pass(Event::entry(entry.function, span_.first, opening));
    }
    open_before_.clear();
    if (event.time <= span_.last) {
      pass(event);
      return true;
    }
    while (depth_ > 0) pass(Event::exit(span_.last, trace::Ending::still_running));
    return false;
  }

  void pass(const Event& event) {
    depth_ += (event.kind == Event::Kind::entry) - (event.kind == Event::Kind::exit);
    passed_.push_back(event);
  }

  std::unique_ptr<trace::EventReader> input_;
  TimeSpan span_;
  bool is_over_;
  std::vector<Event> open_before_;
  std::vector<Event> passed_;
  int64_t depth_ = 0;
};

} // namespace

TimeRange TimeRange::parse(std::string_view text) {
  const auto parts = split(text, '~');
  TimeRange range;
  if (parts.size() == 2) range = {parse_point(parts[0]), parse_point(parts[1])};
  if (!range.is_set()) fail("'{}' is not a range: write START~STOP, such as 10ms~20ms, 1s~ or ~500us", text);
  const auto& [from, to] = range;
  if (from && to && from->is_elapsed == to->is_elapsed && from->time > to->time)
    fail("'{}' stops before it starts", text);
  return range;
}

TimeSpan TimeRange::resolve(const trace::Catalog& catalog) const {
  const auto on_clock = [&](const Point& point) {
    return saturating_add(point.time, point.is_elapsed ? catalog.first_time : 0);
  };
  return {from ? on_clock(*from) : 0, to ? on_clock(*to) : UINT64_MAX};
}

std::string TimeRange::warning(const trace::Catalog& catalog) const {
  const TimeSpan span = resolve(catalog);
  if (std::max(span.first, catalog.first_time) <= std::min(span.last, catalog.last_time)) return "";
  return fmt::format("-r: the range is outside the trace, which lasts {}; a time with a unit counts from the "
                     "trace's start, and one without is a timestamp as in `replay -f time`",
                     format_duration(catalog.last_time - catalog.first_time));
}

std::unique_ptr<trace::EventReader> clip_events(std::unique_ptr<trace::EventReader> input, TimeSpan span) {
  return std::make_unique<ClippedReader>(std::move(input), span);
}

} // namespace tracer::analysis
