"""Cost matrices. No other package knows how their cells are stored."""
