"""Random programs that log their own calls, and the check that a trace equals that log."""
