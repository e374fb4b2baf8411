#include "views/tui/pane.h"

#include "utils/units.h"

#include <algorithm>

namespace tracer::views::tui {
namespace {

size_t minus(size_t number, size_t amount) { return number - std::min(number, amount); }

} // namespace

void Pane::handle(Action action) {
  const size_t last = minus(size(), 1);
  const size_t page =
      action == Action::page_up || action == Action::page_down ? context_.height : (context_.height + 1) / 2;
  switch (action) {
  case Action::up: cursor_ = minus(cursor_, 1); break;
  case Action::down: cursor_ = std::min(cursor_ + 1, last); break;
  case Action::page_up:
  case Action::half_page_up: keep_cursor_at(minus(cursor_, page)); break;
  case Action::page_down:
  case Action::half_page_down: keep_cursor_at(std::min(cursor_ + page, last)); break;
  case Action::first: cursor_ = 0; break;
  case Action::last: cursor_ = last; break;
  case Action::centre: top_ = minus(cursor_, context_.height / 2); break;
  default: break;
  }
}

void Pane::find(bool forwards) {
  if (const auto found =
          find_in_ring(cursor_, size(), forwards, [this](size_t index) { return is_match(index); }))
    jump_to(*found);
}

bool Pane::is_match(size_t index) const {
  return std::ranges::count(row(index), Style::match, &Span::style) > 0;
}

std::optional<size_t> Pane::find_in_ring(size_t from, size_t size, bool forwards,
                                         const std::function<bool(size_t)>& matches) {
  for (size_t distance = 1; distance <= size; ++distance) {
    const size_t index = (forwards ? from + distance : from + size - distance) % size;
    if (matches(index)) return index;
  }
  context_.message = fmt::format("Nothing here matches '{}'", context_.search.text());
  return {};
}

void Pane::keep_cursor_at(size_t index) {
  top_ = minus(index, minus(cursor_, top_));
  cursor_ = index;
}

void Pane::jump_to(size_t index) {
  cursor_ = index;
  if (cursor_ < top_ || cursor_ >= top_ + context_.height) top_ = minus(cursor_, context_.height / 3);
}

size_t Pane::room_after(const Line& heading) const {
  size_t room = minus(context_.width, 2);
  for (size_t cell = 0; cell + 1 < heading.size(); ++cell) room = minus(room, heading[cell].text.size());
  return room;
}

std::vector<Line> Pane::visible_rows() {
  cursor_ = std::min(cursor_, minus(size(), 1));
  top_ = std::clamp(std::min(top_, minus(size(), context_.height)), minus(cursor_ + 1, context_.height),
                    cursor_);
  const size_t end = std::min(top_ + context_.height, size());
  if (top_ < end) lay_out();
  std::vector<Line> rows;
  for (size_t index = top_; index < end; ++index) rows.push_back(row(index));
  return rows;
}

std::optional<size_t> Pane::selected_row() const { return cursor_ - top_; }

std::string Pane::position() const {
  return fmt::format("{}/{}", format_count(std::min(cursor_ + 1, size())), format_count(size()));
}

} // namespace tracer::views::tui
