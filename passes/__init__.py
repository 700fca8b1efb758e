"""Rewrites. Each decides legality with `analysis`, then changes the IR with `rewriting`."""
