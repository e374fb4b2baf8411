#include "trace/uftrace/records.h"

namespace tracer::trace::uftrace {
namespace {

constexpr size_t alignment = 8;

} // namespace

std::optional<Record> RecordReader::peek() {
  const Bytes bytes = file_.peek(sizeof(Record));
  if (bytes.size() < sizeof(Record)) return std::nullopt;
  return ByteReader(bytes).read<Record>();
}

std::optional<Record> RecordReader::next() {
  std::optional<Record> record = peek();
  if (!record || !record->is_valid()) [[unlikely]] {
    const uint64_t start = position();
    skip_data(std::nullopt);
    damaged_bytes_ += position() - start;
    record = peek();
    if (!record) return std::nullopt;
  }
  file_.skip(sizeof(Record));
  if (record->type() != Record::Type::lost) last_time_ = record->time;
  return record;
}

bool RecordReader::skip_data(std::optional<size_t> expected_size) {
  for (size_t size = 0;; size += alignment) {
    const std::optional<Record> record = peek();
    if (size == expected_size && (!record || could_come_next(*record))) return true;
    if (record && is_surely_a_call(*record)) return false;
    const size_t step = file_.peek(alignment).size();
    if (step == 0) return false;
    file_.skip(step);
  }
}

/// Three bits of magic are too few to tell a record from data, so its time must fit too.
bool RecordReader::could_come_next(const Record& record) const {
  constexpr uint64_t year = uint64_t{365} * 24 * 3600 * 1'000'000'000;
  const bool has_no_time = record.type() == Record::Type::lost && record.time == 0;
  return record.is_valid() && (has_no_time || last_time_ == 0 || record.time - last_time_ < year);
}

bool RecordReader::is_surely_a_call(const Record& record) const {
  const bool is_call = record.type() == Record::Type::entry || record.type() == Record::Type::exit;
  return is_call && could_come_next(record) &&
         process_.image_at(record.time).find(record.address(), record.time);
}

} // namespace tracer::trace::uftrace
