"""Turns what a case ran into the short script that a maintainer would have written.

`rewriting` has edits that keep a program's meaning, and `layout` makes the text. `tidying` adds
bolder edits, and keeps each only if the script still fails in the same way.
"""
