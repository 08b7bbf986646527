"""Use cases on the user's sheets: import, reimport, queries, edits and export."""
