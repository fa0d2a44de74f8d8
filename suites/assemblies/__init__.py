"""The `assemblies` suite: a text model of the kind that people put together from parts."""

from rnnconform.suites.assemblies.suite import ASSEMBLIES

__all__ = ["ASSEMBLIES"]
