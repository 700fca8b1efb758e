"""The registers of wgmmas: which need a fence, and which are touched while still in flight.

`reading` turns a function into the basic blocks that ptxas will see, with the few `steps` that
matter to a wgmma. `fencing`, `pinning`, `regrouping` and `in_flight` each ask one question of them.

    %1 = wgmma %0;  commit;  wait 0;  %2 = scale %1;  %3 = wgmma %2

Here `scale` becomes a `Use` that reads the registers of `%1` and writes those of `%2`. The wait has
covered the first wgmma, so `in_flight` has no complaint. No fence lies between that write and the
second wgmma, so `fencing` asks for one.
"""
