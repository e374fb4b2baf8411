"""Runs a script for uftrace on the calls that tracer sends. views/script/script.cpp starts it.

The arguments are the script's path and two descriptors. We answer on the first with the callbacks that the
script has, and with its patterns, a line for each. The second has lines of JSON, each a list of

    [callback, context] or [callback, context, values as text, those that are numbers]
"""
import sys

if sys.path[0] == "":  # A file in the current folder must not stand in for the modules below.
    del sys.path[0]

import json
import os
import re
import signal
import socket
import traceback
import types

CALLBACKS = ("begin", "entry", "exit", "event", "end")
QUOTED = r""" "(?:\\.|[^"\\])*" | '(?:\\.[^']*|[^'\\])' """
TOKEN = re.compile(rf"{QUOTED} | [^\"'(){{}}\[\],]+ | .", re.X | re.S)
STRING = re.compile(rf"({QUOTED}) (?:\.\.\.|s)?", re.X | re.S)
ESCAPE = re.compile(rb"\\(?:x([\da-f]{2})|u\{([\da-f]{1,5})\}|(.))", re.S)
ESCAPED = {b"n": b"\n", b"t": b"\t", b"r": b"\r", b"0": b"\0"}


def split_values(text: str) -> "list[str]":
    """At the commas that are outside quotes and brackets."""
    values = [""]
    depth = 0
    for token in TOKEN.findall(text):
        depth += (token in "({[") - (token in ")}]")
        if token == "," and depth == 0:
            values.append("")
        else:
            values[-1] += token
    return [value.strip() for value in values]


def unescape(match: "re.Match[bytes]") -> bytes:
    if match[2]:
        return chr(int(match[2], 16)).encode(errors="replace")
    return bytes([int(match[1], 16)]) if match[1] else ESCAPED.get(match[3], match[3])


def parse_value(text: str) -> object:
    """What is neither a number nor a string stays as `replay` shows it."""
    string = STRING.fullmatch(text)
    if string:
        return ESCAPE.sub(unescape, string[1][1:-1].encode()).decode(errors="replace")
    if re.fullmatch(r"-?\d+|0x[\da-f]+", text):
        return int(text, 8 if re.fullmatch("0[0-7]+", text) else 16 if "x" in text else 10)
    return float(text) if re.fullmatch(r"-?(\d+(\.\d*)?(e[-+]\d+)?|inf|nan)", text) else text


def parse_values(text: str, numbers: "list[int | None]") -> "tuple[object, ...]":
    texts = [value for value in split_values(text) if value != "..."]
    numbers += [None] * len(texts)
    return tuple(parse_value(value) if number is None else number for value, number in zip(texts, numbers))


def print_failure() -> None:
    """Without our own frames."""
    kind, error, frames = sys.exc_info()
    while frames and frames.tb_frame.f_globals is globals():
        frames = frames.tb_next
    sys.stdout.flush()
    traceback.print_exception(kind, error, frames)


def load(path: str) -> types.ModuleType:
    """As `import` would, but it leaves no __pycache__ behind."""
    script = types.ModuleType(os.path.splitext(os.path.basename(path))[0])
    script.__file__ = os.path.abspath(path)
    sys.modules.setdefault(script.__name__, script)
    sys.path[:0] = [os.path.dirname(script.__file__), os.getcwd()]
    sys.argv = [path]
    with open(path, "rb") as source:
        exec(compile(source.read(), path, "exec"), vars(script))
    return script


def main(path: str, answer_fd: str, calls_fd: str) -> int:
    for number in signal.SIGINT, signal.SIGPIPE:
        signal.signal(number, signal.SIG_DFL)
    answer = socket.socket(fileno=int(answer_fd))
    for fd in answer_fd, calls_fd:
        os.set_inheritable(int(fd), False)
    try:
        script = load(path)
        callbacks = {name: getattr(script, f"uftrace_{name}", None) for name in CALLBACKS}
        wanted = " ".join(name for name in CALLBACKS if callbacks[name])
        answer.sendall("\n".join([f"callbacks: {wanted}", *getattr(script, "UFTRACE_FUNCS", [])]).encode())
    except Exception:
        print_failure()
        return 1
    finally:
        answer.shutdown(socket.SHUT_WR)

    # As in uftrace, a callback that fails is called again for the next call.
    failures: "dict[str, int]" = {}
    with open(int(calls_fd), "rb") as lines:
        for line in lines:
            for name, context, *values in json.loads(line) if line.endswith(b"\n") else []:
                if name == "begin":
                    context["cmds"] = tuple(context["cmds"])
                elif values and name == "entry":
                    context["args"] = parse_values(*values)
                elif values:
                    context["retval"] = (*parse_values(*values), None)[0]
                callback = callbacks[name]
                try:
                    if callback:
                        callback() if name == "end" else callback(context)
                except Exception:
                    failures[name] = failures.get(name, 0) + 1
                    if failures[name] == 1:
                        print_failure()
    sys.stdout.flush()
    for name, count in failures.items():
        if count > 1:
            print(f"uftrace_{name} failed {count:,} times, of which the first is shown", file=sys.stderr)
    return 1 if failures else 0


sys.exit(main(*sys.argv[1:]))
