#include "recorder/relay/outlet.h"

namespace tracer::recorder::remote {

Outlet::Outlet(Link& link, const Launch& launch) : link_(link), is_background_(launch.options.is_background) {
  if (is_kept(launch.options)) kept_.emplace(launch.kept_place);
}

void Outlet::write(std::string_view block) {
  if (!kept_) return link_.send_bytes(FrameKind::trace, block);
  kept_->append(block);
  ByteReader header(as_bytes(block.substr(trace::format::block_marker.size())));
  is_due_ |= header.read<trace::format::BlockType>() == trace::format::BlockType::chunk;
}

void Outlet::send_while_below(size_t backlog) {
  if (std::exchange(is_due_, false) && kept_) released_ = kept_->size();
  while (sent_ < released_ && has_reader() && link_.backlog() < backlog) {
    const auto size = static_cast<size_t>(std::min<uint64_t>(released_ - sent_, largest_backlog));
    link_.send_bytes(FrameKind::trace, kept_->read(sent_, size));
    link_.flush();
    sent_ += size;
  }
}

void Outlet::pump() { send_while_below(largest_backlog); }

void Outlet::send_all() {
  release();
  send_while_below(SIZE_MAX);
}

} // namespace tracer::recorder::remote
