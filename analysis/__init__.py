"""Questions about IR: what aliases what, what conflicts, what is in flight."""
