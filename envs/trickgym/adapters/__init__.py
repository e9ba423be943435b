"""Ways to run the games, each written once for all of them."""
