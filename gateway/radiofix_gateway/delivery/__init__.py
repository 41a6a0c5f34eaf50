"""Losing nothing: acknowledgements, the durable queue, and what sends from it."""
