"""How far fake accounts move the blend and the baseline: python -m benchmarks.shilling [SET]... [--only PART]"""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial

import click

import trustgraph as tg
from benchmarks.inputs import named, published
from benchmarks.timing import show
from trustgraph.evaluation import attacks
from trustgraph.evaluation.profiles import Profile, plan_attack
from trustgraph.evaluation.rolling import known_before
from trustgraph.evaluation.splits import holdout
from trustgraph.models.snapshot import later_model

AVERAGE = Profile("average")
SIZES = AVERAGE._replace(name="10", fakes=10), AVERAGE._replace(name="300", fakes=300)
SLOW = AVERAGE._replace(name="drip", days=90), AVERAGE._replace(name="aged", aged=1, friends=10, admired=5, fooled=5)
COSTS = tuple(AVERAGE._replace(name=f"{fakes} in 90 days", fakes=fakes, days=90, aged=0.5) for fakes in (2, 4, 6, 8))


def past(name: str) -> tg.Dataset:
    """The first 85% of the ratings."""
    data = published(name)
    return known_before(data, data.ratings["at"].quantile(0.85, interpolation="lower").floor("D"))


def undated(name: str) -> tg.Dataset:
    data = past(name)
    return replace(data, ratings=data.ratings.drop(columns="at"))


def both_ways(profiles: Iterable[Profile]) -> list[Profile]:
    return [profile._replace(down=down) for profile in profiles for down in (False, True)]


def refits(data: tg.Dataset, profiles: Iterable[Profile], lists: bool = False) -> None:
    """Ratings are the same with `lists=False`, which takes a third of the time."""
    users, fits = attacks.watched_users(data, 0), (partial(tg.fit, lists=lists), partial(tg.fit, model="baseline"))
    honest = [fit(data) for fit in fits]
    for profile in profiles:
        attack = plan_attack(data, profile, seed=0)
        attacked = attack.added_to(data)
        pairs = [(before, fit(attacked)) for before, fit in zip(honest, fits, strict=True)]
        means = [[attacks.mean_prediction(model, users, attack.targets) for model in pair] for pair in pairs]
        gained = [gained_lists(*pairs[0], users, attack.targets)] if lists else []
        way = "down" if profile.down else "up"
        show(profile.name, way, attack.fooled, *(after - before for before, after in means), *gained)


def after_the_fit(data: tg.Dataset) -> None:
    users, honest = attacks.watched_users(data, 0), tg.fit(data)
    for profile in attacks.BOUGHT:
        attack = plan_attack(data, profile, seed=0)
        later = later_model(honest, attack.added_to(data))
        entered = set(attack.targets) & set(later.trending()["item"]) - set(honest.trending()["item"])
        suspects = later.suspects()["user"]
        fakes = int(suspects.isin(attack.ratings["user"]).sum())
        show(
            profile.name, gained_lists(honest, later, users, attack.targets), len(entered), fakes, len(suspects) - fakes
        )


def gained_lists(before: tg.Model, after: tg.Model, users: list[str], targets: list[str]) -> float:
    old, new = (attacks.reached(model.recommend(users), targets) for model in (before, after))
    return (new - old) / len(users)


PARTS = {
    "bought": lambda name: refits(past(name), both_ways(attacks.BOUGHT), lists=True),
    "varied": lambda name: refits(past(name), both_ways(SIZES + SLOW)),
    "informed": lambda name: refits(past(name), both_ways(attacks.INFORMED)),
    "cost": lambda name: refits(past(name), both_ways(COSTS)),
    "undated": lambda name: refits(undated(name), both_ways(attacks.BOUGHT)),
    "ring": lambda name: refits(holdout(named(name)).train, (*attacks.RINGS, attacks.LOCKSTEP)),
    "later": lambda name: after_the_fit(past(name)),
}


@click.command()
@click.argument("sets", nargs=-1)
@click.option("--only", multiple=True, type=click.Choice(list(PARTS)), help="Run only these.  [default: all]")
def main(sets: tuple[str, ...], only: tuple[str, ...]) -> None:
    for name in sets or ("ciaodvd", "ciao"):
        for part in only or PARTS:
            print(f"\n{name}: {part}")
            if part == "later":
                show("attack", "more top 10s", "targets that enter trending", "fakes suspected", "others suspected")
            else:
                show("attack", "direction", "fooled", "shift", "baseline's", *["more top 10s"] * (part == "bought"))
            PARTS[part](name)


if __name__ == "__main__":
    main()
