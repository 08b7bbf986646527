"""The dialogs for importing, configuring sources, linking, merging and exporting, and their pages."""
