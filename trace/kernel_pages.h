// The pages of ftrace's buffers, read by libtraceevent. This is all in the header, for the relay's sake.
#pragma once

extern "C" {
#include <event-parse.h>
#include <kbuffer.h>
}

#include <algorithm>
#include <cstdint>
#include <memory>
#include <span>
#include <string>

namespace tracer::trace {

/// Zero if the event has no such field.
inline uint64_t number_in(tep_format_field* field, const tep_record& record) {
  unsigned long long number = 0;
  if (field) tep_read_number_field(field, record.data, &number);
  return number;
}

/// The library trusts the formats and the pages.
class KernelPageReader {
public:
  /// `page_format` is the text of events/header_page.
  explicit KernelPageReader(std::string page_format) {
    tep_parse_header_page(formats(), page_format.data(), page_format.size(), sizeof(long));
    // The kernel's words may be larger than ours.
    const int word_size = tep_get_header_page_size(formats());
    tep_set_long_size(formats(), word_size);
    page_.reset(kbuffer_alloc(word_size == 8 ? KBUFFER_LSIZE_8 : KBUFFER_LSIZE_4, KBUFFER_ENDIAN_LITTLE));
  }

  tep_handle* formats() const { return formats_.get(); }

  /// Calls `lose(time, count)` if events are missing before the page, and then `take(record)` for each of its
  /// own. The count is zero if the kernel doesn't know it.
  template <typename Lose, typename Take>
  void read(std::span<uint8_t> page, Lose lose, Take take) {
    if (kbuffer_load_subbuffer(page_.get(), page.data()) != 0) return;
    tep_record record = {};
    const int missed = kbuffer_missed_events(page_.get());
    record.data = kbuffer_read_event(page_.get(), &record.ts);
    if (missed) lose(record.ts, static_cast<uint64_t>(std::max(missed, 0)));
    for (; record.data; record.data = kbuffer_next_event(page_.get(), &record.ts)) {
      record.size = kbuffer_event_size(page_.get());
      take(record);
    }
  }

  /// A tracepoint's fields, as its format prints them.
  std::string text_of(tep_record& record) const {
    trace_seq text;
    trace_seq_init(&text);
    tep_print_event(formats(), &text, &record, "%s", TEP_PRINT_INFO);
    std::string copy(text.buffer, text.len);
    trace_seq_destroy(&text);
    return copy;
  }

private:
  std::unique_ptr<tep_handle, void (*)(tep_handle*)> formats_{tep_alloc(), tep_free};
  std::unique_ptr<kbuffer, void (*)(kbuffer*)> page_{nullptr, kbuffer_free};
};

} // namespace tracer::trace
