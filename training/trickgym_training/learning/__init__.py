"""From transitions to new weights: losses' parts, schedules, optimizers and the update."""
