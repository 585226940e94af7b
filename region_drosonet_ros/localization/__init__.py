"""From the graph's outputs to an answer that a robot can act on."""
