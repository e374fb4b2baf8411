#include "analysis/filtered_reader.h"

#include "trace/select/off_gaps.h"
#include "trace/select/stage.h"
#include "trace/value_layouts.h"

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
  void color(uint32_t conditions, uint64_t time) {
    events.push_back({time, conditions, Event::Kind::color, 0});
  }
  void attach(Attachment kind, uint64_t time, std::string_view bytes) {
    events.push_back(Event::attachment(kind, time, static_cast<uint32_t>(attachments.size())));
    attachments.emplace_back(bytes);
  }

  std::vector<Event> events;
  std::vector<std::string> attachments;
};

class FilteredReader : public trace::EventReader {
public:
  FilteredReader(std::unique_ptr<trace::EventReader> input, const select::Selection& selection,
                 const trace::Catalog& catalog, trace::FunctionId off_gap)
      : input_(std::move(input)), stage_(selection, layouts_of(catalog)),
        off_gaps_(selection, selection.tracing(), [off_gap] { return off_gap; }) {}

  std::span<const Event> next() override {
    passed_.events.clear();
    passed_.attachments.clear();
    select::OffGaps::Adapter<EventList> sink{off_gaps_, passed_};
    while (passed_.events.size() < events_per_batch) {
      if (unread_.empty()) unread_ = input_->next();
      if (unread_.empty()) break;
      const Event& event = unread_.front();
      unread_ = unread_.subspan(1);
      if (event.kind == Event::Kind::entry)
        stage_.enter(sink, event.function, event.time, event.opening());
      else if (event.kind == Event::Kind::exit)
        stage_.leave(sink, event.time, event.ending());
      else
        stage_.attach(sink, Attachment{event.how}, event.time, input_->bytes(event));
    }
    return passed_.events;
  }

  std::string_view bytes(const Event& value) const override { return passed_.attachments[value.function]; }

private:
  std::unique_ptr<trace::EventReader> input_;
  std::span<const Event> unread_;
  select::Stage stage_;
  select::OffGaps off_gaps_;
  EventList passed_;
};

} // namespace

select::LayoutFinder layouts_of(const trace::Catalog& catalog) {
  return [layouts = catalog.value_layouts](uint64_t id) { return layouts ? layouts->find(id) : nullptr; };
}

std::unique_ptr<trace::EventReader> filter_events(std::unique_ptr<trace::EventReader> input,
                                                  const select::Selection& selection,
                                                  const trace::Catalog& catalog, trace::FunctionId off_gap) {
  return std::make_unique<FilteredReader>(std::move(input), selection, catalog, off_gap);
}

} // namespace tracer::analysis
