#pragma once

#include "trace/file_index.h"

#include <unordered_map>

namespace tracer::trace {

/// Fills a FileIndex from records and chunk summaries. One that breaks the format throws an `Error`.
class CatalogBuilder {
public:
  explicit CatalogBuilder(FileIndex& index) : index_(index), catalog_(index.catalog) {}

  /// Takes the unpacked body of a records block.
  void add_records(std::string_view bytes);
  void add_chunk(const ChunkPlace& chunk);
  /// Makes every id valid, and works out the trace's time range.
  void finish();

private:
  void add_record(uint64_t type, std::string_view fields);
  void add(Session session);
  void add(const Function& function);
  void add(FunctionName name);
  void add(Thread thread);
  void add(Heartbeat heartbeat);
  template <typename Item>
  Item& slot(std::vector<Item>& table, uint32_t id);
  ThreadId thread_index(ThreadId id_in_file);
  ValueLayouts& value_layouts();

  FileIndex& index_;
  Catalog& catalog_;
  std::unordered_map<ThreadId, ThreadId> thread_indexes_;
  std::shared_ptr<ValueLayouts> value_layouts_;
  uint64_t missing_ids_ = 0;
};

} // namespace tracer::trace
