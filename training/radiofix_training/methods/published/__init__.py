"""The networks of the three published studies. docs/methods.md has their equations."""
