"""One seat against agents: the Gymnasium environments."""
