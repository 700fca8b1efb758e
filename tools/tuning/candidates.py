"""The rewrites that are tried on every kernel. One that changes nothing costs little."""

OWN = (
    *(f"prefetch-loads{{depth={depth}}}" for depth in (1, 2, 3, 4)),
    *(f"ttir: prefetch-loads{{depth={depth} through=shared}}" for depth in (1, 2, 3, 5)),
)
