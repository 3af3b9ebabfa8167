"""A lending library. Its data, policy, tool descriptions and tasks are in pack/."""

from typing import Literal

from seatau_harness import Domain, ToolError, Toolkit, read, write


@read
def get_loan(db, loan_id: str):
    if loan_id not in db["loans"]:
        raise ToolError("Loan not found")
    return db["loans"][loan_id]


@write
def renew_loan(db, loan_id: str, weeks: int):
    get_loan.run(db, loan_id)
    if weeks not in range(1, 5):  # arguments come as the model wrote them
        raise ToolError("A loan is renewed for 1 to 4 weeks")
    loan = db["loans"].edit(loan_id)  # this episode's own copy
    loan["weeks_left"] += int(weeks)
    return loan


@write
def report_book(db, loan_id: str, condition: Literal["lost", "damaged"]):
    get_loan.run(db, loan_id)
    loan = db["loans"].edit(loan_id)
    loan["condition"] = condition
    return loan


LIBRARY = Domain("library", Toolkit("LibraryTools", tools=(get_loan, renew_loan, report_book)))
