// A thread's file is a run of 16-byte records. Values or an event's data may follow one, padded to 8 bytes.
#pragma once

#include "trace/uftrace/tasks.h"
#include "trace/uftrace/window.h"

namespace tracer::trace::uftrace {

struct Record {
  enum class Type : uint8_t { entry, exit, lost, event };
  static constexpr uint32_t depth_limit = 1024; ///< The depth starts again from zero here.

  uint64_t time;
  uint64_t bits; ///< From the lowest: type 2, has data 1, magic 3, depth 10, address 48.

  Type type() const { return static_cast<Type>(bits & 3); }
  bool has_data() const { return bits & 4; }
  bool is_valid() const { return (bits >> 3 & 7) == 5 && time < uint64_t{1} << 62; }
  uint32_t depth() const { return (bits >> 6) % depth_limit; }
  /// Inside the function. For `lost`, how many records were.
  uint64_t address() const { return bits >> 16; }
};

class RecordReader {
public:
  RecordReader(std::unique_ptr<Input> input, const Process& process)
      : file_(std::move(input)), process_(process) {}

  /// Steps over damage. Nothing at the end.
  std::optional<Record> next();

  /// What follows the last record: its data, if it has any, and more.
  Bytes ahead(size_t count) { return file_.peek(count); }
  /// Steps over that data, wherever it ends. True if that is after `expected_size` bytes.
  bool skip_data(std::optional<size_t> expected_size);

  uint64_t position() const { return file_.position(); }
  uint64_t damaged_bytes() const { return damaged_bytes_; }

private:
  std::optional<Record> peek();
  bool could_come_next(const Record& record) const;
  bool is_surely_a_call(const Record& record) const;

  Window file_;
  const Process& process_;
  uint64_t last_time_ = 0;
  uint64_t damaged_bytes_ = 0;
};

} // namespace tracer::trace::uftrace
