"""The RBM's settings."""

from dataclasses import dataclass

from trustgraph.models.base import Settings, require


@dataclass(frozen=True)
class CrbmSettings(Settings):
    hidden: int = 100
    factors: int = 40
    learning_rate: float = 0.01
    max_epochs: int = 40
    device: str = "auto"

    def __post_init__(self) -> None:
        super().__post_init__()
        require(1 <= self.hidden <= 10_000 and 1 <= self.factors <= 1_000, "hidden and factors are out of range.")
        require(self.learning_rate > 0 and self.max_epochs >= 1, "learning_rate and max_epochs must be above 0.")
        require(self.device in ("auto", "cpu", "cuda"), "device must be auto, cpu or cuda.")
