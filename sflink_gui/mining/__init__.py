"""Data mining: the themes of a list, planned probes, and attributes and acronyms in search logs. No I/O."""
