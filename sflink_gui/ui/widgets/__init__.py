"""Reusable widgets, layout helpers and the theme, shared by the tabs and dialogs."""
