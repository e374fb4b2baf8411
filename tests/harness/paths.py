"""Where things are."""
import os
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PROGRAMS = ROOT / "tests/programs"
BUILD = Path(os.environ.get("TRACER_BUILD", ROOT / "build"))
TRACER = BUILD / "tracer"
BRIEFLY_REVIEWING_TRACER = BUILD / "brief-reviews/tracer"
SANITIZED_TRACER = BUILD / "sanitize/tracer"
