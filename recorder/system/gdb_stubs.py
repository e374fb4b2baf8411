"""Makes gdb pass over the return stubs that lie between a traced call and its caller."""
from typing import Any, Iterable

import gdb  # type: ignore[import]


def is_stub(frame: Any) -> bool:
    return bool(frame.name() == "tracer_stubs")


class StubFilter:
    """Leaves them out of backtraces."""
    name = "tracer"
    priority = 100
    enabled = True

    def filter(self, frames: Iterable[Any]) -> Iterable[Any]:
        return (frame for frame in frames if not is_stub(frame.inferior_frame()))


class StubLeaver:
    """Carries a `finish`, `next` or `step` that has stopped in a stub on to where it would have stopped."""
    is_finishing = False

    def on_stop(self, event: Any) -> None:
        was_finishing, self.is_finishing = self.is_finishing, False
        if isinstance(event, (gdb.SignalEvent, gdb.BreakpointEvent)) or not is_stub(gdb.newest_frame()):
            return
        caller = gdb.newest_frame().older()
        line = gdb.find_pc_line(caller.pc())
        gdb.execute("finish", to_string=True)
        if not was_finishing and line.symtab and line.pc != gdb.newest_frame().pc():
            gdb.execute("next")


gdb.frame_filters[StubFilter.name] = StubFilter()
tracer_stub_leaver = StubLeaver()
gdb.events.stop.connect(tracer_stub_leaver.on_stop)
gdb.execute("define hook-finish\npython tracer_stub_leaver.is_finishing = True\nend")
