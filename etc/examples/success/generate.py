#!/usr/bin/env python3
"""Prints SQL that fills the success schema with invented customers."""

import argparse
import random
import uuid
from dataclasses import dataclass, field
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import NamedTuple, Optional, Sequence

FIRST = ("Alder Amber Birch Blue Bright Cedar Cobalt Copper Delta Ember Fern "
         "Granite Harbor Iron Juniper Lark Maple North Oak Orchard Pine Quartz "
         "River Silver Summit Tidal Vale West Willow Zenith").split()
SECOND = "field gate line point stone view wood works".split()
TRADES = ("Analytics Dental Energy Foods Freight Health Labs Legal Media "
          "Retail Robotics Travel").split()
MANAGERS = ("Aiko Mori", "Ben Okafor", "Carla Ruiz", "Dev Patel", "Erin Walsh")

# Each plan's least and most seats, and its monthly price for one.
PLANS = {"starter": (3, 15, Decimal("12.00")),
         "growth": (15, 80, Decimal("24.50")),
         "enterprise": (80, 600, Decimal("39.90"))}
SUBJECTS = {
    "billing": ("Invoice shows the wrong number of seats", "Charged twice"),
    "bug": ("Export stops halfway", "Dashboard won't load"),
    "how-to": ("How do we add a team?", "Setting up weekly reports"),
    "integration": ("Single sign-on loops", "Webhooks arrive late"),
}


class Account(NamedTuple):
    id: str
    name: str
    plan: str
    status: str
    manager: str
    seats: int
    mrr_usd: Decimal
    started_on: date
    renews_on: Optional[date]
    health_score: Optional[int]
    email: str
    phone: str
    billing_address: str


class Week(NamedTuple):
    account_id: str
    week_start: date
    health_score: int
    active_users: int


class Ticket(NamedTuple):
    id: int
    account_id: str
    opened_at: datetime
    resolved_at: Optional[datetime]
    priority: str
    category: str
    subject: str
    satisfaction: Optional[int]


@dataclass
class Data:
    accounts: list[Account] = field(default_factory=list)
    weekly_health: list[Week] = field(default_factory=list)
    tickets: list[Ticket] = field(default_factory=list)


def make_account(rng: random.Random, name: str, today: date) -> Account:
    plan = rng.choices(list(PLANS), (5, 4, 1))[0]
    least, most, price = PLANS[plan]
    seats = rng.randint(least, most)
    age = rng.randint(0, 6) if rng.random() < 0.02 else rng.randint(7, 1500)
    churned = age > 400 and rng.random() < 0.08
    return Account(
        str(uuid.UUID(int=rng.getrandbits(128), version=4)), name, plan,
        "churned" if churned else "active", rng.choice(MANAGERS), seats,
        seats * price, today - timedelta(age),
        None if churned else today + timedelta(365 - age % 365), None,
        f"accounts@{name.lower().replace(' ', '-')}.example",
        f"+1 202 555 01{rng.randrange(100):02}",
        f"{rng.randint(1, 999)} {rng.choice(FIRST)} Street")


def make_weeks(rng: random.Random, account: Account, today: date,
               count: int) -> list[Week]:
    """A score that wanders, and for some accounts slides."""
    last = today - timedelta(today.weekday() + 7)
    sliding = account.status == "churned" or rng.random() < 0.3
    score = rng.uniform(50, 95)
    weeks = []
    for back in reversed(range(count)):
        start = last - timedelta(weeks=back)
        score = min(100, max(0, score + rng.gauss(-35 * sliding / count, 2)))
        if start + timedelta(6) >= account.started_on:
            share = min(1, score / 100 * rng.uniform(0.85, 1.1))
            weeks.append(Week(account.id, start, round(score),
                              round(account.seats * share)))
    return weeks


def make_ticket(rng: random.Random, number: int, account: Account,
                today: date) -> Ticket:
    midnight = datetime.combine(today, time())
    days = min(180, (today - account.started_on).days)
    opened = midnight - timedelta(minutes=rng.randint(1, days * 1440))
    resolved = opened + timedelta(hours=1 + int(rng.expovariate(1 / 30)))
    still_open = resolved >= midnight or rng.random() < 0.05
    rated = not still_open and rng.random() < 0.6
    rating = round(rng.gauss(1.5 + (account.health_score or 70) / 28, 0.8))
    category = rng.choice(list(SUBJECTS))
    return Ticket(number, account.id, opened, None if still_open else resolved,
                  rng.choices(("low", "normal", "urgent"), (3, 6, 1))[0],
                  category, rng.choice(SUBJECTS[category]),
                  min(5, max(1, rating)) if rated else None)


def generate(seed: int, today: date, accounts: int, weeks: int) -> Data:
    rng = random.Random(seed)
    names = [f"{a}{b} {c}" for a in FIRST for b in SECOND for c in TRADES]
    rng.shuffle(names)
    data = Data()
    for n in range(accounts):
        lap, at = divmod(n, len(names))
        name = f"{names[at]} {lap + 1}" if lap else names[at]
        account = make_account(rng, name, today)
        history = make_weeks(rng, account, today, weeks)
        if history:
            score = history[-1].health_score
            account = account._replace(health_score=score)
            for _ in range(rng.randint(0, 2 + (100 - score) // 8)):
                data.tickets.append(
                    make_ticket(rng, len(data.tickets) + 1, account, today))
        data.accounts.append(account)
        data.weekly_health += history
    return data


def print_inserts(table: str, rows: Sequence[Sequence[object]]) -> None:
    """Every value is written as a string, which MySQL converts."""
    for at in range(0, len(rows), 1000):
        print(f"INSERT INTO {table} VALUES")
        print(",\n".join(
            "(" + ", ".join("NULL" if cell is None else
                            "'" + str(cell).replace("'", "''") + "'"
                            for cell in row) + ")"
            for row in rows[at:at + 1000]) + ";")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--today", type=date.fromisoformat,
                        default=date.today(), metavar="YYYY-MM-DD")
    parser.add_argument("--accounts", type=int, default=600)
    parser.add_argument("--weeks", type=int, default=26)
    data = generate(**vars(parser.parse_args()))
    print("USE success;")
    print_inserts("accounts", data.accounts)
    print_inserts("weekly_health", data.weekly_health)
    print_inserts("tickets", data.tickets)


if __name__ == "__main__":
    main()
