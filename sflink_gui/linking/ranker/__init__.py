"""The default linker, which ranks pairs by features of their alignment and of search evidence.

`linker` is the entry point. It fills a `pair_table` with `features`, and `scoring` applies the two
`network`s to it. `query_planner` chooses the searches, and `evidence` reads their results.
"""
