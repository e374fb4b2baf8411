#include "analysis/filtered_reader.h"

#include "trace/select/stage.h"

namespace tracer::analysis {
namespace {

using trace::Event;
using trace::format::Attachment;

constexpr size_t events_per_batch = 256;

struct EventList {
  void enter(trace::FunctionId function, uint64_t time, trace::Opening opening) {
    events.push_back(Event::entry(function, time, opening));
  }
  void leave(uint64_t time, trace::Ending ending) { events.push_back(Event::exit(time, ending)); }
  void caller(trace::FunctionId function, uint64_t time) {
    events.push_back({time, function, Event::Kind::caller, 0});
  }
  void attach(Attachment kind, uint64_t time, std::string_view bytes) {
    const auto event_kind = is_result(kind) ? Event::Kind::result : Event::Kind::arguments;
    events.push_back(
        {time, static_cast<trace::FunctionId>(attachments.size()), event_kind, static_cast<uint8_t>(kind)});
    attachments.emplace_back(bytes);
  }

  std::vector<Event> events;
  std::vector<std::string> attachments;
};

class FilteredReader : public trace::EventReader {
public:
  FilteredReader(std::unique_ptr<trace::EventReader> input, const select::Selection& selection)
      : input_(std::move(input)), stage_(selection) {}

  std::span<const Event> next() override {
    passed_.events.clear();
    passed_.attachments.clear();
    while (passed_.events.size() < events_per_batch) {
      if (unread_.empty()) unread_ = input_->next();
      if (unread_.empty()) break;
      const Event& event = unread_.front();
      unread_ = unread_.subspan(1);
      if (event.kind == Event::Kind::entry)
        stage_.enter(passed_, event.function, event.time, event.opening());
      else if (event.kind == Event::Kind::exit)
        stage_.leave(passed_, event.time, event.ending());
      else
        stage_.attach(passed_, Attachment{event.how}, event.time, input_->bytes(event));
    }
    return passed_.events;
  }

  std::string_view bytes(const Event& value) const override { return passed_.attachments[value.function]; }

private:
  std::unique_ptr<trace::EventReader> input_;
  std::span<const Event> unread_;
  select::Stage stage_;
  EventList passed_;
};

} // namespace

std::unique_ptr<trace::EventReader> filter_events(std::unique_ptr<trace::EventReader> input,
                                                  const select::Selection& selection) {
  return std::make_unique<FilteredReader>(std::move(input), selection);
}

} // namespace tracer::analysis
