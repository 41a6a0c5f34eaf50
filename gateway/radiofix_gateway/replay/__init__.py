"""Recording live traffic, and playing it back."""
