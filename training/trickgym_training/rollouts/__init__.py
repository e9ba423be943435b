"""Playing at many tables, and keeping what each seat saw and did."""
