"""The registers of wgmmas: which need a fence, and which are touched while still in flight.

`reading` turns a function into the basic blocks that ptxas will see, with the few `steps` that
matter to a wgmma. `fencing`, `pinning`, `regrouping` and `in_flight` each ask one question of them.
"""
