"""Text to IR and back: aliases, locations, release spellings, diagnostics and limits."""
