// There is one thread. It reads the trace in short slices, and looks for keys between them.
#include "views/tui/browser.h"

#include "utils/error.h"
#include "utils/signal_names.h"
#include "utils/units.h"
#include "views/common/call_states.h"
#include "views/tui/calls_pane.h"
#include "views/tui/graph_pane.h"
#include "views/tui/info_lines.h"
#include "views/tui/prompt.h"
#include "views/tui/report_pane.h"
#include "views/tui/source_editor.h"
#include "views/tui/text_pane.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <deque>

namespace tracer::views::tui {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr size_t frame_rows = 3; ///< The tabs, the heading and the status.
constexpr auto loading_slice = 5ms;
/// Most of a pane's work fits in one slice, so no half-done screen is drawn.
constexpr auto pane_slice = 20ms;
constexpr auto refresh_interval = 100ms;

class Browser {
public:
  Browser(analysis::TraceView& view, const BrowserOptions& options)
      : screen_(options.color), context_(view, screen_.has_unicode()), editor_(view),
        report_(std::make_shared<ReportPane>(context_, options.columns, options.sort_keys)),
        history_{options.starts_in_report ? report_ : graph_} {}

  std::vector<std::string> run() {
    while (!history_.empty()) {
      context_.height = std::max(screen_.height(), frame_rows + 1) - frame_rows;
      if (std::exchange(context_.width, screen_.width()) != screen_.width()) pane().refresh();
      const bool has_orders = work();
      if (history_.empty()) break;
      if (has_orders || needs_drawing_) draw();
      const std::optional<Key> pressed = screen_.read_key(context_.profile.is_complete() && !is_busy());
      if (pressed) receive(*pressed);
      needs_drawing_ = pressed.has_value();
    }
    return warnings_;
  }

private:
  struct Tab {
    std::string_view label;
    std::shared_ptr<Pane> pane;
  };

  Pane& pane() const { return *history_.back(); }

  bool is_busy() const { return !history_.empty() && (pane().is_busy() || !waiting_.empty()); }

  /// Returns whether the screen is out of date.
  bool work() {
    const Clock::time_point start = Clock::now();
    if (is_busy()) {
      while (is_busy() && Clock::now() < start + pane_slice)
        if (pane().is_busy()) {
          pane().work();
        } else {
          press(waiting_.front());
          waiting_.pop_front();
        }
      return true;
    }
    if (context_.profile.is_complete() || needs_drawing_) return false;
    context_.profile.read_while([&] { return Clock::now() < start + loading_slice; });
    if (start < next_refresh_ && !context_.profile.is_complete()) return false;
    pane().refresh();
    // However large the graph grows, most of the time goes to reading.
    next_refresh_ = Clock::now() + refresh_interval + 4 * (Clock::now() - start);
    return true;
  }

  /// A key that starts from the cursor waits until the pane has put that in its place, and later keys wait
  /// behind it. Only those that give up don't.
  void receive(Key pressed) {
    if (pressed == key::hang_up) return history_.clear();
    const Action action = action_for(pressed);
    const bool may_be_text =
        prompt_ || std::ranges::any_of(waiting_, [](Key earlier) {
          return action_for(earlier) == Action::search || action_for(earlier) == Action::filter;
        });
    if (action == Action::clear || (action == Action::quit && !may_be_text)) waiting_.clear();
    const bool needs_cursor = prompt_ ? pressed == key::enter : starts_from_cursor(action);
    if (!waiting_.empty() || (needs_cursor && pane().is_busy())) return waiting_.push_back(pressed);
    press(pressed);
  }

  void press(Key pressed) {
    context_.message.clear();
    if (prompt_) return type(pressed);
    Action action = action_for(pressed);
    if (context_.search && action == Action::next_sibling) action = Action::next_match;
    if (context_.search && action == Action::previous_sibling) action = Action::previous_match;
    if (action == Action::toggle && history_.back() == report_) action = Action::function;
    const bool closes_help = action == Action::quit || action == Action::help || action == Action::clear;
    perform(history_.back() == help_ && closes_help ? Action::back : action);
  }

  void perform(Action action) {
    switch (action) {
    case Action::none: return;
    case Action::quit: return history_.clear();
    case Action::redraw: return screen_.invalidate();
    case Action::graph: return open(graph_);
    case Action::report: return open(report_);
    case Action::calls: return open(calls_);
    case Action::info: return open(info_);
    case Action::help: return open(help_);
    case Action::next_view: return open(tabs_[(current_tab() + 1) % tabs_.size()].pane);
    case Action::previous_view: return open(tabs_[(current_tab() + tabs_.size() - 1) % tabs_.size()].pane);
    case Action::back:
      if (history_.size() > 1) history_.pop_back();
      return pane().refresh();
    case Action::search: prompt_ = {'/'}; return;
    case Action::filter: prompt_ = {'&'}; return;
    case Action::next_match:
    case Action::previous_match:
      if (context_.search) pane().find(action == Action::next_match);
      return;
    case Action::clear:
      context_.search = context_.filter = {};
      pane().handle(action);
      return pane().refresh();
    case Action::function:
    case Action::report_function:
    case Action::slowest_call:
    case Action::edit: return follow_function(action);
    default: return pane().handle(action);
    }
  }

  void follow_function(Action action) {
    const std::optional<trace::FunctionId> function = pane().function();
    if (!function) {
      context_.message = "Move to a function first";
      return;
    }
    if (action == Action::edit) return edit(*function);
    context_.filter = {};
    if (action == Action::function) {
      open(std::make_shared<GraphPane>(context_, *function));
    } else if (action == Action::report_function) {
      open(report_);
      report_->select(*function);
    } else if (const auto& slowest = context_.profile.slowest_call(*function)) {
      open(calls_);
      calls_->select(*slowest);
      if (!context_.profile.is_complete()) context_.message = "The slowest so far";
    } else {
      context_.message = "No call of it has a duration";
    }
  }

