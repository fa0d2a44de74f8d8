"""The checks of the `layers` suite. A case makes them in the order in which they are defined."""

from rnnconform.suites.layers.checks import against_oracle, declarations, relations

__all__ = ["against_oracle", "declarations", "relations"]
