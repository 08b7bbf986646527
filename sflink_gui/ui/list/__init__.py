"""The List tab, which displays and edits the rows of the user's sheets."""
