"""Shrinks a module for as long as a test finds it interesting. Private: `warploom reduce` uses it.

    %a = load %p           %a = load %p
    %b = add %a, %a   ->   store %q, %a   ->   store %q, 0
    store %q, %b

Unlike a rewrite, an edit here need keep no meaning: the verifier and the test alone judge it.
`steps` lists the kinds of edit, `search` tries many of one kind at once and then ever fewer, and
each try changes a `draft`, which is a copy. `flows` and `control` hold the larger edits.
"""

from .search import Candidate, Reducer, offset_of

__all__ = ["Candidate", "Reducer", "offset_of"]
