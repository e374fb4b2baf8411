#include "utils/output.h"

#include "utils/error.h"

#include <cerrno>

namespace tracer {

Output::Output(int fd, std::string name) : fd_(fd), name_(std::move(name)) {}

Output::Output(std::string& text) : text_(&text) {}

Output::~Output() {
  try {
    flush();
  } catch (const std::exception&) { // Another error is already on its way to the user.
  }
}

void Output::flush() {
  const std::string_view pending(buffer_.data(), static_cast<size_t>(next_ - buffer_.data()));
  next_ = buffer_.data();
  deliver(pending);
}

void Output::set_filter(std::function<std::string(std::string_view)> filter) {
  flush();
  filter_ = std::move(filter);
}

void Output::make_room(size_t size) {
  flush();
  if (size > buffer_.size()) buffer_.resize(size);
  next_ = buffer_.data();
  end_ = next_ + buffer_.size();
}

void Output::write_unbuffered(std::string_view text) {
  flush();
  deliver(text);
}

void Output::write_formatted(fmt::string_view format, fmt::format_args args) {
  const size_t size = fmt::vformat_to_n(next_, room(), format, args).size;
  if (size > room()) fmt::vformat_to_n(reserve(size), size, format, args);
  next_ += size;
}

void Output::deliver(std::string_view bytes) {
  if (bytes.empty()) return;
  std::string filtered;
  if (filter_) bytes = filtered = filter_(bytes);
  if (text_) {
    text_->append(bytes);
    return;
  }
  const int error = write_fully(fd_, bytes);
  if (error == EPIPE) throw OutputClosed();
  const bool full = error == ENOSPC || error == EDQUOT;
  if (error)
    fail("cannot write to {}: {}{}", name_, errno_text(error),
         full ? ". Free some space there, or write somewhere else" : "");
}

} // namespace tracer