  void edit(trace::FunctionId function) {
    try {
      if (!screen_.run(editor_.command_for(function))) context_.message = "The editor failed; check $EDITOR";
    } catch (const Error& error) {
      context_.message = error.what();
    }
  }

  void open(const std::shared_ptr<Pane>& next) {
    constexpr size_t longest_history = 32;
    if (history_.back() != next) history_.push_back(next);
    if (history_.size() > longest_history) history_.erase(history_.begin());
    next->refresh();
  }

  void type(Key pressed) {
    const Prompt::State state = prompt_->press(pressed);
    if (state == Prompt::State::open) return;
    const Prompt prompt = *std::exchange(prompt_, {});
    if (state == Prompt::State::cancelled) return;
    if (prompt.sign == '&') {
      context_.filter = Matcher(prompt.text);
      return pane().refresh();
    }
    if (!prompt.text.empty()) context_.search = Matcher(prompt.text);
    perform(Action::next_match);
  }

  /// A function's graph belongs to the first tab.
  size_t current_tab() const {
    return static_cast<size_t>(std::ranges::find(tabs_, history_.back(), &Tab::pane) - tabs_.begin()) %
           tabs_.size();
  }

  void draw() {
    for (std::string& warning : context_.view.take_warnings()) warnings_.push_back(std::move(warning));
    const size_t height = context_.height;
    std::vector<Line> rows = pane().visible_rows();
    const std::optional<size_t> selected = rows.empty() ? std::nullopt : pane().selected_row();
    if (rows.empty() && !pane().is_busy() && context_.profile.is_complete())
      rows.push_back(
          {{context_.filter ? " Nothing matches the filter; Esc drops it" : " No calls", Style::faint}});
    rows.resize(height);
    screen_.draw(0, tab_line(), {{"? help  q quit ", Style::faint}});
    screen_.draw(1, pane().heading());
    for (size_t row = 0; row < height; ++row) screen_.draw(2 + row, rows[row], {}, row == selected);
    screen_.draw(2 + height, status(), progress());
    screen_.show();
  }

  Line tab_line() const {
    Line line;
    for (const Tab& tab : tabs_) {
      const bool is_current = &tab == &tabs_[current_tab()] && history_.back() != help_;
      line.push_back({fmt::format(" {} ", tab.label), is_current ? Style::chosen_tab : Style::plain});
    }
    if (const auto& crashes = context_.deaths.crashes(); !crashes.empty())
      line.push_back({signal_name(static_cast<int>(crashes.front().signal)) + ' ', Style::hot});
    if (!context_.deadlocks.empty()) line.push_back({"deadlock ", Style::hot});
    if (!warnings_.empty()) line.push_back({format_count(warnings_.size(), "warning"), Style::warm});
    if (context_.filter) line.push_back({" &" + context_.filter.text(), Style::warm});
    return line;
  }

  Line status() const {
    if (prompt_) return {{prompt_->sign + prompt_->text}, {" ", Style::chosen_tab}};
    if (!context_.message.empty()) return {{' ' + context_.message, Style::warm}};
    if (const std::string text = pane().explanation(); !text.empty()) return {{' ' + text, Style::warm}};
    const std::optional<trace::FunctionId> function = pane().function();
    if (!function) return {{' ' + context_.view.catalog().name, Style::faint}};
    const analysis::Functions& functions = context_.view.functions();
    Line line = {{' ' + functions.name(*function), Style::accent}};
    for (const std::string& fact :
         {std::string(functions.module_name(*function)), functions.source_line(*function),
          std::string(meaning_of(functions.info(*function).pseudo))})
      if (!fact.empty()) line.push_back({std::string(context_.glyphs.separator) + fact, Style::faint});
    return line;
  }

  Line progress() const {
    constexpr size_t bar_cells = 16;
    if (pane().is_busy()) return {{" Looking... ", Style::warm}};
    if (context_.profile.is_complete()) return {{fmt::format(" {} ", pane().position()), Style::faint}};
    const double done = context_.profile.progress();
    return {{" Reading [", Style::warm},
            {context_.bar(done, bar_cells), Style::warm},
            {fmt::format("] {:2.0f}% ", 99 * done), Style::warm}};
  }

  Screen screen_;
  Context context_;
  SourceEditor editor_;
  std::vector<std::string> warnings_;
  std::shared_ptr<Pane> graph_ = std::make_shared<GraphPane>(context_);
  std::shared_ptr<ReportPane> report_;
  std::shared_ptr<CallsPane> calls_ = std::make_shared<CallsPane>(context_);
  std::shared_ptr<Pane> info_ = std::make_shared<TextPane>(context_, "About the trace", [this] {
    return describe_trace(context_.view, context_.deadlocks, warnings_, context_.width);
  });
  std::shared_ptr<Pane> help_ = std::make_shared<TextPane>(context_, "Keys", describe_keys);
  std::array<Tab, 4> tabs_ = {
      {{"Graph", graph_}, {"Report", report_}, {"Time order", calls_}, {"Info", info_}}};
  std::vector<std::shared_ptr<Pane>> history_; ///< The last is shown. Empty once the user has quit.
  std::deque<Key> waiting_;                    ///< The oldest first.
  std::optional<Prompt> prompt_;
  bool needs_drawing_ = true;
  Clock::time_point next_refresh_;
};

} // namespace

std::vector<std::string> browse(analysis::TraceView& view, const BrowserOptions& options) {
  return Browser(view, options).run();
}

} // namespace tracer::views::tui
