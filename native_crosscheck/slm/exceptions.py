class SlmError(Exception):
    """The file is not a valid SLM1 model."""

    default_remedy = "Convert the model again."

    def __init__(self, cause: str, remedy: str | None = None) -> None:
        super().__init__(cause, remedy or self.default_remedy)

    def __str__(self) -> str:
        return ". ".join(self.args)


class UnsupportedModelError(SlmError):
    """The file may be valid, but it uses a feature that the weights check does not implement."""

    default_remedy = "Convert the model to standard SLM1, or set [witness] waived in the policy."
