"""The methods that rank long forms for short forms, their registry and their metrics. No I/O."""
