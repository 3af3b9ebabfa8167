from pydantic import Field

from seatau_harness.cli.confirm import Confirmed
from seatau_harness.cli.status import DONE
from seatau_harness.settings.base import StoreSettings


class DeleteOptions(Confirmed, StoreSettings):
    essentials = ("name", "contestant", "yes")
    example = "delete --name pilot --contestant botched"

    name: str = Field(description="The sweep")
    contestant: str | None = Field(None, description="Delete only this contestant, by its label")


Options = DeleteOptions


def run(options: DeleteOptions) -> int:
    from seatau_harness.common.terminal import say
    from seatau_harness.common.wording import amount
    from seatau_harness.store.claims import changing, refuse_running
    from seatau_harness.store.store import Store
    from seatau_harness.studies.deleting import carry_out, give_space_back, plan_deletion

    name, label = options.name, options.contestant
    with Store(options.store) as store:
        refuse_running(store, name)
        say(*plan_deletion(store, name, label).lines)
    options.confirm("Delete it for good?")
    with changing(options.store, [name]) as store:
        carry_out(store, plan_deletion(store, name, label))
    say("Deleted.")
    say(f"The store is {amount(give_space_back(options.store))}B smaller.")
    return DONE
