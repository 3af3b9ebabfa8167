"""A bank whose agent must find its procedures, and its hidden tools, in a knowledge base."""

from dataclasses import replace
from functools import partial

from seatau_harness.domains.banking import customer, discovery, front_desk, hidden
from seatau_harness.domains.banking.bank import BankFile
from seatau_harness.domains.banking.texts import load_docstrings, load_texts
from seatau_harness.domains.domain import Domain, Toolkit
from seatau_harness.domains.retrieval import DomainFiles, Retrieval
from seatau_harness.domains.state import JointDatabase

AGENT = Toolkit(
    discovery.AGENT_TOOLKIT,
    schema=BankFile,
    tools=(
        *front_desk.TOOLS,
        discovery.give_discoverable_user_tool,
        discovery.unlock_discoverable_agent_tool,
        discovery.call_discoverable_agent_tool,
        discovery.list_discoverable_agent_tools,
    ),
    hidden=tuple(hidden.AGENT_TOOLS.values()),
)

USER = Toolkit(
    discovery.USER_TOOLKIT,
    tools=(
        customer.apply_for_credit_card,
        customer.submit_referral,
        discovery.call_discoverable_user_tool,
        discovery.list_discoverable_user_tools,
        customer.request_human_agent_transfer,
        customer.submit_transaction,
    ),
    hidden=tuple(hidden.USER_TOOLS.values()),
)


def configure(files: DomainFiles, retrieval: Retrieval) -> Domain:
    # Imported here, because listing the installed domains should not load numpy.
    from seatau_harness.domains.banking.retrieval.knowledge_base import KnowledgeBase
    from seatau_harness.domains.banking.retrieval.tools import TOOLS, SearchableBank

    def configured() -> Domain:
        texts, docstrings = load_texts(files), load_docstrings(files)
        base = KnowledgeBase(files, retrieval)
        return replace(
            BANKING,
            agent=replace(AGENT, tools=(*(TOOLS[n] for n in base.variant.tools), *AGENT.tools)),
            joint=partial(SearchableBank, base, texts, docstrings),
            knowledge=base.described([texts, docstrings]),
        )

    return files.share(repr(retrieval), configured)


# Only `configure` gives a domain that can be played: its replies need the pack's texts.
BANKING = Domain(
    "banking_knowledge", AGENT, USER, policies=(), joint=JointDatabase, configure=configure
)
