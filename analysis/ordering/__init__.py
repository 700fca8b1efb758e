"""A conservative dataflow analysis of what barriers and proxy fences have to order.

`builder` turns the declared effects of a module into one `graph`, with calls expanded. `flow`
carries facts along it, such as "this write has met no barrier yet", under the rules of
`barriers` or of `fences`, and finds the later accesses that conflict with them.

It answers one question for all passes: what gets through if this barrier or fence is taken away?
Removal asks it of those in the IR. Insertion proposes more than enough and asks it of those.

    ttg.local_store %x, %a      starts the fact "a write of %a has met no barrier"
    ttg.barrier                 ends it
    ttg.local_load %b           would not conflict with it

Without the barrier the fact reaches the load and the end of the kernel, and meets no conflict. So
the barrier can go. With a load of `%a` it would stay, and that pair would be the reason.
"""
