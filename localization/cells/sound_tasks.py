"""The tasks of a domain of one's own, as sound scoring plays them.

Whatever a task lists is counted, the domain's rules are added, and a task that could not tell a
good agent from a bad one is refused. Every problem is named at once.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from seatau_harness.common.errors import InputError, Problems, unknown
from seatau_harness.domains.domain import Domain
from seatau_harness.domains.environment import Environment
from seatau_harness.domains.rules import WRITES, Rule, places_at
from seatau_harness.domains.tasks import Component, Criteria, Task
from seatau_harness.domains.tool import ToolBug, ToolError
from seatau_harness.localization.packs import layout
from seatau_harness.localization.packs.pack import Pack
from seatau_harness.localization.packs.shapes import validate_strictly
from seatau_harness.localization.packs.task_file import TaskFile

_COUNTS: dict[Component, str] = {
    "ENV_ASSERTION": "env_assertions",
    "COMMUNICATE": "communicate_info",
    "NL_ASSERTION": "nl_assertions",
    "RULES": "rules",
}
Problem = tuple[str, str]  # the place in a task, and what is wrong there


def sound_domain(pack: Pack, domain: Domain) -> Domain:
    """Return a domain as sound scoring plays it. A built-in one keeps the benchmark's rules."""
    if domain.is_built_in:
        return domain
    return pack.share(("sound", domain), lambda: replace(domain, is_sound=True))


