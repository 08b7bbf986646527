"""The Search log tab, which analyzes the queries in a catalogue's search log."""
