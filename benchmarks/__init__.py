"""Speed, side by side with the peers. Start it through `benchmarks/run`."""
