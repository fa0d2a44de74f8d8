"""The suites. Each folder holds one suite's axes, builder, checks, imitated faults and rules."""
