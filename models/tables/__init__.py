"""Tables as users send them, and what each cell means."""
