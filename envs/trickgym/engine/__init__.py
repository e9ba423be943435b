"""What all games share: cards, tricks, random numbers, observations, and what a game must provide."""
