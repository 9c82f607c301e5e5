"""The parts of scripts/bench, and its table and chart."""
