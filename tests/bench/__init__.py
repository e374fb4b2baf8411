"""Speed, size and memory, each beside its peers in the same run and beside its target."""
