"""The built-in algorithms, each in one file, and the interface that they share with users' own."""
