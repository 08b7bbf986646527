"""Parsers, one module for each file format. `readers.registry` declares when each is used."""
