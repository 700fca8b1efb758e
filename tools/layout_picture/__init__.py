"""Pictures of a layout: where each element of a tile lives."""
