"""What algorithms are written from."""
