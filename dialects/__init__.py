"""Ops, types and attributes: their syntax, verifiers and declared effects."""
