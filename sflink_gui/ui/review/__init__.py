"""The Review tab: the queue, the suggestions for one short form, and the evidence for one pair."""