class SoundTasks:
    """One task file's, on one language's databases."""

    def __init__(self, pack: Pack, domain: Domain, file: TaskFile, database: str | None) -> None:
        self._pack, self._domain, self._file, self._database = pack, domain, file, database
        self._tasks: dict[str, Task] = {}

    def select(self, ids: Iterable[str]) -> list[Task]:
        """Return those tasks in the file's order, or raise all their `Problems`."""
        chosen, problems = self._file.in_order(ids), list(self._rules()[1])
        for key in chosen:
            where = f"{self._file.name}, task {key!r}"
            try:
                if key not in self._tasks:
                    written = validate_strictly(Task, self._file.fields(key), where)
                    self._tasks[key] = self.prepared(written, where)
            except Problems as error:
                problems += error.problems
        if problems:
            raise Problems(problems)
        return [self._tasks[key] for key in chosen]

    def __getitem__(self, key: str) -> Task:
        is_ready = key in self._tasks and not self._rules()[1]
        return self._tasks[key] if is_ready else self.select([key])[0]

    def prepared(self, task: Task, where: str) -> Task:
        """Return the task with its whole reward basis and the domain's rules."""
        criteria = task.evaluation_criteria or Criteria()
        found = [
            (f"evaluation_criteria{place}", problem)
            for place, problem in (*_uncounted(criteria), *self._misnamed(task, criteria))
        ]
        if found := found or list(self._refused_actions(task)):
            raise Problems([f"{where}, at {place}: {problem}" for place, problem in found])
        rules = [*(r for r in self._rules()[0] if r not in task.rules), *task.rules]
        criteria = criteria.model_copy(update={"rules": rules or None})
        update = {"reward_basis": _basis(criteria), "actions": criteria.actions or []}
        return task.model_copy(update={"evaluation_criteria": criteria.model_copy(update=update)})

    def _rules(self) -> tuple[list[Rule], list[str]]:
        """Return the domain's rules that are in order, and the problems of the others."""

        def load() -> tuple[list[Rule], list[str]]:
            rules, problems = [], []
            for number, fields in enumerate(self._pack.domain_file(folder).rules, 1):
                where = f"{layout.domain_file(folder, layout.DOMAIN)}, rule {number}"
                try:
                    rules.append(validate_strictly(Rule, fields, where))
                    problems += [f"{where}: {one}" for one in self._rule_problems(rules[-1], None)]
                except Problems as error:
                    problems += error.problems
            return rules, problems

        folder = self._domain.folder
        return self._pack.share(("rules", self._domain, self._database), load)

    def _misnamed(self, task: Task, criteria: Criteria) -> Iterator[Problem]:
        for position, action in enumerate(task.actions):
            toolkit = self._domain.toolkits.get(action.requestor)
            tools = toolkit.by_name if toolkit else {}
            try:
                if action.name not in tools:
                    raise unknown(f"{action.requestor} tool", action.name, tools)
                tools[action.name].checked(action.arguments)
            except (InputError, ToolError) as error:
                yield f"/actions/{position}", str(error)
        for position, assertion in enumerate(criteria.env_assertions or ()):
            toolkit = self._domain.toolkits.get(assertion.env_type)
            if assertion.func_name not in (names := toolkit.callables if toolkit else {}):
                error_text = str(unknown("function", assertion.func_name, names))
                yield f"/env_assertions/{position}", error_text
        for position, rule in enumerate(task.rules):
            yield from ((f"/rules/{position}", one) for one in self._rule_problems(rule, task))

    def _rule_problems(self, rule: Rule, task: Task | None) -> Iterator[str]:
        """Yield what would keep a rule from ever being broken, or from ever being kept."""
        tools = self._domain.user_tools | self._domain.agent.by_name
        for name in filter(None, (rule.first, rule.never_call, rule.until, *rule.waiting)):
            if name not in tools:
                yield str(unknown("tool", name, tools))
        first = tools.get(rule.first or "")
        if first and rule.same and rule.same not in (names := first.parameters["properties"]):
            yield str(unknown(f"argument of {first.name}", rule.same, names))
        own = self._domain.agent.by_name
        if not self._domain.supports_solo:
            for name in filter(None, (rule.never_call, *rule.waiting)):
                if name in tools and name not in own:
                    yield f"{name} is the user's tool, and only the agent can break a rule."
        waiting = [
            tool
            for name, tool in tools.items()
            if name in rule.waiting or (rule.before == WRITES and tool.kind == "write")
            if name != rule.first
        ]
        if rule.before == WRITES and not waiting:
            yield "No other tool is marked @write, so nothing has to wait."
        is_shared = any(rule.same in tool.parameters["properties"] for tool in waiting)
        if first and rule.same in first.parameters["properties"] and waiting and not is_shared:
            yield f"No tool that has to wait has the argument {rule.same}."
        data = self._start(task) if rule.never_say else None
        for value in (rule.never_say or ()) if data is not None else ():
            path = "/" + re.sub(r"[.\[\]/]+", "/", value).strip("/")
            if value.startswith("/") and not places_at(value, data):
                yield f"The database has no value at {value}."
            elif not value.startswith("/") and path.count("/") > 1 and places_at(path, data):
                yield f"{value} would be taken as a text. Write the place as {path}."

    def _start(self, task: Task | None) -> Any:
        """Return the agent's database at the start, or None if it cannot be made."""
        try:
            return self._environment(task).dump()
        except InputError:
            return None  # which is said where the database or the task is set up

    def _environment(self, task: Task | None) -> Environment:
        environment = Environment(self._domain, self._pack.databases(self._domain, self._database))
        if task:
            environment.initialize(task)
        return environment

    def _refused_actions(self, task: Task) -> Iterator[Problem]:
        """Yield the expected writes that fail, without which an idle agent would pass."""
        if task.history:
            return  # its calls may need a cell's mapping, so only `data check` plays them
        try:
            failures = self._environment(task).perform(task.actions)
        except InputError as error:
            if not isinstance(error, ToolBug):  # a bug fails the episodes that meet it
                yield "initial_state", str(error)
            return
        for action, reason in failures:
            if (tool := self._domain.tool(action.name)) and tool.changes_state:
                place = f"evaluation_criteria/actions/{task.actions.index(action)}"
                yield place, f"{action.name} refuses this call: {reason}"


def _basis(criteria: Criteria) -> list[Component]:
    """The state counts unless the task's own basis, or assertions with no actions, say not."""
    basis: list[Component] = ["DB"]
    if "reward_basis" in criteria.model_fields_set:
        basis = criteria.reward_basis
    elif criteria.env_assertions and criteria.actions is None:
        basis = []
    listed = (name for name, field in _COUNTS.items() if getattr(criteria, field))
    return list(dict.fromkeys([*basis, *listed]))


def _uncounted(criteria: Criteria) -> Iterator[Problem]:
    basis = _basis(criteria)
    if any(getattr(criteria, field) for field in _COUNTS.values()):
        texts = *(criteria.communicate_info or ()), *(criteria.nl_assertions or ())
        if not all(map(str.strip, texts)):
            yield "", "A fact or an assertion is empty."
    elif criteria.actions is None:
        yield "", "Nothing is listed, so any agent passes. Write `actions: []` for no change."
    elif not (
        {"DB", "LANGUAGE_CORRECTNESS"} & {*basis} or ("ACTION" in basis and criteria.actions)
    ):
        yield "/reward_basis", "It counts nothing that the task lists, so any agent passes."
