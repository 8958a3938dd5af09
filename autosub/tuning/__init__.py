"""The bilevel search: its coordinator, its record and its executors."""
