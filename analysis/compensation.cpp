#include "analysis/compensation.h"

#include "trace/value_costs.h"

#include <algorithm>
#include <utility>

namespace tracer::analysis {
namespace {

using trace::Event;

constexpr uint64_t picoseconds = 1000;

/// Half of a call's inside cost lies after its entry and half before its exit, and the outside cost lies
/// around them in the same way. A step that is shorter than its cost leaves a debt for the next ones, or a
/// coarse clock would bias the sums.
class CompensatedReader : public trace::EventReader {
public:
  CompensatedReader(std::unique_ptr<trace::EventReader> input, const trace::Catalog& catalog)
      : input_(std::move(input)), functions_(catalog.functions), inside_(catalog.call_cost->inside_ps / 2),
        outside_(catalog.call_cost->outside_ps / 2), most_debt_(64 * (inside_ + outside_) + picoseconds),
        value_costs_(catalog) {}

  std::span<const Event> next() override {
    const auto events = input_->next();
    moved_.assign(events.begin(), events.end());
    for (size_t i = 0; i < moved_.size(); ++i) {
      const bool has_arguments = i + 1 < moved_.size() && moved_[i + 1].kind == Event::Kind::arguments;
      if (moved_[i].kind == Event::Kind::result) add_result_cost(moved_[i]);
      if (has_arguments) add_arguments_cost(moved_[i + 1]);
      move_back(moved_[i]);
    }
    return moved_;
  }

  std::string_view bytes(const Event& value) const override { return input_->bytes(value); }

private:
  trace::ValueCosts::Cost cost_of(const Event& values) {
    const trace::ValueCosts::Cost cost = value_costs_.of({values.how, input_->bytes(values)});
    most_debt_ = std::max(most_debt_, 32 * (cost.inside_ps + cost.outside_ps));
    return cost;
  }

  /// Before their entry, which has their time.
  void add_arguments_cost(const Event& arguments) {
    const trace::ValueCosts::Cost cost = cost_of(arguments);
    debt_ += cost.outside_ps;
    next_debt_ += cost.inside_ps;
  }

  /// It has its exit's time, and so takes the call's last step in place of that.
  void add_result_cost(const Event& result) {
    const trace::ValueCosts::Cost cost = cost_of(result);
    debt_ += cost.inside_ps + inside_;
    next_debt_ += cost.outside_ps;
  }

  void move_back(Event& event) {
    const bool is_entry = event.kind == Event::Kind::entry;
    const bool ends_wait = in_wait_ && event.kind == Event::Kind::exit;
    in_wait_ = is_entry && functions_[event.function].pseudo == trace::PseudoKind::wait;
    if (is_entry) in_pseudo_function_ = functions_[event.function].kind == trace::FunctionKind::event;
    const bool is_plain = is_entry
                              ? event.opening() == trace::Opening::called
                              : event.kind == Event::Kind::exit && event.ending() == trace::Ending::returned;
    const bool is_hooked = is_plain && !in_pseudo_function_;
    if (event.kind == Event::Kind::exit) in_pseudo_function_ = false;

    const bool follows_result = std::exchange(is_after_result_, event.kind == Event::Kind::result);
    if (is_hooked && last_time_ && !follows_result) debt_ += is_entry ? outside_ : inside_;
    const uint64_t step = event.time - last_time_.value_or(event.time);
    if (ends_wait) shift_ += step; // All of it is the cost of tracing.
    const uint64_t paid = ends_wait ? 0 : std::min(debt_ / picoseconds, step);
    debt_ = std::min(debt_ - paid * picoseconds, most_debt_);
    if (is_hooked) debt_ += is_entry ? inside_ : outside_;
    debt_ += std::exchange(next_debt_, 0);
    last_time_ = event.time;
    event.time -= shift_ += paid;
  }

  std::unique_ptr<trace::EventReader> input_;
  const std::vector<trace::FunctionInfo>& functions_;
  uint64_t inside_; ///< Halves, in picoseconds.
  uint64_t outside_;
  uint64_t most_debt_; ///< So that a cost that was measured too high can't eat a later long call.
  trace::ValueCosts value_costs_;
  uint64_t debt_ = 0;
  uint64_t next_debt_ = 0; ///< What values have cost after the event at hand.
  uint64_t shift_ = 0;
  std::optional<uint64_t> last_time_;
  bool in_pseudo_function_ = false;
  bool in_wait_ = false;
  bool is_after_result_ = false;
  std::vector<Event> moved_;
};

} // namespace

std::unique_ptr<trace::EventReader> compensate_events(std::unique_ptr<trace::EventReader> input,
                                                      const trace::Catalog& catalog) {
  return std::make_unique<CompensatedReader>(std::move(input), catalog);
}

} // namespace tracer::analysis
