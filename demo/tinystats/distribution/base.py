"""What all distributions share."""

from random import Random


class Distribution:
    def draw(self, generator: Random) -> float:
        raise NotImplementedError

    def sample(self, size: int, seed: int | None = None) -> list[float]:
        generator = Random(seed)
        return [self.draw(generator) for _ in range(size)]
