"""Pure functions from the inventory to observations. Each is named after its rule."""
