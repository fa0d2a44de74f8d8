"""Makes xdist's schedulers of scopes, such as `--dist loadgroup`, survive a worker that dies."""

from typing import Any

from xdist.scheduler import LoadFileScheduling, LoadGroupScheduling, LoadScopeScheduling

BY_SCOPE = {
    "loadfile": LoadFileScheduling,
    "loadgroup": LoadGroupScheduling,
    "loadscope": LoadScopeScheduling,
}


class _RetriesOnlyIfAsked:
    """By themselves they hand a crashing test to worker after worker, and cannot be asked to."""

    def remove_node(self: Any, node: Any) -> str | None:
        assigned = self.assigned_work[node].values()
        left = [(unit, test) for unit in assigned for test, is_done in unit.items() if not is_done]
        if not left:
            return super().remove_node(node)  # type: ignore[misc]
        unit, crashed = left[0]
        unit[crashed] = True
        for scope, each in list(self.assigned_work[node].items()):
            if all(each.values()):
                del self.assigned_work[node][scope]
        super().remove_node(node)  # type: ignore[misc]
        return crashed

    def mark_test_pending(self: Any, item: str) -> None:
        self.workqueue.setdefault(self._split_scope(item), {})[item] = False


def scheduler_for(config: Any, log: Any) -> Any:
    """None where xdist's own will do."""
    base = BY_SCOPE.get(config.getvalue("dist"))
    return base and type(base.__name__, (_RetriesOnlyIfAsked, base), {})(config, log)
