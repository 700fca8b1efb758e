"""Which memory a value names, who uses it, and for how long.

For

    %ring = ttg.local_alloc                    // three slots
    %now  = ttg.memdesc_index %ring[%i % 3]
    %next = ttg.memdesc_index %ring[(%i + 2) % 3]

`buffers` follows both views to one allocation, and describes each as one of its `places`: a step of
size 1 at a number from `scalars`. The two numbers are never equal, so `alias` says "apart".
`footprints` is the coarse form of this, for IREE's IR.

The rest follow one tile. From TMA to an MMA: `descriptors`, `operand_paths`, `linear_buffers`,
`tile_views`, `tma_operands`, `slot_reuse`. From tensor memory to its stores: `tmem_accesses`,
`epilogues`, `pieces`, `split_plans`, `displaced`.
"""
