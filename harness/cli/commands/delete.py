from pydantic import Field

from seatau_harness.cli.confirm import Confirmed
from seatau_harness.cli.status import DONE
from seatau_harness.settings.base import StoreSettings


class DeleteOptions(Confirmed, StoreSettings):
    essentials = ("name", "contestant", "yes")
    example = "delete --name pilot --contestant botched"

    name: str = Field(description="The sweep")
    contestant: str | None = Field(None, description="Delete only this contestant, by its label")
    user_llm: str | None = Field(None, description="Delete only the episodes with this user model")
    user: str | None = Field(None, description="Delete only those with this user strategy")
    persona: str | None = Field(None, description="Delete only those with this persona")
    channel: str | None = Field(None, description="Delete only those over this channel")


Options = DeleteOptions


def run(options: DeleteOptions) -> int:
    from seatau_harness.common.terminal import say
    from seatau_harness.common.wording import amount
    from seatau_harness.store.claims import changing, refuse_running
    from seatau_harness.store.store import Store
    from seatau_harness.studies.deleting import carry_out, give_space_back, plan_deletion

    given = {
        "agent_label": options.contestant,
        "user_llm": options.user_llm,
        "user_strategy": options.user,
        "persona": options.persona,
        "channel": options.channel,
    }
    name, chosen = options.name, {key: value for key, value in given.items() if value is not None}
    with Store(options.store) as store:
        refuse_running(store, name)
        say(*plan_deletion(store, name, chosen).lines)
    options.confirm("Delete it for good?")
    with changing(options.store, [name]) as store:
        carry_out(store, plan_deletion(store, name, chosen))
    say("Deleted.")
    say(f"The store is {amount(give_space_back(options.store))}B smaller.")
    return DONE
