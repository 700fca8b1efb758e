"""A conservative dataflow analysis of what barriers and proxy fences have to order.

`builder` turns the declared effects of a module into one `graph`, with calls expanded. `flow`
carries facts along it, such as "this write has met no barrier yet", under the rules of
`barriers` or of `fences`, and finds the later accesses that conflict with them.

It answers one question for all passes: what gets through if this barrier or fence is taken away?
Removal asks it of those in the IR. Insertion proposes more than enough and asks it of those.
"""
