#include "views/web/assets.h"

#define WEB_FILE(name) ".incbin \"views/web/page/" name "\"\n"

// The scripts share one scope, and each comes after those whose classes and constants it needs at once.
// clang-format off
asm(".pushsection .rodata\n"
    ".globl tracer_page_markup, tracer_page_scripts\n"
    "tracer_page_markup:\n"
    WEB_FILE("page.html") ".ascii \"<style>\"\n" WEB_FILE("page.css") ".asciz \"</style>\"\n"
    "tracer_page_scripts:\n"
    WEB_FILE("data.js") WEB_FILE("text.js") WEB_FILE("colors.js") WEB_FILE("search.js") WEB_FILE("focus.js")
    WEB_FILE("gestures.js") WEB_FILE("chart.js") WEB_FILE("lanes.js") WEB_FILE("tracks.js")
    WEB_FILE("closer_look.js") WEB_FILE("timeline_painter.js") WEB_FILE("timeline.js") WEB_FILE("frames.js")
    WEB_FILE("flame_graph.js") WEB_FILE("histogram.js") WEB_FILE("table.js") WEB_FILE("details.js")
    WEB_FILE("waits.js") WEB_FILE("tabs.js") WEB_FILE("address.js") WEB_FILE("stretch.js")
    WEB_FILE("server.js") WEB_FILE("source.js") WEB_FILE("main.js")
    ".byte 0\n"
    ".popsection\n");
// clang-format on

extern "C" {
[[gnu::visibility("hidden")]] extern const char tracer_page_markup[];
[[gnu::visibility("hidden")]] extern const char tracer_page_scripts[];
}

namespace tracer::views::web {

std::string_view markup() { return tracer_page_markup; }
std::string_view scripts() { return tracer_page_scripts; }

} // namespace tracer::views::web
