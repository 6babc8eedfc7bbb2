"""The parts of `rbfnet.plot`."""
