"""One session of `record --gdb`, which must go the same wherever the program runs."""
import re
import shlex

from .process import Word
from .targets import Target
from .tracer import Tracer

# Each command, and what gdb must then show.
SESSION = [("break steps.c:4", "Breakpoint 1"),
           ("continue", r"leaf \(n=5\)"),
           ("backtrace", r"\A#0 +leaf .*\n#\d.* middle .*:8\n#\d.* main .*:14\n\Z"),
           ("delete", ""),
           ("next", r"\A5\t"),
           ("finish", r"Value returned is \$1 = 10"),
           ("frame", r"#0 .*middle .*:8\n"),
           ("next", r"\A9\t"),
           ("next", r"\A10\t"),  # Over a traced function,
           ("next", r"^11\t"),  # a library call,
           ("next", r"\A12\t"),
           ("next", ""),  # and out through a return stub.
           ("frame", r"#0 +main .*:15\n"),
           ("print sum", "= 30"),
           ("continue", "exited normally")]


def check_debugging(tracer: Tracer, target: Target, *options: Word) -> None:
    program = tracer.build("remote/steps.c", "cc -g -pg", target)
    gdb = ["gdb-multiarch" if target.qemu else "gdb", "-nx", "-batch"]
    for command, _ in SESSION:
        gdb += ["-ex", r"echo ====\n", "-ex", command]
    result = tracer.record(*options, "--gdb-command", shlex.join(gdb), program)
    for (command, expected), shown in zip(SESSION, result.out.split("====\n")[1:], strict=True):
        assert re.search(expected, shown, re.M), f"after {command}:\n{shown}\nin:\n{result.out}{result.err}"
    assert tracer.replay().only("main").shape() == "main(middle(leaf leaf printf) printf)"
