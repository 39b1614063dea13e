"""The experiments of the two papers that Sayso is based on, reproducible on any data."""
