#include "trace/block_stream.h"

#include "utils/error.h"

namespace tracer::trace {

void BlockStream::add(std::string_view bytes, const Taker& take) {
  std::string_view rest = unread_.append(bytes);
  if (rest.size() >= format::file_header_size && rest.starts_with(format::magic))
    rest.remove_prefix(format::file_header_size);
  for (;;) {
    const std::optional<BlockHeader> header = parse_block_header(rest);
    if (!header && rest.size() >= format::block_header_size + format::max_summary_size)
      fail("a block's header is damaged");
    if (!header || rest.size() < header->size() + header->body_size) break;
    const std::string_view block = rest.substr(0, header->size() + header->body_size);
    take(*header, block);
    rest.remove_prefix(block.size());
  }
  unread_.erase(0, unread_.size() - rest.size());
}

} // namespace tracer::trace
