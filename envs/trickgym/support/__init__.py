"""What has nothing to do with cards: errors, files, threads and progress bars."""
