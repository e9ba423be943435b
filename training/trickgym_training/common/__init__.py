"""What all of training stands on: settings, ranks, threads and memory."""
