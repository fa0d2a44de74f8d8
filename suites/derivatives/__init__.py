"""The `derivatives` suite: what gradient penalties and private training ask of a layer."""

from rnnconform.suites.derivatives.suite import DERIVATIVES

__all__ = ["DERIVATIVES"]
